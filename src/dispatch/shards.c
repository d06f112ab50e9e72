#include "dispatch/shards.h"

#include "base/log.h"
#include "dispatch/dispatcher.h"
#include "sql/embedded.h"

#define BALANCE_GAP (500 * MILLISECOND)

/* While some of its share is still held by others, who are about to let go. */
#define EAGER_BALANCE_GAP (50 * MILLISECOND)

static int count_of(uint64_t shards)
{
    return __builtin_popcountll(shards);
}

size_t shards_add_upkeep(struct dispatcher *dispatcher, struct db_call *call)
{
    struct shards *shards = &dispatcher->shards;

    if (shards->to_unlock) {
        db_call_add(call, &sql_shards_release);
        db_bind_int(call, "released", (int64_t)shards->to_unlock);
        shards->to_unlock = 0;
    }
    if (dispatcher->stopped || shards->leaving || clock_monotonic() < shards->balance_at)
        return 0;

    size_t set = db_call_add(call, &sql_shards_balance);
    db_bind_int(call, "held", (int64_t)shards->owned);
    return set;
}

static void gain(struct dispatcher *dispatcher, uint64_t gained)
{
    struct shards *shards = &dispatcher->shards;

    for (int shard = 0; shard < SHARD_COUNT; shard++) {
        if (shards_have(gained, shard))
            shards->owned_since[shard] = dispatch_now(dispatcher);
    }
    shards->owned |= gained;
    census_take_soon(dispatcher);
}

void shards_read_balance(struct dispatcher *dispatcher, struct db_rows row)
{
    struct shards *shards = &dispatcher->shards;

    db_next(&row);

    int share = (int)db_read_int(&row);
    uint64_t gained = (uint64_t)db_read_int(&row);
    uint64_t kept = shards->owned | gained;
    if (gained)
        gain(dispatcher, gained);
    while (count_of(kept) > share)
        kept &= kept - 1;
    if (gained || kept != shards->owned)
        log_info("serving %d of %d shards", count_of(kept), SHARD_COUNT);
    shards_leave(dispatcher, shards->owned & ~kept);
    shards->balance_at =
        clock_monotonic() + (count_of(kept) < share ? EAGER_BALANCE_GAP : BALANCE_GAP);
}

void shards_leave(struct dispatcher *dispatcher, uint64_t shards)
{
    if (!shards)
        return;
    dispatcher->shards.owned &= ~shards;
    dispatcher->shards.counted &= ~shards;
    dispatcher->shards.leaving |= shards;
    census_forget(dispatcher, shards);
    leases_forget(dispatcher, shards);
    lanes_detach(dispatcher, shards);
}

void shards_health_saved(struct dispatcher *dispatcher)
{
    dispatcher->shards.to_unlock |= dispatcher->shards.leaving;
    dispatcher->shards.leaving = 0;
}

void shards_lose_all(struct dispatcher *dispatcher)
{
    shards_leave(dispatcher, dispatcher->shards.owned);
    lanes_pass_on_unsaved(dispatcher);
    dispatcher->shards = (struct shards){0};
}
