#include "hookd/verify.h"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <stdbool.h>
#include <string.h>

#define SPACE " \t\r\n"
#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

enum {
    DEFAULT_TOLERANCE = 300,
    MAX_ENTRIES = 64, /* of a signature header: each may cost an ed25519 check */
    MAX_TIMESTAMP_DIGITS = 18,
    MIN_SECRET_SIZE = 24,
    MAX_DECODED_SIZE = 64,
    HMAC_SIZE = 32,
    PUBLIC_KEY_SIZE = 32,
    ED25519_SIZE = 64,
    PIECE_COUNT = 5
};

struct key {
    struct key *next;
    bool is_public;
    size_t size;
    unsigned char bytes[];
};

struct hookd_verifier {
    struct key *keys;
    uint32_t tolerance;
};

struct decoded {
    unsigned char bytes[MAX_DECODED_SIZE + 2]; /* OpenSSL writes whole groups of three */
    size_t size;
};

struct piece {
    const void *bytes;
    size_t size;
};

/* What is signed: the id, a dot, the timestamp, a dot, the body. */
struct message {
    struct piece pieces[PIECE_COUNT];
};

/* Reads `prefix` and then base64, padded or not, which must end at white space or the end. */
static bool decode_word(struct decoded *out, const char *word, const char *prefix)
{
    if (strncmp(word, prefix, strlen(prefix)) != 0)
        return false;
    word += strlen(prefix);

    size_t digits = strspn(word, BASE64_DIGITS);
    size_t padding = strspn(word + digits, "=");
    size_t missing = (4 - digits % 4) % 4;
    out->size = digits / 4 * 3 + digits % 4 * 3 / 4;
    if (digits + padding != strcspn(word, SPACE) || missing == 3 ||
        (padding != 0 && padding != missing) || out->size > MAX_DECODED_SIZE)
        return false;

    unsigned char padded[sizeof out->bytes / 3 * 4];
    memset(padded, 'A', sizeof padded);
    memcpy(padded, word, digits);
    EVP_DecodeBlock(out->bytes, padded, sizeof padded);
    OPENSSL_cleanse(padded, sizeof padded);
    return true;
}

static const char *skip_space(const char *text)
{
    return text + strspn(text, SPACE);
}

static const char *next_word(const char *word)
{
    return skip_space(word + strcspn(word, SPACE));
}

static bool is_blank(const char *text)
{
    return !text || !*skip_space(text);
}

struct hookd_verifier *hookd_verifier_new(void)
{
    struct hookd_verifier *verifier = OPENSSL_zalloc(sizeof *verifier);

    if (verifier)
        verifier->tolerance = DEFAULT_TOLERANCE;
    return verifier;
}

void hookd_verifier_free(struct hookd_verifier *verifier)
{
    while (verifier && verifier->keys) {
        struct key *key = verifier->keys;

        verifier->keys = key->next;
        OPENSSL_clear_free(key, sizeof *key + key->size);
    }
    OPENSSL_free(verifier);
}

static enum hookd_result add_key(struct hookd_verifier *verifier, bool is_public, const void *bytes,
                                 size_t size)
{
    if (!verifier || size > SIZE_MAX - sizeof(struct key))
        return HOOKD_ERROR_INTERNAL;

    struct key *key = OPENSSL_malloc(sizeof *key + size);
    if (!key)
        return HOOKD_ERROR_INTERNAL;
    *key = (struct key){.next = verifier->keys, .is_public = is_public, .size = size};
    memcpy(key->bytes, bytes, size);
    verifier->keys = key;
    return HOOKD_OK;
}

enum hookd_result hookd_verifier_add_secret(struct hookd_verifier *verifier, const char *secret)
{
    enum hookd_result result = HOOKD_ERROR_SECRET_FORMAT;
    struct decoded key;

    if (is_blank(secret))
        return HOOKD_ERROR_NO_SECRET;
    secret = skip_space(secret);
    if (*next_word(secret))
        return HOOKD_ERROR_SECRET_FORMAT;
    if (decode_word(&key, secret, "whsec_") && key.size >= MIN_SECRET_SIZE)
        result = add_key(verifier, false, key.bytes, key.size);
    else if (decode_word(&key, secret, "whpk_") && key.size == PUBLIC_KEY_SIZE)
        result = add_key(verifier, true, key.bytes, key.size);
    OPENSSL_cleanse(&key, sizeof key);
    return result;
}

enum hookd_result hookd_verifier_add_raw_secret(struct hookd_verifier *verifier, const void *secret,
                                                size_t size)
{
    return secret && size > 0 ? add_key(verifier, false, secret, size) : HOOKD_ERROR_NO_SECRET;
}

enum hookd_result hookd_verifier_set_tolerance(struct hookd_verifier *verifier, uint32_t seconds)
{
    if (!verifier)
        return HOOKD_ERROR_INTERNAL;
    verifier->tolerance = seconds;
    return HOOKD_OK;
}

/* Moves `rest` past the next entry of the given version and size. Others are skipped, so that a
 * sender can add versions. */
static bool next_entry(struct decoded *entry, const char **rest, const char *version, size_t size)
{
    while (**rest) {
        bool suits = decode_word(entry, *rest, version) && entry->size == size;

        *rest = next_word(*rest);
        if (suits)
            return true;
    }
    return false;
}

