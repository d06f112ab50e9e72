/* fingerprint.h: a hash of what an event means, whatever its key order, spacing and escapes. */
#pragma once

#include <jansson.h>

#include "base/span.h"

struct fingerprint {
    char text[65]; /* SHA-256 in hex */
};

/* `data` is validated JSON. `key_fields` is an array of JSON Pointers, or NULL or empty for all of
 * it. Numbers count as written, repeated keys all count, and a missing field differs from null. */
struct fingerprint fingerprint_of(struct span type, struct span data, const json_t *key_fields);
