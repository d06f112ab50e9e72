/* prune.h: one pass of retention. It blocks, so it is for a command or a helper thread.
 *
 * One pass runs at a time over all processes. Each step commits, so a pass may stop anywhere. */
#pragma once

#include <stdatomic.h>

#include "db/blocking.h"

/* NEVER turns a time or an age off. */
struct prune_options {
    usec before; /* history goes up to this time, */
    usec age;    /* or else up to this long ago by the database's clock */
    usec dead_letter_age, key_age;
    bool whole_days; /* leaves the day in which that moment falls, rather than delete row by row */
    bool urgent;     /* waits for its turn, and does not rest between steps */
    atomic_bool cancelled;
};

enum prune_item {
    PRUNE_DAYS,
    PRUNE_EVENTS, /* deleted one by one */
    PRUNE_DEAD_LETTERS,
    PRUNE_KEYS,
    PRUNE_ENDPOINTS,
    PRUNE_OTHERS,
    PRUNE_ITEMS
};

struct prune_report {
    usec before;
    int64_t counts[PRUNE_ITEMS];
    int64_t bytes; /* of the days */
};

/* A step that fails holds up no other; the first failure is reported, with all that was done. */
bool prune(struct prune_report *report, PGconn *connection, const struct prune_options *options,
           struct error *err) MUST_CHECK;
