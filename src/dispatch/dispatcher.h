/* dispatcher.h: the state that the dispatcher's parts share. Private to src/dispatch. */
#pragma once

#include "base/timer.h"
#include "db/pool.h"
#include "dispatch/census.h"
#include "dispatch/dispatch.h"
#include "dispatch/drills.h"
#include "dispatch/lane_health.h"
#include "dispatch/leases.h"
#include "dispatch/meters.h"
#include "dispatch/payload.h"
#include "dispatch/session.h"
#include "dispatch/settle.h"
#include "dispatch/shards.h"
#include "dispatch/stuck.h"
#include "dispatch/sweep.h"
#include "store/fingerprinter.h"

struct dispatcher {
    struct event_base *loop;
    const struct config *config;
    struct net *net;
    struct fingerprinter *fingerprinter;
    struct db *reads;       /* small and quick */
    struct db *large_reads; /* big payloads, so that they delay no small ones */
    struct db *chores;      /* scans and bulk writes */

    /* The database's clock less the monotonic one. Every time in a lane is the database's. */
    usec clock_offset;
    size_t slot_size; /* a request takes one more slot for each this many bytes of payload */

    struct scheduler scheduler;
    struct session session;
    struct shards shards;
    struct lanes lanes;
    struct census census;
    struct leases leases;
    struct stuck_watch stuck;
    struct sweeper sweeper;
    struct payloads payloads;
    struct settler settler;
    struct drills drills;
    struct meters meters;
    struct list sending;       /* of struct attempt */
    struct list unseen_claims; /* of struct claim */

    void (*stopped)(void *arg); /* set once stopping */
    void *stopped_arg;
    struct timer stop_check;
    usec give_up_at;
};

static inline usec dispatch_now(const struct dispatcher *dispatcher)
{
    return clock_monotonic() + dispatcher->clock_offset;
}

static inline unsigned dispatch_cost(const struct dispatcher *dispatcher, size_t payload_size)
{
    return 1 + (unsigned)(payload_size / dispatcher->slot_size);
}
