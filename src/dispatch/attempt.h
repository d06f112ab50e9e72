/* attempt.h: one request, from its claim to its result: a delivery's attempt or a look-up. */
#pragma once

#include "dispatch/lane.h"
#include "dispatch/message.h"

struct lease {
    struct delivery_id delivery;
    int64_t token;
    int64_t place;             /* of its row, when it was claimed */
    usec claimed_at, start_by; /* monotonic */
    usec due_at;               /* the database's */
    usec default_timeout;      /* that the lease allows for; a reload may have changed it since */
    int64_t attempts_made;
    size_t size;
    bool lookup;
    bool as_published; /* never attempted or reopened, so an erasure would have stopped it */
    enum guarantee guarantee;
};

struct attempt {
    struct link link;
    struct lease lease;
    struct lane *lane;
    struct endpoint *endpoint;
    usec started_at; /* monotonic */
    struct buf body;
};

/* Takes a slot, and references to the lane and the endpoint. One of the next two must follow; each
 * takes the attempt out of its list, and in the end frees it. */
struct attempt *attempt_new(struct lane *lane, struct endpoint *endpoint,
                            const struct lease *lease);

void attempt_send(struct attempt *attempt, const struct payload *payload);

/* Gives the claim back, to be tried again shortly at no cost to the delivery. */
void attempt_put_off(struct attempt *attempt);

/* Frees those in flight, after the network has been shut down. */
void attempts_abandon(struct dispatcher *dispatcher);
