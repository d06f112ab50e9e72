#include "ops/endpoint_tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/mem.h"
#include "base/parsed.h"
#include "base/timestamp.h"
#include "fields/secret.h"
#include "ops/call.h"
#include "policy/certificates.h"
#include "store/thread_queue.h"

/* A certificate that has just been issued may come from a clock that is ahead. */
#define CLOCK_SLACK (5 * MINUTE)

struct review {
    const json_t *given, *stored;
    usec now;
    struct error *err;

    struct certificates in_cert, in_key, in_ca; /* what each member holds */
    struct certificates former;                 /* the stored client_cert, if its key is kept */
    json_t *result;
};

/* These two name the member at fault, and return false. */

static bool blame(const struct review *review, const char *member)
{
    return error_wrap(review->err, "%s", member);
}

static bool refuse(const struct review *review, const char *member, const char *why)
{
    error_set(review->err, ERROR_INVALID, "%s", why);
    return blame(review, member);
}

static bool key_is_masked(const json_t *given)
{
    return span_is(span_of(parsed_text(given, "client_key")), FIELD_MASK);
}

/* A form sends a blank for a member that was not filled in. */
static bool read_member(struct review *review, struct certificates *out, const char *member,
                        int most)
{
    struct span text = span_of(parsed_text(review->given, member));

    return span_trim(text).size == 0 || certificates_read(out, text, most, review->err) ||
           blame(review, member);
}

static bool read_members(struct review *review)
{
    return read_member(review, &review->in_cert, "client_cert", CERTIFICATES_MAX_CHAIN) &&
           (key_is_masked(review->given) ||
            read_member(review, &review->in_key, "client_key", CERTIFICATES_MAX_CHAIN)) &&
           read_member(review, &review->in_ca, "ca", CERTIFICATES_MAX_AUTHORITIES);
}

/* Takes `text`. It is held to the limit as it is stored, so that it can be sent back. */
static bool put(const struct review *review, const char *member, char *text)
{
    bool fits = strlen(text) <= CERTIFICATES_MAX_TEXT_SIZE;

    json_object_set_new(review->result, member, json_string(text));
    mem_free_secret(text);
    return fits ||
           error_set(review->err, ERROR_INVALID, "%s: must be at most %d bytes as plain PEM",
                     member, CERTIFICATES_MAX_TEXT_SIZE);
}

static bool is_as_stored(const struct review *review, const char *member)
{
    return json_equal(json_object_get(review->result, member),
                      json_object_get(review->stored, member));
}

static usec expiry_of(const X509 *certificate)
{
    return certificates_time(X509_get0_notAfter(certificate));
}

static void set_expiry(const struct review *review, usec time)
{
    json_object_set_new(review->result, "expires_at", json_string(timestamp_format(time).text));
}

/* A bundle often holds an authority that has expired beside its successor. */
static bool check_authorities(const struct review *review)
{
    const STACK_OF(X509) *list = review->in_ca.list;
    usec last = 0;

    if (review->in_ca.key)
        return refuse(review, "ca", "holds a private key: give only the authority's certificate");
    if (!list)
        return true;
    for (int i = 0; i < sk_X509_num(list); i++)
        last = MAX(last, expiry_of(sk_X509_value(list, i)));
    set_expiry(review, last);
    return put(review, "ca", certificates_write_list(list)) &&
           (last > review->now || is_as_stored(review, "ca") ||
            error_set(review->err, ERROR_INVALID, "ca: expired at %s",
                      timestamp_format(last).text));
}

static bool check_dates(const struct review *review, const STACK_OF(X509) * chain)
{
    for (int i = 0; i < sk_X509_num(chain); i++) {
        const X509 *certificate = sk_X509_value(chain, i);
        const char *which = i == 0 ? "the certificate" : "a certificate in its chain";
        usec from = certificates_time(X509_get0_notBefore(certificate));

        if (expiry_of(certificate) <= review->now)
            return error_set(review->err, ERROR_INVALID, "client_cert: %s expired at %s", which,
                             timestamp_format(expiry_of(certificate)).text);
        if (from > review->now + CLOCK_SLACK)
            return error_set(review->err, ERROR_INVALID, "client_cert: %s is not valid until %s",
                             which, timestamp_format(from).text);
    }
    return true;
}

/* Some tools write a chain from its root down. False if no certificate is for the key. */
static bool put_own_first(STACK_OF(X509) * chain, const EVP_PKEY *key)
{
    for (int i = 0; i < sk_X509_num(chain); i++) {
        if (EVP_PKEY_eq(X509_get0_pubkey(sk_X509_value(chain, i)), key) == 1)
            return sk_X509_unshift(chain, sk_X509_delete(chain, i)) > 0;
    }
    return false;
}

