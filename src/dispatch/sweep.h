/* sweep.h: closes deliveries that no claim will reach: all those of a disabled or deleted endpoint,
 * and the expired ones behind an open breaker or a Retry-After. One batch at a time. */
#pragma once

#include "dispatch/lane.h"

struct sweeper {
    struct heap due; /* of lanes */
    struct timer next;
    struct lane *lane; /* being swept; held */
    usec bound;        /* taken from it, if it is being drained */
    usec started_at;
};

void sweep_init(struct dispatcher *dispatcher);
void sweep_free(struct dispatcher *dispatcher);

/* Schedules or cancels the lane's sweep, as its state asks. */
void sweep_review(struct lane *lane);
