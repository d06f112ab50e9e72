/* settle.h: records results in batches, trying again until each is committed. */
#pragma once

#include "base/timer.h"
#include "db/pool.h"
#include "store/result.h"

struct dispatcher;

struct settler {
    struct db *db;
    struct list waiting;
    struct list batch; /* being written, or to be written again */
    struct timer next_write;
    bool writing;
    bool amending; /* the batch is committed, but some of it came too late */
    bool failing;
    size_t suspects; /* this many of the next results go one by one, to find a bad one */
};

void settle_init(struct dispatcher *dispatcher);
void settle_free(struct dispatcher *dispatcher); /* but not its pool */

/* Takes the result. */
void settle_add(struct dispatcher *dispatcher, struct result *result);

size_t settle_backlog(const struct dispatcher *dispatcher);

/* Whether claiming must wait. That bounds the backlog, and keeps leases from expiring in it. */
bool settle_is_behind(const struct dispatcher *dispatcher);
