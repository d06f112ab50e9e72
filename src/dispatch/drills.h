/* drills.h: finds the running drills of owned endpoints, and starts their volleys in turn. */
#pragma once

#include "base/list.h"
#include "base/timer.h"

struct dispatcher;

struct drills {
    struct list volleys;
    size_t in_flight; /* requests */
    struct timer next_look;
    bool looking;
    bool again;
};

void drills_init(struct dispatcher *dispatcher);

/* After the pools and the network have been shut down. */
void drills_free(struct dispatcher *dispatcher);

/* There may be a drill to start or to go on with. While there is none, nothing polls. */
void drills_look_soon(struct dispatcher *dispatcher);
