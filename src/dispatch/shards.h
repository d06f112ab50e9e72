/* shards.h: which of the 64 shards of endpoints this daemon owns. */
#pragma once

#include "db/call.h"
#include "db/result.h"

enum {
    SHARD_COUNT = 64
};

struct dispatcher;

/* Sets of shards, one bit each. */
struct shards {
    uint64_t owned;
    uint64_t counted; /* owned, and known from a census: only these are claimed from */
    uint64_t leaving; /* no longer owned, but locked until their endpoints' health is stored */
    uint64_t to_unlock;
    usec owned_since[SHARD_COUNT];
    usec balance_at; /* monotonic */
};

static inline unsigned shard_of(int64_t endpoint_id)
{
    return (unsigned)(endpoint_id % SHARD_COUNT);
}

static inline bool shards_have(uint64_t shards, int64_t endpoint_id)
{
    return (shards >> shard_of(endpoint_id) & 1) != 0;
}

/* Adds to a round the unlocking and balancing that are due. Gives the set that
 * shards_read_balance() must then read, or 0. */
size_t shards_add_upkeep(struct dispatcher *dispatcher, struct db_call *call);
void shards_read_balance(struct dispatcher *dispatcher, struct db_rows row);

/* Stops serving these shards. */
void shards_leave(struct dispatcher *dispatcher, uint64_t shards);

/* All health that was unsaved when the round began has been stored. */
void shards_health_saved(struct dispatcher *dispatcher);

/* The session has ended, and its locks with it. */
void shards_lose_all(struct dispatcher *dispatcher);
