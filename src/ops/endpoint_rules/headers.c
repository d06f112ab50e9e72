#include "ops/endpoint_rules/headers.h"

#include "base/encoding.h"
#include "base/mem.h"
#include "fields/endpoint.h"
#include "fields/secret.h"
#include "policy/headers.h"

enum {
    KEY_DIGEST_DIGITS = 8
};

static bool add_header(const struct endpoint_edit *edit, json_t *headers, const char *name,
                       json_t *value)
{
    const char *text = json_string_value(value);

    if (!header_check_name(name, edit->err))
        return false;
    if (field_find_member(headers, name))
        return error_set(edit->err, ERROR_INVALID, "%s is given twice", name);
    if (json_object_size(headers) == HEADERS_MAX_COUNT)
        return error_set(edit->err, ERROR_INVALID, "must be at most %d", HEADERS_MAX_COUNT);
    if (!text)
        return error_set(edit->err, ERROR_INVALID, "the value of %s must be a string", name);
    if (!header_check_value(span_of(text), edit->err))
        return error_wrap(edit->err, "%s", name);
    if (strcmp(text, FIELD_MASK) == 0 &&
        !field_find_member(json_object_get(edit->stored, "headers"), name))
        return error_set(edit->err, ERROR_INVALID, "%s is masked, and no value is stored", name);
    return json_object_set(headers, name, value) == 0;
}

/* A masked value is the stored one, and keeps the meaning that it has. */
static void list_filled_headers(const struct endpoint_edit *edit, json_t *headers)
{
    json_t *filled = mem_check(json_array());
    const char *name;
    json_t *value;

    json_object_foreach (headers, name, value) {
        const char *text = json_string_value(value);

        if (strcmp(text, FIELD_MASK) == 0
                ? endpoint_lists_header(json_object_get(edit->stored, "filled_headers"), name)
                : header_needs_fill_all(text))
            json_array_append_new(filled, json_string(name));
    }
    json_object_set(edit->changes, "filled_headers",
                    json_array_size(filled) > 0 ? filled : json_null());
    json_decref(filled);
}

bool edit_change_headers(const struct endpoint_edit *edit)
{
    json_t *given = json_object_get(edit->changes, "headers");
    const char *name;
    json_t *value;

    if (!given)
        return true;

    json_t *headers = mem_check(json_object());
    json_object_foreach (given, name, value) {
        if (!json_is_null(value) && !add_header(edit, headers, name, value)) {
            json_decref(headers);
            return error_in_field(edit->err, "headers");
        }
    }
    list_filled_headers(edit, headers);
    json_object_set_new(edit->changes, "headers", headers);
    return true;
}

bool edit_digest_key_header(const struct endpoint_edit *edit)
{
    const json_t *sealed = field_find_member(edit_outcome(edit, "headers"), "idempotency-key");
    char *value = sealed ? edit_unseal(edit, sealed) : NULL;
    struct buf hex = {0};

    if (value)
        hex_encode_sha256(&hex, span_of(value));
    buf_truncate(&hex, KEY_DIGEST_DIGITS);
    json_object_set_new(edit->changes, "key_header_digest",
                        value ? json_string(hex.data) : json_null());
    buf_free(&hex);
    mem_free_secret(value);
    return value || !sealed;
}
