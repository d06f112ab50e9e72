/* libhookd-verify: checks that a webhook comes from its sender, unchanged and recently, as Standard
 * Webhooks 1.0 defines it. Build with `pkg-config --cflags --libs hookd-verify`.
 *
 *     struct hookd_verifier *verifier = hookd_verifier_new();
 *     enum hookd_result result = hookd_verifier_add_secret(verifier, getenv("WEBHOOK_SECRET"));
 *
 * and then, for each request:
 *
 *     result = hookd_verify(verifier, id, timestamp, signature, body, body_size, time(NULL));
 *     if (result != HOOKD_OK)
 *         reply(401, hookd_strerror(result));
 *
 * A genuine request may still be a repeat: use its id to act on each event once.
 *
 * Nothing here aborts, prints or keeps a pointer that it was given. Once set up, a verifier may be
 * used by any number of threads at once. */
#ifndef HOOKD_VERIFY_H
#define HOOKD_VERIFY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers never change. Later versions may add more: treat all but HOOKD_OK as a refusal. */
enum hookd_result {
    HOOKD_OK = 0,

    /* The fault is the receiver's. */
    HOOKD_ERROR_INTERNAL = 1, /* out of memory, or OpenSSL failed */
    HOOKD_ERROR_SECRET_FORMAT = 2,
    HOOKD_ERROR_NO_SECRET = 3,

    /* The fault is the request's. */
    HOOKD_ERROR_NO_ID = 4,
    HOOKD_ERROR_NO_TIMESTAMP = 5,
    HOOKD_ERROR_NO_SIGNATURE = 6,
    HOOKD_ERROR_TIMESTAMP_FORMAT = 7,
    HOOKD_ERROR_SIGNATURE_FORMAT = 8, /* no entry suits any secret, or there are over 64 */
    HOOKD_ERROR_MISMATCH = 9,
    HOOKD_ERROR_TOO_OLD = 10, /* these two are given only for a correct signature */
    HOOKD_ERROR_TOO_NEW = 11,

    HOOKD_RESULT_RESERVED = 0x7fffffff /* never returned; keeps later numbers in range */
};

struct hookd_verifier;

/* NULL when out of memory. The other functions take that NULL, and give HOOKD_ERROR_INTERNAL. */
struct hookd_verifier *hookd_verifier_new(void);

/* Wipes the secrets too. */
void hookd_verifier_free(struct hookd_verifier *verifier);

/* Adds a "whsec_" secret or a "whpk_" ed25519 public key; white space around it is ignored. A
 * request needs to match only one, so add both the old and the new during a rotation. */
enum hookd_result hookd_verifier_add_secret(struct hookd_verifier *verifier, const char *secret);

/* Adds an HMAC key as it stands: the secret of an endpoint whose signature is stripe, github or
 * custom, even if it starts with "whsec_". It may not be empty. */
enum hookd_result hookd_verifier_add_raw_secret(struct hookd_verifier *verifier, const void *secret,
                                                size_t size);

/* How far a request's timestamp may be from `now`, either way. The default is 300. */
enum hookd_result hookd_verifier_set_tolerance(struct hookd_verifier *verifier, uint32_t seconds);

/* `id`, `timestamp` and `signature` are the values of the headers webhook-id, webhook-timestamp and
 * webhook-signature, or NULL where absent. `body` is the bytes as they arrived, before any parsing;
 * it may be NULL if `body_size` is 0. `now` is in seconds since 1970. Signatures are compared in
 * constant time. */
enum hookd_result hookd_verify(const struct hookd_verifier *verifier, const char *id,
                               const char *timestamp, const char *signature, const void *body,
                               size_t body_size, int64_t now);

/* The cause in English: a static string, never NULL. */
const char *hookd_strerror(enum hookd_result result);

#ifdef __cplusplus
}
#endif

#endif
