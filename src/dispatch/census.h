/* census.h: a scan of the whole queue. It finds the work and the claims in shards just gained, and
 * later anything that discovery has missed. */
#pragma once

#include <stdint.h>

#include "base/timer.h"

struct dispatcher;

struct census {
    struct timer next;
    bool running;
    bool again;
    uint64_t shards; /* being scanned, and owned ever since the scan began */
    usec started_at;
};

void census_init(struct dispatcher *dispatcher);
void census_free(struct dispatcher *dispatcher);
void census_take_soon(struct dispatcher *dispatcher);

/* What a scan under way finds in these shards will be out of date, should they be regained. */
void census_forget(struct dispatcher *dispatcher, uint64_t shards);
