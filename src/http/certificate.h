/* certificate.h: a certificate chain with its key. Connections share it and may outlive a reload,
 * so it counts references. */
#pragma once

#include <gnutls/gnutls.h>

#include "base/error.h"

struct certificate;

/* Reads two PEM files and checks that they belong together. The caller holds one reference. */
struct certificate *certificate_load(const char *cert_path, const char *key_path,
                                     struct error *err);

/* Has the session present it, and returns a new reference to keep while the session lives. */
struct certificate *certificate_attach(struct certificate *certificate, gnutls_session_t session);

/* Accepts NULL. */
void certificate_release(struct certificate *certificate);
