/* state.h: the data of the network and of each transfer. Private to this folder: net.c and
 * transfer.c write it, and failure.c reads it. */
#pragma once

#include "base/timer.h"
#include "net/driver.h"
#include "net/exchange.h"
#include "net/pools.h"
#include "net/reply.h"
#include "net/request.h"
#include "net/upload.h"

struct net {
    struct event_base *loop;
    struct network_list allow_networks;
    struct tls *tls;
    struct proxy *proxy; /* or NULL */
    struct resolver *resolver;
    struct driver *driver;
    struct pools *pools;
    struct map identities;
    struct list transfers;
};

/* What hookd itself did to a transfer. libcurl's result tells none of these apart. */
struct interference {
    bool blocked; /* the guard refused a socket */
    bool late;    /* `send_by` stopped a send */
    bool stale;   /* a reused connection had been closed, so the transfer is to start again */
    int shortage; /* the errno of a socket that could not be had; else 0 */
};

/* Why a transfer has no status to go by. */
struct failure {
    enum fault fault; /* FAULT_NONE if hookd itself is to blame */
    char *detail;
};

struct transfer {
    struct net *net;
    struct link link;
    net_done *done;
    void *arg;

    char *tenant, *origin, *host;
    uint16_t port;
    struct identity *identity; /* held, or NULL */
    struct prepared_request request;
    unsigned max_sends;
    const uint16_t *success_statuses;
    usec started, timeout, send_by;

    struct resolver_wait wait;
    struct timer timer; /* set up only for a look-up, an early failure, or the end of an upload */
    struct pool *pool;
    struct driver_job job;
    struct curl_slist *addresses;
    usec time_for_try;
    size_t turn;                /* of the origin's addresses */
    size_t tries, max_tries;    /* to connect */
    struct ip_text aimed_at[2]; /* by this try, unless there is a proxy */
    struct ip_list failed_addresses;
    struct failure tls_failure; /* of an earlier try */
    struct tls_watch handshake;

    bool opened_socket;             /* since the pool last checked */
    bool connected_anew, sent_anew; /* this try has opened a connection, and has sent on it */
    unsigned sends;
    struct interference interference;
    struct sockaddr_in6 last_ipv6; /* zeroed until one is tried */
    struct upload upload;
    struct reply reply;
    CURLcode result; /* once libcurl has ended */
    struct failure failure;
    char curl_error[CURL_ERROR_SIZE];
};
