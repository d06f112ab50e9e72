/* volley.h: the requests of a drill that start together.
 *
 * A volley waits for room under the endpoint's limits, ahead of its deliveries. Then it claims its
 * requests, sends them, and records their replies. What was claimed is never sent again unless it
 * is known not to have left. */
#pragma once

#include "dispatch/lane.h"

struct volley_plan {
    int64_t drill_id;
    size_t payload_size;
    unsigned count; /* it takes fewer if the limits allow no more */
};

/* The lane must have none. The volley frees itself, and then has the drills looked at again. */
void volley_start(struct lane *lane, const struct volley_plan *plan);

/* Frees them all, after the pools and the network have been shut down. */
void volleys_abandon(struct dispatcher *dispatcher);
