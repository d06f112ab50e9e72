/* timer.h: a one-shot callback on the loop. Embed it in its owner. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

struct event_base;

struct timer {
    struct event *event;
    void (*fire)(void *arg);
    void *arg;
    usec due; /* monotonic; NEVER while stopped */
};

/* A loop whose timers are precise to well under a millisecond. Free with event_base_free(). */
struct event_base *timer_new_loop(void);

void timer_init(struct timer *timer, struct event_base *loop, void (*fire)(void *arg), void *arg);
void timer_destroy(struct timer *timer); /* also from its own callback */

/* Fires after `delay`, replacing any earlier setting, and never inside this call. */
void timer_set(struct timer *timer, usec delay);

/* Fires after `delay` at the latest. */
void timer_hasten(struct timer *timer, usec delay);

void timer_stop(struct timer *timer);
bool timer_is_set(const struct timer *timer);
