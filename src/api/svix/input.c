#include "api/svix/input.h"

#include <ctype.h>

#include "api/svix/errors.h"
#include "base/mem.h"
#include "base/parsed.h"
#include "base/timestamp.h"
#include "fields/read.h"

enum {
    MAX_EVENT_TYPES = 100
};

static const char *const orders[] = {"ascending", "descending", NULL};

const struct field svix_parameters[] = {
    {"limit", FIELD_INTEGER, .min = 1, .max = SVIX_MAX_LIMIT},
    {"iterator", FIELD_TEXT, .max = FIELD_MAX_NAME_SIZE + 1},
    {"order", FIELD_CHOICE, .choices = orders},
    {"before", FIELD_TIME},
    {"after", FIELD_TIME},
    {"since", FIELD_TIME},
    {"until", FIELD_TIME},
    {"channel", FIELD_NAME},
    {"tag", FIELD_NAME},
    {"endpoint_id", FIELD_KEY},
    {"status", FIELD_INTEGER, .max = 4},
    {"status_code_class", FIELD_INTEGER, .max = 500},
    {"with_content", FIELD_BOOLEAN},
    {"with_msg", FIELD_BOOLEAN},
    {"expanded_statuses", FIELD_BOOLEAN},
    {"get_if_exists", FIELD_BOOLEAN},
    {"include_archived", FIELD_BOOLEAN},
    {"expunge", FIELD_BOOLEAN},
    {"exclude_apps_with_no_endpoints", FIELD_BOOLEAN},
    {"exclude_apps_with_disabled_endpoints", FIELD_BOOLEAN},
    {"exclude_apps_with_svix_play_endpoints", FIELD_BOOLEAN},
    {0},
};

bool svix_read_object(json_t *values, const struct field *fields, struct span object,
                      enum field_use use, struct error *err)
{
    return field_read_object(
               &(struct field_reader){fields, .values = values, .passes_over_unknown = true},
               object, err) &&
           (use == FIELDS_TO_CHANGE || field_check_required(values, fields, err));
}

struct query {
    json_t *values;
    const struct field *fields;
    struct error *err;
};

static bool add_event_type(const struct query *query, struct span text)
{
    static const struct field type = {"event_types", FIELD_NAME};
    json_t *types = json_object_get(query->values, type.name);
    json_t *one = mem_check(json_object());

    if (!types) {
        types = mem_check(json_array());
        json_object_set_new(query->values, type.name, types);
    }

    bool ok = field_read_text(one, &type, text, query->err) &&
              (json_array_size(types) < MAX_EVENT_TYPES ||
               error_invalid_field(query->err, type.name, "must have at most 100 items"));
    if (ok)
        json_array_append(types, json_object_get(one, type.name));
    json_decref(one);
    return ok;
}

static bool add_event_types(const struct query *query, struct span list)
{
    for (const char *comma; (comma = memchr(list.data, ',', list.size));) {
        size_t size = (size_t)(comma - list.data);

        if (!add_event_type(query, (struct span){list.data, size}))
            return false;
        list = span_after(list, size + 1);
    }
    return add_event_type(query, list);
}

static bool read_parameter(struct span name, struct span value, void *arg)
{
    const struct query *query = arg;
    const struct field *field = field_find(query->fields, name);

    if (value.size == 0)
        return true;
    if (span_is(name, "event_types") || span_starts_with(name, "event_types["))
        return add_event_types(query, value);
    return !field || field_read_text(query->values, field, value, query->err);
}

bool svix_read_query(json_t *values, const struct field *fields, const struct http_request *http,
                     struct error *err)
{
    return http_each_parameter(http, read_parameter, &(struct query){values, fields, err}) ||
           svix_place_error(err, "query");
}

/* The text has no NUL. */
bool svix_check_uid(struct span text, struct error *err)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!isalnum((unsigned char)text.data[i]) && !strchr("-_.:", text.data[i]))
            return error_set(err, ERROR_INVALID, "may hold only A to Z, a to z, digits and -_.:");
    }
    return true;
}

bool svix_check_metadata(struct span json, struct error *err)
{
    if (!field_check_is_object(json, err))
        return false;
    for (struct span key, value; scan_member(&json, &key, &value);) {
        if (!field_expect_type(value, SCAN_STRING, err))
            return error_wrap(err, "each value");
    }
    return true;
}

bool svix_check_absent(struct span text UNUSED, struct error *err)
{
    return error_set(err, ERROR_INVALID, "is not supported by hookd");
}

struct span svix_given_text(const json_t *values, const char *name)
{
    const json_t *value = json_object_get(values, name);

    return (struct span){json_string_value(value), json_string_length(value)};
}

bool svix_merge_spellings(json_t *values, const char *name, const char *older, struct error *err)
{
    const json_t *value = parsed_member(values, name);

    if (value && parsed_member(values, older) && !json_equal(value, parsed_member(values, older)))
        return error_invalid_field(err, older, "differs from %s, which means the same", name);
    if (!value)
        svix_copy(values, name, values, older);
    json_object_del(values, older);
    return true;
}

bool svix_check_uid_prefix(const json_t *values, const char *prefix, struct error *err)
{
    if (!span_starts_with(svix_given_text(values, "uid"), prefix))
        return true;
    return error_invalid_field(err, "uid", "must not begin with %s, as ids do", prefix);
}

bool svix_copy(json_t *arguments, const char *to, const json_t *values, const char *from)
{
    json_t *value = json_object_get(values, from);

    if (value)
        json_object_set(arguments, to, value);
    return value != NULL;
}

json_t *svix_seconds_new(const json_t *values, const char *name, json_int_t by_default)
{
    const json_t *seconds = parsed_member(values, name);

    return mem_check(json_sprintf("%" JSON_INTEGER_FORMAT "s",
                                  seconds ? json_integer_value(seconds) : by_default));
}

usec svix_time_of(const json_t *time, usec by_default)
{
    usec parsed;

    return time && timestamp_parse(&parsed, span_of(json_string_value(time)), &(struct error){0})
               ? parsed
               : by_default;
}
