#include "http_rig.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <openssl/pem.h>
#include <openssl/ssl.h>

/* A self-signed certificate and its key, in files that vanish with the process. */
struct pair {
    char cert[32];
    char key[32];
};

static FILE *scratch_file(char path[32])
{
    int fd = memfd_create("pem", 0);

    snprintf(path, 32, "/proc/self/fd/%d", fd);
    return fdopen(dup(fd), "w");
}

static struct pair make_pair(long serial)
{
    struct pair pair;
    FILE *cert_file = scratch_file(pair.cert);
    FILE *key_file = scratch_file(pair.key);
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *cert = X509_new();

    ASN1_INTEGER_set(X509_get_serialNumber(cert), serial);
    X509_gmtime_adj(X509_getm_notBefore(cert), 0);
    X509_gmtime_adj(X509_getm_notAfter(cert), 3600);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(cert), "CN", MBSTRING_ASC,
                               (const unsigned char *)"localhost", -1, -1, 0);
    X509_set_issuer_name(cert, X509_get_subject_name(cert));
    X509_set_pubkey(cert, key);
    assert_true(X509_sign(cert, key, EVP_sha256()));
    assert_true(PEM_write_X509(cert_file, cert));
    assert_true(PEM_write_PrivateKey(key_file, key, NULL, NULL, 0, NULL, NULL));
    fclose(cert_file);
    fclose(key_file);
    X509_free(cert);
    EVP_PKEY_free(key);
    return pair;
}

static SSL *tls_open(struct rig *rig)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL *tls = SSL_new(context);
    int fd = client_open(rig, "")->fd;

    SSL_CTX_free(context);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    SSL_set_fd(tls, fd);
    WAIT_UNTIL(rig, SSL_connect(tls) == 1);
    return tls;
}

/* Makes a request, frees the client, and returns the serial number that it was shown. */
static long tls_finish(struct rig *rig, SSL *tls)
{
    const char request[] = "GET / HTTP/1.1\r\nHost: h\r\n\r\n";
    char answer[512] = "";
    long serial = ASN1_INTEGER_get(X509_get_serialNumber(SSL_get0_peer_certificate(tls)));

    WAIT_UNTIL(rig, SSL_write(tls, request, sizeof request - 1) > 0);
    WAIT_UNTIL(rig, SSL_read(tls, answer, sizeof answer - 1) > 0);
    assert_contains(answer, "HTTP/1.1 200");
    SSL_free(tls);
    return serial;
}

static struct rig *start_with(void **state, const struct pair *pair)
{
    return rig_start(state, (struct http_options){.tls_cert = pair->cert, .tls_key = pair->key});
}

TEST(a_reload_serves_new_connections_and_leaves_open_ones_alone)
{
    struct pair old = make_pair(1);
    struct pair new = make_pair(2);
    struct rig *rig = start_with(state, &old);
    SSL *before = tls_open(rig);
    struct error err;

    assert_contains(http_server_url(rig->server), "https://127.0.0.1:");
    assert_true(http_server_reload_tls(rig->server, new.cert, new.key, &err));
    assert_int_equal(tls_finish(rig, tls_open(rig)), 2);
    assert_int_equal(tls_finish(rig, before), 1);
}

TEST(a_bad_pair_is_explained_and_the_old_one_stays)
{
    struct pair old = make_pair(1);
    struct pair new = make_pair(2);
    const char *cases[][3] = {
        {new.cert, old.key, "does not match"},
        {"/nonexistent.pem", new.key, "certificate /nonexistent.pem: No such file"},
        {new.cert, "/nonexistent.pem", "key /nonexistent.pem: No such file"},
        {new.key, new.cert, "expected a PEM certificate"},
        {"/dev/null", new.key, "expected a PEM certificate"},
        {new.cert, NULL, "both"},
    };
    struct rig *rig = start_with(state, &old);
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct http_options options = {.tls_cert = cases[i][0], .tls_key = cases[i][1]};

        assert_null(rig_new_server(rig, options, &err));
        assert_contains(err.detail, cases[i][2]);
        assert_false(http_server_reload_tls(rig->server, options.tls_cert, options.tls_key, &err));
    }
    assert_int_equal(tls_finish(rig, tls_open(rig)), 1);
}

TEST(a_stalled_handshake_and_plain_text_are_dropped)
{
    struct pair pair = make_pair(1);
    struct rig *rig = rig_start(state, (struct http_options){.tls_cert = pair.cert,
                                                             .tls_key = pair.key,
                                                             .header_timeout = 100 * MILLISECOND});
    struct client *stalled = client_open(rig, "\x16\x03");
    struct client *plain = client_open(rig, "GET / HTTP/1.1\r\nHost: h\r\n\r\n");

    WAIT_UNTIL(rig, client_ended(stalled) && client_ended(plain));
    assert_int_equal(rig->bodies, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_reload_serves_new_connections_and_leaves_open_ones_alone),
        RIG_TEST(a_bad_pair_is_explained_and_the_old_one_stays),
        RIG_TEST(a_stalled_handshake_and_plain_text_are_dropped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
