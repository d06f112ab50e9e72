#include "policy/signature.h"

#include <assert.h>
#include <inttypes.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <pthread.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/mem.h"
#include "base/text.h"
#include "policy/signature_format.h"
#include "policy/signature_key.h"

enum {
    ED25519_SIGNATURE_SIZE = 64
};

const char *const signature_scheme_names[] = {"standard", "ed25519", "stripe", "github",
                                              "custom",   "svix",    NULL};

bool signature_find_scheme(enum signature_scheme *out, const char *name, struct error *err)
{
    int index = text_index_of(signature_scheme_names, name);

    *out = (enum signature_scheme)MAX(index, 0);
    return index >= 0 ||
           error_set_code(err, ERROR_UNAVAILABLE, "outdated_daemon",
                          "this hookd is too old for the signature \"%s\"; upgrade it", name);
}

/* The custom scheme's comes from its endpoint. */
static const struct signature_format formats[] = {
    [SIGNATURE_STANDARD] = {"webhook-signature", "sha256", base64_encode, "{id}.{timestamp}.{body}",
                            "v1,{signature}", " v1,{signature}"},
    [SIGNATURE_ED25519] = {"webhook-signature", NULL, base64_encode, "{id}.{timestamp}.{body}",
                           "v1a,{signature}", " v1a,{signature}"},
    [SIGNATURE_STRIPE] = {"Stripe-Signature", "sha256", hex_encode, "{timestamp}.{body}",
                          "t={timestamp},v1={signature}", ",v1={signature}"},
    [SIGNATURE_GITHUB] = {"X-Hub-Signature-256", "sha256", hex_encode, "{body}",
                          "sha256={signature}", NULL},
    [SIGNATURE_SVIX] = {"svix-signature"},
};

struct secret {
    struct signature_key key;
    usec until;
};

/* There may be one for every endpoint, so it keeps no HMAC context, which takes a kilobyte. */
struct signer {
    enum signature_scheme scheme;
    struct signature_format format; /* the custom scheme owns its header and templates */
    struct secret *secrets;         /* newest first */
    size_t secret_count;
};

/* One call of signer_sign(). */
struct signing {
    struct signature_values values;
    usec now;
    bool wrongly;
};

static bool has_extra_header(enum signature_scheme scheme)
{
    return scheme != SIGNATURE_STANDARD && scheme != SIGNATURE_ED25519;
}

static bool find_format(struct signature_format *out, enum signature_scheme scheme,
                        const json_t *custom, struct error *err)
{
    if (scheme == SIGNATURE_CUSTOM)
        return signature_format_read(out, custom, err);
    *out = formats[scheme];
    return true;
}

bool signature_check_format(const json_t *format, struct error *err)
{
    return signature_format_read(&(struct signature_format){0}, format, err);
}

const char *signature_extra_header(enum signature_scheme scheme, const json_t *format)
{
    struct signature_format found;
    struct error err;

    if (!has_extra_header(scheme) || !find_format(&found, scheme, format, &err))
        return NULL;
    return found.header;
}

const char *const *signature_further_headers(enum signature_scheme scheme)
{
    static const char *const names[] = {"svix-id", "svix-timestamp", NULL};

    return scheme == SIGNATURE_SVIX ? names : &names[COUNT_OF(names) - 1];
}

struct signer *signer_new(enum signature_scheme scheme, const json_t *format, struct error *err)
{
    struct signature_format found;

    if (!find_format(&found, scheme, format, err))
        return NULL;
    if (scheme == SIGNATURE_CUSTOM) {
        found.header = mem_strdup(found.header);
        found.signed_text = mem_strdup(found.signed_text);
        found.value = mem_strdup(found.value);
    }

    struct signer *signer = NEW(struct signer);
    *signer = (struct signer){.scheme = scheme, .format = found};
    return signer;
}

void signer_free(struct signer *signer)
{
    if (!signer)
        return;
    if (signer->scheme == SIGNATURE_CUSTOM) {
        free((char *)signer->format.header);
        free((char *)signer->format.signed_text);
        free((char *)signer->format.value);
    }
    for (size_t i = 0; i < signer->secret_count; i++)
        signature_key_free(&signer->secrets[i].key);
    free(signer->secrets);
    free(signer);
}

bool signer_add_secret(struct signer *signer, const char *secret, usec until, struct error *err)
{
    /* An endpoint that has moved from svix to standard keeps its secrets, whatever their kind. */
    enum signature_scheme scheme =
        signature_has_standard_secret(signer->scheme) ? SIGNATURE_SVIX : signer->scheme;
    struct secret added = {.until = until};

    if (!signature_key_read(&added.key, scheme, secret, err))
        return false;
    signer->secrets = mem_resize(signer->secrets, signer->secret_count + 1, sizeof added);
    signer->secrets[signer->secret_count++] = added;
    return true;
}

static void expand(struct buf *out, const char *template, const struct signature_values *values)
{
    while (*template)
        buf_add_span(out, signature_template_next(&template, values));
}

/* Making a context and choosing its hash take longer than signing a kilobyte. So each thread keeps
 * one, and gives it a new key for each signature. */
struct hmac {
    EVP_MAC_CTX *context;
    const char *hash; /* static, or NULL before the first use */
};

static pthread_key_t hmac_of_thread;

static void free_hmac(void *arg)
{
    struct hmac *hmac = arg;

    EVP_MAC_CTX_free(hmac->context);
    free(hmac);
}

static void create_hmac_key(void)
{
    int code = pthread_key_create(&hmac_of_thread, free_hmac);

    assert(code == 0);
}