static bool compute_hmac(unsigned char *out, const struct key *key, const struct message *message)
{
    char hash[] = "SHA256";
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, hash, 0),
        OSSL_PARAM_construct_end()};
    EVP_MAC *algorithm = EVP_MAC_fetch(NULL, OSSL_MAC_NAME_HMAC, NULL);
    EVP_MAC_CTX *mac = algorithm ? EVP_MAC_CTX_new(algorithm) : NULL;
    bool ok = mac && EVP_MAC_init(mac, key->bytes, key->size, parameters) == 1;
    size_t size;

    for (size_t i = 0; ok && i < PIECE_COUNT; i++)
        ok = EVP_MAC_update(mac, message->pieces[i].bytes, message->pieces[i].size) == 1;
    ok = ok && EVP_MAC_final(mac, out, &size, HMAC_SIZE) == 1;
    EVP_MAC_CTX_free(mac);
    EVP_MAC_free(algorithm);
    return ok;
}

static enum hookd_result check_hmac(const struct key *key, const struct message *message,
                                    const char *entries)
{
    enum hookd_result result = HOOKD_ERROR_SIGNATURE_FORMAT;
    unsigned char expected[HMAC_SIZE];
    struct decoded entry;

    if (!compute_hmac(expected, key, message))
        return HOOKD_ERROR_INTERNAL;
    while (result != HOOKD_OK && next_entry(&entry, &entries, "v1,", HMAC_SIZE))
        result = CRYPTO_memcmp(entry.bytes, expected, HMAC_SIZE) ? HOOKD_ERROR_MISMATCH : HOOKD_OK;
    OPENSSL_cleanse(expected, sizeof expected);
    return result;
}

/* Ed25519 cannot take its message in pieces. NULL when out of memory. */
static unsigned char *join(size_t *size, const struct message *message)
{
    *size = 0;
    for (size_t i = 0; i < PIECE_COUNT; i++)
        *size += message->pieces[i].size;

    unsigned char *text = OPENSSL_malloc(*size);
    for (size_t i = 0, at = 0; text && i < PIECE_COUNT; at += message->pieces[i++].size)
        memcpy(text + at, message->pieces[i].bytes, message->pieces[i].size);
    return text;
}

static enum hookd_result check_ed25519_entry(const struct key *key, const struct decoded *entry,
                                             const unsigned char *text, size_t size)
{
    EVP_PKEY *public_key =
        EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, key->bytes, key->size);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    enum hookd_result result = HOOKD_ERROR_INTERNAL;

    if (public_key && context && EVP_DigestVerifyInit(context, NULL, NULL, NULL, public_key) == 1)
        result = EVP_DigestVerify(context, entry->bytes, entry->size, text, size) == 1
                     ? HOOKD_OK
                     : HOOKD_ERROR_MISMATCH;
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(public_key);
    return result;
}

static bool is_settled(enum hookd_result result)
{
    return result == HOOKD_OK || result == HOOKD_ERROR_INTERNAL;
}

static enum hookd_result check_ed25519(const struct key *key, const struct message *message,
                                       const char *entries)
{
    struct decoded entry;
    size_t size;
    unsigned char *text = join(&size, message);
    enum hookd_result result = text ? HOOKD_ERROR_SIGNATURE_FORMAT : HOOKD_ERROR_INTERNAL;

    while (!is_settled(result) && next_entry(&entry, &entries, "v1a,", ED25519_SIZE))
        result = check_ed25519_entry(key, &entry, text, size);
    OPENSSL_free(text);
    return result;
}

static enum hookd_result check_signature(const struct key *keys, const struct message *message,
                                         const char *entries)
{
    enum hookd_result result = HOOKD_ERROR_SIGNATURE_FORMAT;
    size_t count = 0;

    for (const char *entry = entries; *entry; entry = next_word(entry)) {
        if (++count > MAX_ENTRIES)
            return HOOKD_ERROR_SIGNATURE_FORMAT;
    }

    /* A stray entry in OpenSSL's error queue would upset the caller's next TLS call. */
    ERR_set_mark();
    for (const struct key *key = keys; key && !is_settled(result); key = key->next) {
        enum hookd_result own = key->is_public ? check_ed25519(key, message, entries)
                                               : check_hmac(key, message, entries);

        if (own != HOOKD_ERROR_SIGNATURE_FORMAT)
            result = own;
    }
    ERR_pop_to_mark();
    return result;
}

static bool read_seconds(int64_t *out, const char *text)
{
    size_t digits = strspn(text, "0123456789");

    if (text[digits] || digits > MAX_TIMESTAMP_DIGITS)
        return false;
    for (*out = 0; *text; text++)
        *out = *out * 10 + (*text - '0');
    return true;
}

static enum hookd_result check_age(int64_t sent, int64_t now, uint32_t tolerance)
{
    /* `sent` is far from overflowing, which `now` may not be. */
    if (now > sent + tolerance)
        return HOOKD_ERROR_TOO_OLD;
    return now < sent - tolerance ? HOOKD_ERROR_TOO_NEW : HOOKD_OK;
}

enum hookd_result hookd_verify(const struct hookd_verifier *verifier, const char *id,
                               const char *timestamp, const char *signature, const void *body,
                               size_t body_size, int64_t now)
{
    int64_t sent;

    if (!verifier)
        return HOOKD_ERROR_INTERNAL;
    if (!verifier->keys)
        return HOOKD_ERROR_NO_SECRET;
    if (is_blank(id))
        return HOOKD_ERROR_NO_ID;
    if (is_blank(timestamp))
        return HOOKD_ERROR_NO_TIMESTAMP;
    if (is_blank(signature))
        return HOOKD_ERROR_NO_SIGNATURE;
    if (!read_seconds(&sent, timestamp))
        return HOOKD_ERROR_TIMESTAMP_FORMAT;

    const struct message message = {{{id, strlen(id)},
                                     {".", 1},
                                     {timestamp, strlen(timestamp)},
                                     {".", 1},
                                     {body_size > 0 ? body : "", body_size}}};
    enum hookd_result result = check_signature(verifier->keys, &message, skip_space(signature));
    return result == HOOKD_OK ? check_age(sent, now, verifier->tolerance) : result;
}
