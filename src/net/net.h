/* net.h: outgoing HTTP requests on the loop, behind the address guard. Knows no delivery. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/url.h"
#include "policy/address.h"
#include "policy/outcome.h"

struct event_base;
struct net;
struct tls;

enum {
    NET_KEPT_BODY_SIZE = 4096,
    NET_KEPT_RESULT_ID_SIZE = 255
};

/* net_new() copies what it needs. */
struct net_options {
    const struct network_list *allow_networks;
    const char *ca_file;      /* NULL for the system's */
    const char *dns_servers;  /* "address:port,..."; NULL for the system's */
    const char *proxy_url;    /* NULL for none */
    const char *tls_groups;   /* as OpenSSL lists them; NULL for the system's */
    unsigned max_connections; /* busy and idle together; idle ones are closed to make room */
};

struct net_request {
    const struct url *url; /* its credentials are not used: pass an authorization header */
    const char *query;     /* encoded parameters to add to the URL's own, or NULL */
    bool get;              /* GET without a body, rather than POST */
    const char *headers;   /* "name: value\n" lines; libcurl adds only host and content-length */
    struct span body;      /* borrowed until the callback; all else only during net_send() */
    usec timeout;          /* for everything, the name look-up included */
    usec send_by;          /* monotonic, or NEVER; no send begins later, even after a freeze */
    bool never_repeat;     /* libcurl may not resend when a reused connection closes unanswered */
};

/* Borrowed until the callback returns. Every text is a stranger's bytes. */
struct net_reply {
    struct exchange exchange;
    /* Nothing was sent, and through no fault of the receiver's: hookd ran out of descriptors or
     * ports, or missed `send_by`. Only `detail` and `duration` are set. */
    bool unsent;
    const char *detail; /* the fault in plain words; else NULL */
    usec duration;
    struct span body; /* the first NET_KEPT_BODY_SIZE bytes */
    bool body_truncated;
    usec retry_after;      /* 0 unless a well-formed Retry-After lies ahead; at most a year */
    struct span location;  /* these two headers are cut at 2,048 and 255 bytes */
    struct span result_id; /* hookd-result-id */
};

/* Runs exactly once, never inside net_send(), unless net_free() comes first. */
typedef void net_done(const struct net_reply *reply, void *arg);

/* curl_global_init() must have been called, and SIGPIPE must be ignored. */
struct net *net_new(struct event_base *loop, const struct net_options *options, struct error *err);

/* Drops what is in flight, without callbacks. Accepts NULL. Not from a callback. */
void net_free(struct net *net);

/* Changes whom to trust and what may be reached; takes `trust`. Every connection was opened under
 * the old rules, so none is used again. Requests in flight finish. Not from a callback. */
void net_change_policy(struct net *net, struct tls *trust,
                       const struct network_list *allow_networks);

/* Starts at once and queues nothing: the caller limits how many are in flight. */
void net_send(struct net *net, const struct net_request *request, net_done *done, void *arg);

/* About how many requests to the URL's origin could start now on connections already open,
 * beyond those expected. */
unsigned net_idle_connections(const struct net *net, const struct url *url);

/* Changes the number of requests that are about to be sent to the URL's origin. */
void net_expect(struct net *net, const struct url *url, int change);
