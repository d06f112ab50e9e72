/* leases.h: watches claims that this owner did not make, or that are overdue.
 *
 * Each counts against its endpoint's concurrency until it is settled. One whose lease expires is
 * taken back, and its attempt is recorded as uncertain. */
#pragma once

#include "base/map.h"
#include "base/timer.h"
#include "db/result.h"

struct dispatcher;

struct leases {
    struct map watched;
    struct timer next_check;
    bool checking;
    usec grace_until; /* monotonic */
};

void leases_init(struct dispatcher *dispatcher);
void leases_free(struct dispatcher *dispatcher);

/* Watches every claim in the shards just `gained`, and the expired ones in the other `shards`. */
void leases_read_census(struct dispatcher *dispatcher, struct db_rows rows, uint64_t shards,
                        uint64_t gained);

/* Watches a claim of this daemon's own, whose result will never be recorded. */
void leases_abandon(struct dispatcher *dispatcher, const struct delivery_id *delivery,
                    int64_t token);

void leases_forget(struct dispatcher *dispatcher, uint64_t shards);

/* After an outage every lease looks expired, while the real results are still on their way.
 * So this takes back none for a while, and for lease_margin at most. */
void leases_give_grace(struct dispatcher *dispatcher, usec how_long);
