/* json_oracle.h: holds the scanner against jansson, for the unit tests and the fuzzers. */
#pragma once

#include <jansson.h>

#include "base/mem.h"
#include "base/scan.h"

enum {
    ORACLE_FLAGS = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL
};

/* Builds a value by stepping through it. jansson reads only its numbers and words. */
static inline json_t *oracle_rebuild(struct span value)
{
    enum scan_type type = scan_type_of(value);
    struct buf text = {0};
    struct span key;
    struct span item;
    json_t *built;

    if (type == SCAN_ARRAY) {
        built = json_array();
        while (scan_element(&value, &item))
            json_array_append_new(built, oracle_rebuild(item));
    } else if (type == SCAN_OBJECT) {
        built = json_object();
        for (; scan_member(&value, &key, &item); buf_truncate(&text, 0)) {
            scan_unescape(&text, key);
            json_object_set_new(built, buf_text(&text), oracle_rebuild(item));
        }
    } else if (type == SCAN_STRING) {
        built = scan_unescape(&text, value) ? json_stringn(text.data, text.size) : NULL;
    } else {
        built = json_loadb(value.data, value.size, ORACLE_FLAGS, NULL);
    }
    buf_free(&text);
    return built;
}

/* Whether jansson stopped at something that RFC 8259 allows. */
static inline bool oracle_is_too_strict(const json_error_t *error)
{
    return json_error_code(error) == json_error_numeric_overflow ||
           json_error_code(error) == json_error_null_byte_in_key ||
           strstr(error->text, "invalid Unicode '\\u");
}

static inline bool oracle_agrees(struct span text)
{
    struct span value;
    struct error err;
    json_error_t error;
    bool valid = scan_document(&value, text, 0, &err);

    /* jansson overlooks some NUL bytes, nests deeper, and knows no byte-order mark. */
    if (memchr(text.data, '\0', text.size))
        return !valid;
    if (!valid && strcmp(err.code, "too_deep") == 0)
        return true;
    if (span_starts_with(text, "\xef\xbb\xbf"))
        text = span_after(text, 3);

    json_t *expected = json_loadb(text.data, text.size, ORACLE_FLAGS, &error);
    json_t *built = valid ? oracle_rebuild(value) : NULL;
    bool agrees = expected ? json_equal(expected, built) && span_equal(value, span_trim(text))
                           : !valid || oracle_is_too_strict(&error);
    json_decref(expected);
    json_decref(built);
    return agrees;
}
