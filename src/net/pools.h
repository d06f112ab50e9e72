/* pools.h: finds each request a pool, and keeps all connections within one budget.
 *
 * Each identity has its own pools at an origin, and so its own connections and TLS sessions. */
#pragma once

#include "net/identity.h"
#include "net/pool.h"
#include "net/route.h"

struct event_base;
struct pools;

/* What is passed by pointer must outlive the result. `proxy` may be NULL. */
struct pools *pools_new(struct event_base *loop, struct driver *driver, const struct tls *tls,
                        const struct proxy *proxy, const struct network_list *allow_networks,
                        unsigned max_connections);

/* Closes every connection; all places must have been released. Free the driver between the two
 * calls, since it may still be closing some. Both accept NULL. */
void pools_close(struct pools *pools);
void pools_free(struct pools *pools);

enum pools_answer {
    POOLS_GRANTED,
    POOLS_BLOCKED, /* none of the addresses is allowed */
    POOLS_FULL     /* every connection of the budget is busy */
};

struct place {
    struct pool *pool;
    const struct route *route; /* valid until the next call */
};

/* Takes a place for one transfer to an origin that now has these addresses. Connections to its
 * former addresses are never used again. `identity` may be NULL, and is held with its pools. */
enum pools_answer pools_acquire(struct pools *pools, const char *origin_name,
                                struct identity *identity, const struct ip_list *resolved,
                                struct place *out);
void pools_release(struct pool *pool);

/* Makes the origin's later connections start past the address that failed at `turn`. Call it before
 * releasing the place. */
void pools_pass_over(struct pool *pool, size_t turn);

/* No connection or TLS session that exists now is used again. Busy ones finish their transfers. */
void pools_retire_all(struct pools *pools);

/* Closes the idle connections that have least claim to stay. False if there are none. */
bool pools_shed(struct pools *pools);

unsigned pools_idle_connections(const struct pools *pools, const char *origin_name);

/* `identity` is the name of one, or NULL. */
bool pools_reserve(struct pools *pools, const char *origin_name, const char *identity);
void pools_forget_reservations(struct pools *pools);
