/* url.h: an endpoint's URL, read by the parser that also sends it. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/span.h"

enum {
    URL_MAX_SIZE = 2048
};

struct url {
    char *text;        /* as given, but trimmed and without credentials: safe to store and show */
    char *target;      /* what is requested: punycode host, a path, no credentials, no fragment */
    char *origin;      /* "https://host:port", the same however it was spelled */
    char *host;        /* lower case, punycode; an address in its usual form, without brackets */
    char *credentials; /* "user:password", percent-decoded, and UTF-8; NULL for none */
    uint16_t port;
    bool https;
    bool host_is_address;
};

/* Takes http and https only. Failures are ERROR_INVALID, never quote credentials, and leave `url`
 * zeroed. Parsing `url->text` again gives the same URL, less its credentials. */
bool url_parse(struct url *url, struct span text, struct error *err) MUST_CHECK;

/* The end of `target`, from its first "/": what the request line carries. */
const char *url_path_and_query(const struct url *url);

/* Accepts a zeroed URL. */
void url_free(struct url *url);
