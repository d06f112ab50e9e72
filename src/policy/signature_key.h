/* signature_key.h: the key inside a secret. For signature.c; others use signature.h. */
#pragma once

#include <openssl/types.h>

#include "policy/signature.h"

struct signature_key {
    struct buf bytes; /* for HMAC */
    EVP_PKEY *pair;   /* for ed25519 */
};

/* A failure leaves nothing to free. */
bool signature_key_read(struct signature_key *key, enum signature_scheme scheme, const char *secret,
                        struct error *err) MUST_CHECK;
void signature_key_free(struct signature_key *key);
