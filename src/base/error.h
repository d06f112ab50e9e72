/* error.h: why something failed, in words for the person who can mend it.
 *
 * A function that can fail returns false (or NULL) and fills the `struct error` it was given. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

/* Numbered as the HTTP status that reports each. */
enum error_kind {
    ERROR_MALFORMED = 400,
    ERROR_UNAUTHORIZED = 401,
    ERROR_FORBIDDEN = 403,
    ERROR_NOT_FOUND = 404,
    ERROR_METHOD = 405,
    ERROR_CONFLICT = 409,
    ERROR_TOO_LARGE = 413,
    ERROR_INVALID = 422,
    ERROR_RATE_LIMITED = 429,
    ERROR_INTERNAL = 500,
    ERROR_UNAVAILABLE = 503,
};

struct error {
    enum error_kind kind;
    char code[40];    /* stable, for programs */
    char field[256];  /* the field at fault, or empty */
    long index;       /* the batch item at fault, or -1 */
    long retry_after; /* in seconds, for ERROR_RATE_LIMITED */
    char detail[768]; /* may be cut in mid-character, and may quote a stranger's bytes */
};

/* These return false, so that a failing function can `return error_set(...)`. */

/* Starts a new error with the kind's usual code. */
bool error_set(struct error *err, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);

/* Starts a new error with a code of its own. */
bool error_set_code(struct error *err, enum error_kind kind, const char *code, const char *format,
                    ...) PRINTF_LIKE(4, 5);

/* Puts "context: " before the detail. */
bool error_wrap(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Names the field at fault, also at the start of the detail. */
bool error_in_field(struct error *err, const char *field);

/* Starts a new ERROR_INVALID, and names its field. */
bool error_invalid_field(struct error *err, const char *field, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Starts the error for a required field that has no value. */
bool error_missing_field(struct error *err, const char *field);
