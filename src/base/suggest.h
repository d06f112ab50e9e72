/* suggest.h: finds the valid name that a mistyped one was meant to be. */
#pragma once

#include "base/span.h"

/* Start with only `typed` set, and offer every valid name. */
struct suggestion {
    struct span typed;
    const char *nearest; /* NULL until a name is offered */
    unsigned distance;
};

/* Returns whether `name`, which is borrowed, is the nearest so far. */
bool suggestion_offer(struct suggestion *suggestion, const char *name);

/* Whether the nearest name is near enough for what was typed to be a slip of it. */
bool suggestion_is_close(const struct suggestion *suggestion);
