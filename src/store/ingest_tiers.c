#include "store/ingest_tiers.h"

#include "base/macros.h"

const struct tier_rules tier_rules[TIER_COUNT] = {
    [TIER_SHARED] = {"ingest", 1, .most_cost = SHARED_BUDGET / 4, .deadline = 5 * SECOND,
                     .patience = 5 * SECOND / 2},
    [TIER_QUICK] = {"quick ingest", 3, .most_cost = 100 * MILLISECOND, .time_limit = SECOND / 2,
                    .lock_wait = 25 * MILLISECOND, .deadline = 10 * SECOND,
                    .patience = 10 * SECOND},
    [TIER_BULK] = {"bulk ingest", 2, .most_cost = SECOND, .time_limit = 4 * SECOND,
                   .lock_wait = SECOND / 2, .deadline = 10 * SECOND, .patience = 20 * SECOND},
    [TIER_LONG] = {"long ingest", 2, .most_cost = NEVER, .time_limit = 48 * SECOND,
                   .lock_wait = BLOCKED_PATIENCE, .deadline = MINUTE, .patience = MINUTE},
};

/* Nothing stops a shared commit that runs long, so that tier goes by the worst case. */
enum tier_id tier_choose(enum tier_id lowest, usec likely, usec most)
{
    enum tier_id id = MAX(lowest, TIER_QUICK);

    if (lowest == TIER_SHARED && most <= tier_rules[TIER_SHARED].most_cost)
        return TIER_SHARED;
    while (likely > tier_rules[id].most_cost)
        id++;
    return id;
}
