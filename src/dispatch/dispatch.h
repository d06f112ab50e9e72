/* dispatch.h: sends what is due, for the endpoints that this daemon owns. The daemon calls nothing
 * else in this folder. Nothing is sent without a committed claim, and a claim whose result is never
 * recorded is taken back when its lease expires.
 *
 * Each part has its own struct, and reports upward by callback or return value. From the top down:
 *
 *   dispatch.c   makes the parts, and connects them
 *   round.c      one transaction after another: store health, balance shards, claim, discover
 *   claim.c      takes work from the queue; lost_claims.c undoes a claim that got no answer
 *   settle.c     records results
 *   order.c      lets an ordering key's next delivery go
 *   drill/       finds drills, and runs their requests
 *   own/         the session, its shards, the full scan, other daemons' leases and stuck sessions
 *   pull/        leases deliveries to those who pull them, and takes their acknowledgements
 *   send/        takes a claimed delivery to its result; the one builder of requests
 *   lanes/       each endpoint's state: loading it, storing its health, sweeping its queue */
#pragma once

#include "config/config.h"
#include "policy/attempt_report.h"

struct event_base;
struct dispatcher;
struct work_rows;
struct buf;
struct payload;
struct tls;

struct dispatch_options {
    const struct config *config; /* must outlive the dispatcher */
    unsigned max_in_flight;
    unsigned max_connections;
    struct attempt_sink reports;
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

/* Tells of deliveries that have just been committed, so that they can be claimed at once. Discovery
 * finds any that this misses. */
void dispatch_note_work(struct dispatcher *dispatcher, struct work_rows *work);

/* Says that the config has changed in place. Takes `trust`, which was made from it. */
void dispatch_reload(struct dispatcher *dispatcher, struct tls *trust);

void dispatch_write_metrics(const struct dispatcher *dispatcher, struct buf *out);

/* Hands the shards over, finishes and records what is in flight, then calls `stopped`. */
void dispatch_stop(struct dispatcher *dispatcher, void (*stopped)(void *arg), void *arg);

/* Abandons anything still open to its lease. Accepts NULL. */
void dispatch_free(struct dispatcher *dispatcher);
