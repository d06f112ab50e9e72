/* proxy.h: the operator's proxy. Every request is tunnelled to an address that the guard has
 * passed, so that the proxy never looks a name up and gets another answer. */
#pragma once

#include <curl/curl.h>

#include "base/url.h"

struct proxy {
    struct url url; /* for its host and port */
    bool socks;
    char *server, *credentials; /* as libcurl takes them */
};

/* Takes http, https, socks5 and socks5h. */
struct proxy *proxy_new(const char *url, struct error *err);

/* Accepts NULL. */
void proxy_free(struct proxy *proxy);

/* The far end of a tunnel, for proxy_apply(). Free with curl_slist_free_all(). */
struct curl_slist *proxy_tunnel_to(const char *address);

/* A NULL proxy means none, whatever the environment says. */
void proxy_apply(const struct proxy *proxy, const struct curl_slist *tunnel, CURL *easy);
