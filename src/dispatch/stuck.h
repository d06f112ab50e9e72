/* stuck.h: ends the sessions that a daemon has left in the middle of a call.
 *
 * A daemon can freeze or be cut off with part of a pipeline sent, or of an answer read. None of the
 * server's time-outs covers that, so the session would keep its locks and its snapshot for ever. */
#pragma once

#include "base/timer.h"

struct dispatcher;

struct stuck_watch {
    struct timer next_look;
    bool warned;
};

void stuck_init(struct dispatcher *dispatcher);
void stuck_free(struct dispatcher *dispatcher);
