/* pool.h: a few dozen connections to one origin, with their TLS sessions.
 *
 * libcurl walks its whole connection cache for each transfer, so with one cache the requests that
 * hang would slow all others. Each pool is a cache of its own. pools.h chooses among them. */
#pragma once

#include <curl/curl.h>

#include "base/clock.h"
#include "base/resolver.h"
#include "net/proxy.h"
#include "net/tls.h"

enum {
    POOL_SIZE = 64
};

#define POOL_IDLE_LIMIT (50 * SECOND) /* under the minute that load balancers commonly allow */

struct driver;
struct pool;

/* What all pools have in common. It outlives them. */
struct pool_context {
    struct driver *driver;
    const struct tls *tls;
    const struct proxy *proxy; /* or NULL */
    CURLM *closer;             /* for pool_close_one() */
    struct list spares;
    unsigned sockets, max_sockets;
    void (*sockets_changed)(struct pool *pool); /* runs inside libcurl, so must not call it */
};

struct pool {
    struct pool_context *context;
    CURLSH *share; /* NULL once freed, while the last sockets close */
    CURLU *url;
    char *addresses; /* those in the share's DNS cache, or NULL */
    struct curl_slist *tunnel;
    struct ip_list peers; /* every address of the origin that it has connected to */
    struct list sockets, spares;

    /* The rest belongs to pools.c. */
    struct origin *origin; /* NULL once retired */
    struct link in_origin, in_pools;
    size_t turn; /* the route's, when the pool was made */
    unsigned busy;
    unsigned counted_idle, counted_claim;
    usec unused_since;
};

/* `address` is where a proxy is to lead; without one, each transfer brings its addresses. */
struct pool *pool_new(struct pool_context *context, const char *origin, const char *address);

/* Closes its connections. No handle may be out. */
void pool_free(struct pool *pool);

/* A handle that knows where and how to connect, except for CURLOPT_OPENSOCKETFUNCTION, which must
 * call pool_open_socket(). It must start at once, and borrows `addresses` until it has ended. It
 * may be one that this pool has kept. Give it to pool_keep_handle() or to curl_easy_cleanup(). */
CURL *pool_take_handle(struct pool *pool, const struct curl_slist *addresses);

/* For a handle that has ended a transfer, and that holds nothing which could affect the next. */
void pool_keep_handle(struct pool *pool, CURL *easy);

/* Fails as socket() does, with EMFILE also when the context has all the sockets that it may. */
curl_socket_t pool_open_socket(struct pool *pool, const struct curl_sockaddr *address,
                               const CURL *easy);

/* The socket of the connection to `peer` from `local_port`, or -1. libcurl 7.88 does not name a
 * handle's socket until the transfer has ended. */
int pool_find_socket(const struct pool *pool, const char *peer, int local_port);

/* libcurl 7.88 gives up a socket that is still connecting without telling. So call this when a
 * handle that opened any has connected, or has ended. */
void pool_check_sockets(struct pool *pool, const CURL *easy);

/* Closes one idle connection, if there is one. */
bool pool_close_one(struct pool *pool);
