/* dispatch.h: sends what is due, for the endpoints that this daemon owns.
 *
 *   own       session.c      one round after another on the session that holds the shard locks
 *             shards.c       which shards to own
 *             lane.c         what is known of each endpoint
 *   discover  census.c       the full scan
 *             drills.c       finding drills
 *   claim     claim.c        taking work
 *             payload.c      reading its events
 *             recent.c       events not worth reading back
 *   send      attempt.c      a delivery's request
 *             volley.c       a drill's requests
 *             message.c      their bodies and headers
 *   settle    reply.c        what a reply means
 *             settle.c       recording it
 *             lane_health.c  storing what replies showed of the endpoint
 *   tidy      leases.c       others' claims, and expired ones
 *             sweep.c        closing what will never be sent
 *             stuck.c        ending the sessions of frozen daemons */
#pragma once

#include "config/config.h"

struct event_base;
struct dispatcher;
struct buf;
struct payload;
struct tls;

struct dispatch_options {
    const struct config *config; /* must outlive the dispatcher */
    unsigned max_in_flight;
    unsigned max_connections;
};

/* Touches no database until dispatch_start(). */
struct dispatcher *dispatch_new(struct event_base *loop, const struct dispatch_options *options,
                                struct error *err);
void dispatch_start(struct dispatcher *dispatcher);

/* Says that work may just have been committed. Polling would find it too, but later. */
void dispatch_wake(struct dispatcher *dispatcher);

/* Offers an event that has just been committed, which spares reading it back. It is copied. */
void dispatch_expect(struct dispatcher *dispatcher, const struct payload *payload,
                     unsigned deliveries);

/* Says that the config has changed in place. Takes `trust`, which was made from it. */
void dispatch_reload(struct dispatcher *dispatcher, struct tls *trust);

void dispatch_write_metrics(const struct dispatcher *dispatcher, struct buf *out);

/* Hands the shards over, finishes and records what is in flight, then calls `stopped`. */
void dispatch_stop(struct dispatcher *dispatcher, void (*stopped)(void *arg), void *arg);

/* Abandons anything still open to its lease. Accepts NULL. */
void dispatch_free(struct dispatcher *dispatcher);
