/* ingest_tiers.h: the tiers into which publishes are parted by cost, so that none waits behind one
 * that is far dearer. Each tier has its own connections and time limits. Only ingest calls it. */
#pragma once

#include "base/clock.h"

/* A shared commit takes no more requests once their estimates add up to this. */
#define SHARED_BUDGET (25 * MILLISECOND)

/* How long a request goes on trying while an open transaction holds its key. */
#define BLOCKED_PATIENCE (10 * SECOND)

enum tier_id {
    TIER_SHARED,
    TIER_QUICK,
    TIER_BULK,
    TIER_LONG,
    TIER_COUNT
};

struct tier_rules {
    const char *purpose;
    unsigned connections;
    usec most_cost;  /* of one request, by its estimate */
    usec time_limit; /* a request that takes longer is rolled back, and moves to the next tier */
    usec lock_wait;  /* a request that waits longer for a lock gives others a turn */
    usec deadline;   /* for the database to answer at all */
    usec patience;   /* for a request to get its turn */
};

extern const struct tier_rules tier_rules[TIER_COUNT];

/* The tier for a request, by what it is `likely` to cost and what it can cost at `most`. */
enum tier_id tier_choose(enum tier_id lowest, usec likely, usec most);
