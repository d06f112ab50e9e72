/* signature.h: signing a request, in every scheme that hookd speaks. Failures are ERROR_INVALID. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/error.h"

enum {
    SIGNATURE_MAX_SECRET_SIZE = 1024
};

enum signature_scheme {
    SIGNATURE_STANDARD,
    SIGNATURE_ED25519,
    SIGNATURE_STRIPE,
    SIGNATURE_GITHUB,
    SIGNATURE_CUSTOM,
};

/* In the enum's order; ends with NULL. */
extern const char *const signature_scheme_names[];

/* `name` must be one of those. */
enum signature_scheme signature_scheme_named(const char *name);

/* A new secret, which the caller frees with mem_free_secret(). */
char *signature_new_secret(enum signature_scheme scheme);

/* Checks a secret that a caller brought. The error never quotes it. */
bool signature_check_secret(enum signature_scheme scheme, const char *secret,
                            struct error *err) MUST_CHECK;

/* The "whpk_" key of a valid ed25519 secret; the caller frees it. */
char *signature_public_key(const char *secret);

/* Checks the `signature_format` of the custom scheme. Every key has a default, and NULL means all
 * of them. */
bool signature_check_format(const json_t *format, struct error *err) MUST_CHECK;

/* The header that the scheme adds to the standard ones, or NULL. Borrowed from `format`. */
const char *signature_extra_header(enum signature_scheme scheme, const json_t *format);

/* One endpoint's scheme and secrets, decoded once. */
struct signer;

/* `format` is read only for the custom scheme, and is not kept. */
struct signer *signer_new(enum signature_scheme scheme, const json_t *format, struct error *err);
void signer_free(struct signer *signer); /* accepts NULL */

/* Add the current secret first, with `until` NEVER, then older ones, newest first. */
bool signer_add_secret(struct signer *signer, const char *secret, usec until,
                       struct error *err) MUST_CHECK;

/* Appends "name: value\n" lines: webhook-id, webhook-timestamp, webhook-signature and the scheme's
 * own header. `now` gives the timestamp and decides which secrets are live. */
void signer_sign(struct signer *signer, struct buf *headers, const char *id, usec now,
                 struct span body);

/* The same with one bit of each signature flipped, for a drill. */
void signer_sign_wrongly(struct signer *signer, struct buf *headers, const char *id, usec now,
                         struct span body);
