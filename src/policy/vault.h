/* vault.h: how secrets are written to the database.
 *
 * A sealed value is text: "plain:VALUE" with no key, else "aes256gcm:KEY_ID:BASE64". */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/span.h"

enum {
    VAULT_KEY_SIZE = 32,
    VAULT_MAX_KEYS = 8
};

/* The first key seals; all of them open. Zeroed has no key. */
struct vault {
    struct vault_key {
        uint8_t bytes[VAULT_KEY_SIZE];
        char id[9]; /* derived from the key, and safe to show */
    } keys[VAULT_MAX_KEYS];
    size_t count;
};

/* Takes 32 bytes in base64 or hex. Failures are ERROR_INVALID, and never quote the key. */
bool vault_add_key(struct vault *vault, struct span text, struct error *err) MUST_CHECK;

/* `tenant` is authenticated with the value, so that it opens for no other. The caller frees it. */
char *vault_seal(const struct vault *vault, const char *tenant, const char *value);

/* NULL (ERROR_INTERNAL) for a missing key or a damaged value. Free with mem_free_secret(). */
char *vault_open(const struct vault *vault, const char *tenant, const char *sealed,
                 struct error *err);
