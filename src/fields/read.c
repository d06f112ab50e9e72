#include "fields/read.h"

#include <stdio.h>

#include "base/mem.h"
#include "base/suggest.h"
#include "base/text.h"
#include "fields/value.h"

/* Suggests the nearest of the fields. `what` is "field" or "parameter". */
static bool refuse_unknown(const struct field_reader *reader, struct span name, const char *what,
                           struct error *err)
{
    struct suggestion suggestion = {.typed = name};
    struct buf shown = {0};
    char code[sizeof err->code];

    FIELD_EACH (field, reader->fields) {
        if (field_is_taken(field, reader->use))
            suggestion_offer(&suggestion, field->name);
    }
    snprintf(code, sizeof code, "unknown_%s", what);
    if (suggestion_is_close(&suggestion))
        error_set_code(err, ERROR_INVALID, code, "unknown %s; did you mean %s?", what,
                       suggestion.nearest);
    else
        error_set_code(err, ERROR_INVALID, code, "unknown %s", what);
    text_add_clean(&shown, (struct span){name.data, MIN(name.size, FIELD_MAX_NAME_SIZE)});
    error_in_field(err, buf_text(&shown));
    buf_free(&shown);
    return false;
}

static const char *advice_on_type(const struct field *field, struct span value)
{
    if (field->kind == FIELD_DURATION)
        return ": write a duration such as \"30s\"";
    if (field->kind == FIELD_TIME)
        return ": write a time such as \"2026-01-02T03:04:05Z\"";
    if ((field->kind == FIELD_NAME || field->kind == FIELD_KEY) &&
        scan_type_of(value) == SCAN_NUMBER)
        return ": put it in double quotes";
    return "";
}

/* A member that is null is left out. A read-only one is taken, so that the object can be sent back.
 */
static json_t *read_members(const struct field *field, struct span object, struct error *err)
{
    const struct field_reader reader = {field->members, .use = FIELDS_TO_CHANGE,
                                        .values = mem_check(json_object())};

    if (!field_read_object(&reader, object, err) ||
        !field_check_required(reader.values, field->members, err)) {
        json_decref(reader.values);
        return NULL;
    }
    FIELD_EACH (member, field->members) {
        if (json_is_null(json_object_get(reader.values, member->name)))
            json_object_del(reader.values, member->name);
    }
    return reader.values;
}

static json_t *read_scalar(const struct field *field, struct span value, struct error *err)
{
    struct buf text = {0};
    json_t *result = NULL;

    if (field->kind == FIELD_JSON)
        return field_parse_value(field, value, err);
    if (!field_expect_type(value, field_json_type(field->kind), err)) {
        error_set(err, ERROR_INVALID, "%s%s", err->detail, advice_on_type(field, value));
    } else if (field->members) {
        result = read_members(field, value, err);
    } else if (scan_type_of(value) != SCAN_STRING) {
        result = field_parse_value(field, value, err);
    } else if (scan_unescape(&text, value)) {
        result = field_parse_value(field, buf_span(&text), err);
    } else {
        error_set(err, ERROR_INVALID, "must not contain half of a surrogate pair");
    }
    buf_free(&text);
    return result;
}

static bool read_items(json_t *list, const struct field *field, struct span rest, struct error *err)
{
    for (struct span value; scan_element(&rest, &value);) {
        if (json_array_size(list) == field->max_items)
            return error_set(err, ERROR_INVALID, "must have at most %u items", field->max_items);

        json_t *item = read_scalar(field, value, err);
        if (!item)
            return error_wrap(err, "item %zu", json_array_size(list));
        json_array_append_new(list, item);
    }
    return json_array_size(list) > 0 || field->may_be_empty ||
           error_set(err, ERROR_INVALID, "must not be empty; write null to mean all");
}

static json_t *read_value(const struct field *field, struct span value, struct error *err)
{
    if (scan_type_of(value) == SCAN_NULL && !field->null_is_value)
        return json_null();
    if (field->max_items == 0)
        return read_scalar(field, value, err);

    json_t *list = mem_check(json_array());
    if (field_expect_type(value, SCAN_ARRAY, err) && read_items(list, field, value, err))
        return list;
    json_decref(list);
    return NULL;
}

/* Takes `value`, where NULL means that reading it failed. */
static bool keep(json_t *out, const struct field *field, json_t *value, struct error *err)
{
    if (!value)
        return error_in_field(err, field->name);

    const json_t *earlier = json_object_get(out, field->name);
    if (earlier && !(field->repeats_path && json_equal(earlier, value))) {
        json_decref(value);
        return error_invalid_field(err, field->name, "%s",
                                   field->repeats_path ? "differs from the path"
                                                       : "is given twice");
    }
    if (field->kind == FIELD_DELIVERY_ID || field->kind == FIELD_ATTEMPT_ID)
        json_object_update(out, value);
    json_object_set_new_nocheck(out, field->name, value);
    return true;
}

static const struct field *find_taken(const struct field_reader *reader, struct span name)
{
    const struct field *field = field_find(reader->fields, name);

    return field && field_is_taken(field, reader->use) ? field : NULL;
}

/* `key` is a JSON string, with its quotes. */
static const struct field *find_member(const struct field_reader *reader, struct span key,
                                       struct error *err)
{
    const struct field *field = find_taken(reader, (struct span){key.data + 1, key.size - 2});
    struct buf name = {0};

    if (field)
        return field;
    scan_unescape(&name, key);
    field = find_taken(reader, buf_span(&name));
    if (!field && !reader->passes_over_unknown)
        refuse_unknown(reader, buf_span(&name), "field", err);
    buf_free(&name);
    return field;
}

bool field_read_object(const struct field_reader *reader, struct span object, struct error *err)
{
    if (scan_type_of(object) != SCAN_OBJECT) {
        return error_set(err, ERROR_INVALID, "expected a JSON object, not %s",
                         scan_type_name(scan_type_of(object)));
    }
    for (struct span key, value; scan_member(&object, &key, &value);) {
        const struct field *field = find_member(reader, key, err);

        if (!field && reader->passes_over_unknown)
            continue;
        if (!field || !keep(reader->values, field, read_value(field, value, err), err))
            return false;
        if (reader->as_written) {
            json_object_set_new(reader->as_written, field->name,
                                json_stringn_nocheck(value.data, value.size));
        }
    }
    return true;
}

bool field_read_parameter(const struct field_reader *reader, struct span name, struct span text,
                          struct error *err)
{
    const struct field *field = find_taken(reader, name);

    if (!field)
        return refuse_unknown(reader, name, "parameter", err);
    return field_read_text(reader->values, field, text, err);
}

bool field_check_required(const json_t *values, const struct field *fields, struct error *err)
{
    FIELD_EACH (field, fields) {
        const json_t *value = field->required ? json_object_get(values, field->name) : json_true();

        if (!value || json_is_null(value))
            return error_missing_field(err, field->name);
    }
    return true;
}

bool field_read_text(json_t *out, const struct field *field, struct span text, struct error *err)
{
    if (!text_is_utf8(text))
        return error_invalid_field(err, field->name, "must be UTF-8");
    return keep(out, field, field_parse_value(field, text, err), err);
}