static struct hmac *own_hmac(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_hmac_key);

    struct hmac *hmac = pthread_getspecific(hmac_of_thread);
    if (hmac)
        return hmac;

    EVP_MAC *algorithm = EVP_MAC_fetch(NULL, OSSL_MAC_NAME_HMAC, NULL);
    crypto_check(algorithm != NULL);
    hmac = NEW(struct hmac);
    hmac->context = mem_check(EVP_MAC_CTX_new(algorithm));
    EVP_MAC_free(algorithm);
    pthread_setspecific(hmac_of_thread, hmac);
    return hmac;
}

static EVP_MAC_CTX *start_hmac(const char *hash, struct span key)
{
    struct hmac *hmac = own_hmac();
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, (char *)hash, 0),
        OSSL_PARAM_construct_end()};

    assert(key.data); /* given NULL, OpenSSL would sign with the last key */
    crypto_check(EVP_MAC_init(hmac->context, (const uint8_t *)key.data, key.size,
                              hash == hmac->hash ? NULL : parameters));
    hmac->hash = hash;
    return hmac->context;
}

static void add_hmac(struct buf *out, const struct signing *signing,
                     const struct signature_format *format, struct span key)
{
    EVP_MAC_CTX *mac = start_hmac(format->hash, key);
    char bytes[EVP_MAX_MD_SIZE];
    size_t size;

    for (const char *template = format->signed_text; *template;) {
        struct span piece = signature_template_next(&template, &signing->values);

        crypto_check(EVP_MAC_update(mac, (const uint8_t *)piece.data, piece.size));
    }
    crypto_check(EVP_MAC_final(mac, (uint8_t *)bytes, &size, sizeof bytes));
    bytes[0] = (char)(bytes[0] ^ signing->wrongly);
    format->encode(out, (struct span){bytes, size});
}

static void add_ed25519(struct buf *out, const struct signing *signing,
                        const struct signature_format *format, EVP_PKEY *pair)
{
    EVP_MD_CTX *context = mem_check(EVP_MD_CTX_new());
    struct buf text = {0}; /* ed25519 reads it twice, and so cannot take it in pieces */
    char bytes[ED25519_SIGNATURE_SIZE];
    size_t size = sizeof bytes;

    expand(&text, format->signed_text, &signing->values);
    crypto_check(EVP_DigestSignInit(context, NULL, NULL, NULL, pair));
    crypto_check(
        EVP_DigestSign(context, (uint8_t *)bytes, &size, (const uint8_t *)text.data, text.size));
    bytes[0] = (char)(bytes[0] ^ signing->wrongly);
    format->encode(out, (struct span){bytes, size});
    buf_free(&text);
    EVP_MD_CTX_free(context);
}

static void add_entry(struct buf *headers, const struct signing *signing,
                      const struct signature_format *format, bool is_first,
                      const struct signature_key *key)
{
    struct signature_values values = signing->values;
    struct buf signature = {0};

    if (key->pair) {
        format = &formats[SIGNATURE_ED25519];
        add_ed25519(&signature, signing, format, key->pair);
    } else {
        add_hmac(&signature, signing, format, buf_span(&key->bytes));
    }
    values.signature = buf_span(&signature);
    expand(headers, is_first ? format->value : format->more, &values);
    buf_free(&signature);
}

static void add_header(struct buf *headers, const struct signing *signing,
                       const struct signature_format *format, const struct signer *signer)
{
    const struct secret *first = &signer->secrets[0];

    /* Where only one signature fits, a receiver may not have the newer secrets yet. */
    for (size_t i = 1; !format->more && i < signer->secret_count; i++) {
        if (signing->now < signer->secrets[i].until)
            first = &signer->secrets[i];
    }
    buf_printf(headers, "%s: ", format->header);
    add_entry(headers, signing, format, true, &first->key);
    for (size_t i = 1; format->more && i < signer->secret_count; i++) {
        if (signing->now < signer->secrets[i].until)
            add_entry(headers, signing, format, false, &signer->secrets[i].key);
    }
    buf_add_char(headers, '\n');
}

void signature_add_signed_headers(struct buf *headers, const char *id, usec now)
{
    buf_printf(headers, "webhook-id: %s\nwebhook-timestamp: %" PRId64 "\n", id, now / SECOND);
}

/* Repeats the standard lines, which begin at `start`, under Svix's names. Signing again would take
 * as long for the same result. */
static void repeat_for_svix(struct buf *headers, size_t start)
{
    char *lines = mem_strdup(headers->data + start);

    for (char *rest = lines, *line; *(line = strsep(&rest, "\n"));)
        buf_printf(headers, "svix%s\n", line + strlen("webhook"));
    free(lines);
}

static void sign(struct signer *signer, struct buf *headers, const char *id, usec now,
                 struct span body, bool wrongly)
{
    char timestamp[24];

    assert(signer->secret_count > 0);
    snprintf(timestamp, sizeof timestamp, "%" PRId64, now / SECOND);

    const struct signing signing = {
        .values = {.id = span_of(id), .timestamp = span_of(timestamp), .body = body},
        .now = now,
        .wrongly = wrongly};
    size_t start = headers->size;

    signature_add_signed_headers(headers, id, now);
    if (has_extra_header(signer->scheme))
        add_header(headers, &signing, &formats[SIGNATURE_STANDARD], signer);
    if (signer->scheme == SIGNATURE_SVIX)
        repeat_for_svix(headers, start);
    else
        add_header(headers, &signing, &signer->format, signer);
}

void signer_sign(struct signer *signer, struct buf *headers, const char *id, usec now,
                 struct span body)
{
    sign(signer, headers, id, now, body, false);
}

void signer_sign_wrongly(struct signer *signer, struct buf *headers, const char *id, usec now,
                         struct span body)
{
    sign(signer, headers, id, now, body, true);
}