/* The stored key is sealed, but the stored certificate has its public half. */
static EVP_PKEY *find_kept_key(struct review *review)
{
    struct error ignored;
    bool ok =
        certificates_read(&review->former, span_of(parsed_text(review->stored, "client_cert")),
                          CERTIFICATES_MAX_CHAIN, &ignored);

    return ok && review->former.list ? X509_get0_pubkey(sk_X509_value(review->former.list, 0))
                                     : NULL;
}

static bool check_presentable(const struct review *review, STACK_OF(X509) * chain, EVP_PKEY *key)
{
    SSL_CTX *context = mem_check(SSL_CTX_new(TLS_client_method()));
    bool ok = certificates_present(context, chain, key, review->err);

    SSL_CTX_free(context);
    return ok || blame(review, "client_cert");
}

static bool put_key(const struct review *review, EVP_PKEY *new_key)
{
    if (!new_key)
        return put(review, "client_key", mem_strdup(FIELD_MASK));
    if (!certificates_check_private_key(new_key, review->err))
        return blame(review, "client_key");
    return put(review, "client_key", certificates_write_key(new_key));
}

/* One file often holds both the certificate and the key, and is pasted into either member. */
static bool check_client(struct review *review)
{
    STACK_OF(X509) *chain = review->in_cert.list ? review->in_cert.list : review->in_key.list;
    EVP_PKEY *new_key = review->in_key.key ? review->in_key.key : review->in_cert.key;
    EVP_PKEY *key = new_key || !key_is_masked(review->given) ? new_key : find_kept_key(review);

    if (!key && key_is_masked(review->given))
        return refuse(review, "client_key", "is masked, and no value is stored");
    if (!chain)
        return !key || refuse(review, "client_cert", "is required with a private key");
    if (!key)
        return refuse(review, "client_key", "must hold the certificate's private key");
    if (!put_own_first(chain, key))
        return refuse(review, "client_key",
                      new_key ? "does not match client_cert"
                              : "the stored key does not match client_cert: give the new one");
    set_expiry(review, expiry_of(sk_X509_value(chain, 0)));
    return put(review, "client_cert", certificates_write_list(chain)) &&
           (is_as_stored(review, "client_cert") ||
            (check_dates(review, chain) && check_presentable(review, chain, key))) &&
           put_key(review, new_key);
}

/* Gives the stored form, with its key not yet sealed, or NULL. */
static json_t *check_tls(const json_t *given, const json_t *stored, usec now, struct error *err)
{
    struct review review = {given, stored, now, err, .result = mem_check(json_object())};
    bool ok = read_members(&review) && check_authorities(&review) && check_client(&review) &&
              (json_object_size(review.result) > 0 ||
               error_set(err, ERROR_INVALID,
                         "needs client_cert and client_key, or ca; write null for none"));

    certificates_free(&review.in_cert);
    certificates_free(&review.in_key);
    certificates_free(&review.in_ca);
    certificates_free(&review.former);
    ERR_clear_error();
    if (ok)
        return review.result;
    json_decref(review.result);
    error_in_field(err, "tls");
    return NULL;
}

struct tls_job {
    struct thread_job job;
    struct op_call *call;
    const json_t *given, *stored;
    void (*done)(struct op_call *call, const struct error *err);
    json_t *result;
    struct error err;
};

static void check_on_thread(struct thread_job *job)
{
    struct tls_job *check = CONTAINER_OF(job, struct tls_job, job);

    check->result = check_tls(check->given, check->stored, clock_wall(), &check->err);
}

static void on_checked(struct thread_job *job, bool worked)
{
    struct tls_job *check = CONTAINER_OF(job, struct tls_job, job);

    if (!worked)
        op_refuse_while_stopping(&check->err);
    if (check->result)
        json_object_set_new(check->call->values, "tls", check->result);
    check->done(check->call, worked && check->result ? NULL : &check->err);
    free(check);
}

void endpoint_tls_check_apart(struct op_call *call, const char *tenant, const json_t *stored,
                              void (*done)(struct op_call *call, const struct error *err))
{
    const json_t *given = json_object_get(call->values, "tls");

    /* A change that lost a race comes again. Checking its key once more would make it lose again.
     */
    if (call->tries > 0 && !key_is_masked(given)) {
        done(call, NULL);
        return;
    }

    struct tls_job *check = NEW(struct tls_job);
    *check = (struct tls_job){
        {check_on_thread, on_checked, CERTIFICATES_MAX_TEXT_SIZE}, call, given, stored, done};
    thread_queue_add(call->services->key_checks, &check->job, tenant);
}
