/* scan.h: a strict JSON (RFC 8259) scanner that gives spans of the input instead of values, so that
 * a payload keeps its bytes. Numbers of any size, repeated keys, \u0000 and lone surrogates are all
 * valid. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum {
    SCAN_MAX_DEPTH = 256,
    SCAN_OPEN_SIZE = 8 /* two characters, at their longest */
};

enum scan_type {
    SCAN_NULL,
    SCAN_BOOLEAN,
    SCAN_NUMBER,
    SCAN_STRING,
    SCAN_ARRAY,
    SCAN_OBJECT
};

/* Reads the values in a document one after another, which covers JSON Lines. */
struct scanner {
    struct span document; /* without its byte-order mark */
    size_t at;
    size_t lines_before, columns_before; /* where it is a piece of a larger text, for errors */
};

/* Skips a UTF-8 byte-order mark. A document that does not begin as UTF-8 text is ERROR_MALFORMED,
 * with the code "unsupported_encoding". The first SCAN_OPEN_SIZE bytes decide that. */
bool scan_open(struct scanner *scanner, struct span document, struct error *err) MUST_CHECK;

/* Whether only white space is left. */
bool scan_done(struct scanner *scanner);

/* Validates the next value, and gives it from its first character to its last. Bad syntax or UTF-8
 * is ERROR_MALFORMED, with the line, the column and the cause. Nesting deeper than SCAN_MAX_DEPTH
 * below the first `wrappers` levels is ERROR_INVALID, with the code "too_deep". */
bool scan_next(struct span *value, struct scanner *scanner, unsigned wrappers,
               struct error *err) MUST_CHECK;

/* scan_open() and scan_next() for a document that must hold exactly one value. */
bool scan_document(struct span *value, struct span document, unsigned wrappers,
                   struct error *err) MUST_CHECK;

/* The rest take only values that the functions above have validated, or parts of them. */

enum scan_type scan_type_of(struct span value);

/* "a string", "an object", ...: for messages. */
const char *scan_type_name(enum scan_type type);

/* Steps through an object or an array. Start with `rest` set to the whole value; false is the end.
 * `key` is a JSON string, with its quotes. */
bool scan_member(struct span *rest, struct span *key, struct span *value);
bool scan_element(struct span *rest, struct span *value);

/* The value of the first member whose key is written exactly as `name`; absent if there is none. */
struct span scan_find_member(struct span object, const char *name);

/* Takes the next string, number, word or punctuation mark from `rest`; empty at the end. Stepping
 * rereads a value at each level of its nesting, which a walk by tokens does not. */
struct span scan_token(struct span *rest);

/* Takes the next whole value from `rest`. */
struct span scan_value(struct span *rest);

/* Appends a JSON string's characters, NUL included. A lone surrogate is written as three bytes
 * (WTF-8) and makes the result false. */
bool scan_unescape(struct buf *out, struct span string);
