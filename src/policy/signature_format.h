/* signature_format.h: how an HMAC signature header is made. For signature.c; others use
 * signature.h. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/error.h"

enum {
    SIGNATURE_MAX_TEMPLATE_SIZE = 1024
};

struct signature_format {
    const char *header;
    const char *hash; /* as OpenSSL names it */
    void (*encode)(struct buf *out, struct span bytes);
    const char *signed_text; /* a template */
    const char *value;       /* a template */
    const char *more;        /* added for each further live secret; NULL where only one fits */
};

/* Checks `json`, which may be NULL, and fills in defaults. The strings are borrowed from it. */
bool signature_format_read(struct signature_format *format, const json_t *json,
                           struct error *err) MUST_CHECK;

/* What a template's placeholders stand for. */
struct signature_values {
    struct span id, timestamp, body, signature;
};

/* Takes the next piece of a template: some plain text, or a placeholder's value. The result is
 * absent for a placeholder that has none. Pieces spare the copying of a body. */
struct span signature_template_next(const char **template, const struct signature_values *values);
