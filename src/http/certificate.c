#include "http/certificate.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/mem.h"

struct certificate {
    gnutls_certificate_credentials_t credentials;
    size_t references;
};

/* GnuTLS would say neither which file it could not read, nor why. */
static bool check_readable(const char *what, const char *path, struct error *err)
{
    if (!path)
        return error_set(err, ERROR_INVALID, "HTTPS needs both tls_cert and tls_key");
    if (eaccess(path, R_OK) == 0)
        return true;
    return error_set(err, ERROR_INVALID, "cannot read the TLS %s %s: %s", what, path,
                     strerror(errno));
}

static void explain(struct error *err, int status, const char *cert_path, const char *key_path)
{
    if (status == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
        error_set(err, ERROR_INVALID, "the TLS key %s does not match the certificate %s", key_path,
                  cert_path);
    else
        error_set(err, ERROR_INVALID,
                  "expected a PEM certificate in %s and a PEM key with no passphrase in %s: %s",
                  cert_path, key_path, gnutls_strerror(status));
}

struct certificate *certificate_load(const char *cert_path, const char *key_path, struct error *err)
{
    if (!check_readable("certificate", cert_path, err) || !check_readable("key", key_path, err))
        return NULL;

    struct certificate *certificate = NEW(struct certificate);
    certificate->references = 1;
    gnutls_certificate_allocate_credentials(&certificate->credentials);

    int status = gnutls_certificate_set_x509_key_file(mem_check(certificate->credentials),
                                                      cert_path, key_path, GNUTLS_X509_FMT_PEM);
    if (status >= 0)
        return certificate;
    explain(err, status, cert_path, key_path);
    certificate_release(certificate);
    return NULL;
}

struct certificate *certificate_attach(struct certificate *certificate, gnutls_session_t session)
{
    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, certificate->credentials);
    certificate->references++;
    return certificate;
}

void certificate_release(struct certificate *certificate)
{
    if (!certificate || --certificate->references > 0)
        return;
    gnutls_certificate_free_credentials(certificate->credentials);
    free(certificate);
}
