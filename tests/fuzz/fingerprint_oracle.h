/* fingerprint_oracle.h: works out a fingerprint with jansson, and with none of hookd's parsing. */
#pragma once

#include <ctype.h>
#include <openssl/sha.h>

#include "base/encoding.h"
#include "base/mem.h"
#include "policy/fingerprint.h"

/* jansson writes these in its own way, where a fingerprint keeps them as written. */
static inline bool oracle_has_real(json_t *value)
{
    bool found = json_is_real(value);

    for (size_t i = 0; i < json_array_size(value); i++)
        found |= oracle_has_real(json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        found |= oracle_has_real(json_object_iter_value(at));
    return found;
}

static inline json_t *oracle_step(json_t *value, char *step)
{
    for (char *tilde = step; (tilde = strchr(tilde, '~')); tilde++) {
        *tilde = tilde[1] == '1' ? '/' : '~';
        memmove(tilde + 1, tilde + 2, strlen(tilde + 2) + 1);
    }
    if (!json_is_array(value))
        return json_object_get(value, step);

    size_t index = strtoul(step, NULL, 10);
    char *usual = mem_printf("%zu", index);
    value = strcmp(step, usual) == 0 ? json_array_get(value, index) : NULL;
    free(usual);
    return value;
}

static inline json_t *oracle_find(json_t *value, const char *pointer)
{
    char *copy = mem_strdup(pointer);
    char *rest = copy;

    for (strsep(&rest, "/"); rest;)
        value = oracle_step(value, strsep(&rest, "/"));
    free(copy);
    return value;
}

/* Takes `canonical`. */
static inline bool oracle_hashes_to(json_t *canonical, struct fingerprint fingerprint)
{
    char *text = json_dumps(canonical, JSON_COMPACT | JSON_SORT_KEYS);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    struct buf hex = {0};

    for (char *escape = text; (escape = strchr(escape, '\\')); escape += 2) {
        if (escape[1] == 'u')
            escape[5] = (char)tolower(escape[5]);
    }
    SHA256((unsigned char *)text, strlen(text), digest);
    hex_encode(&hex, (struct span){(char *)digest, sizeof digest});

    bool same = span_is(buf_span(&hex), fingerprint.text);
    buf_free(&hex);
    free(text);
    json_decref(canonical);
    return same;
}

/* `key_fields` is NULL, or holds one pointer. What jansson cannot keep as it stands passes. */
static inline bool fingerprint_oracle_agrees(struct span data, const json_t *key_fields)
{
    json_t *value = json_loadb(data.data, data.size,
                               JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
    const json_t *field = json_array_get(key_fields, 0);
    const char *pointer = json_string_value(field);
    json_t *canonical = NULL;

    if (value && !oracle_has_real(value) && !memmem(data.data, data.size, "-0", 2)) {
        if (!pointer)
            canonical = json_pack("[sO]", "t", value);
        else if (strlen(pointer) == json_string_length(field))
            canonical = json_pack("[s[sO*]]", "t", pointer, oracle_find(value, pointer));
    }
    json_decref(value);
    return !canonical ||
           oracle_hashes_to(canonical, fingerprint_of(span_of("t"), data, key_fields));
}
