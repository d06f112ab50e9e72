/* tls.h: whom outgoing connections trust. Certificates are read once, not for each connection. */
#pragma once

#include <curl/curl.h>

#include "base/error.h"

struct tls;

/* `ca_file` replaces the system's authorities, and `groups` its key exchange groups. Either may be
 * NULL. */
struct tls *tls_new(const char *ca_file, const char *groups, struct error *err);

/* Accepts NULL. */
void tls_free(struct tls *tls);

/* Takes over what `fresh` holds, and frees it. Handles that have yet to connect trust it too. */
void tls_replace(struct tls *tls, struct tls *fresh);

/* `tls` must outlive the handle's transfer. */
void tls_apply(const struct tls *tls, CURL *easy);

/* Why a certificate was refused, from CURLINFO_SSL_VERIFYRESULT. */
const char *tls_explain(long verify_result);
