/* payload.h: finds the events of claimed attempts, reading each at most once, and sends them. */
#pragma once

#include "dispatch/recent.h"

struct dispatcher;

struct payloads {
    struct recent recent;
    struct list at_hand; /* of struct attempt, whose events were among the recent */
    struct timer send_more;
    size_t loading; /* attempts that wait for a read or a fingerprint */
};

void payloads_init(struct dispatcher *dispatcher);
void payloads_free(struct dispatcher *dispatcher);

/* Takes every attempt in the list. */
void payloads_load(struct dispatcher *dispatcher, struct list *attempts);

/* How many of those it has yet to send. */
size_t payloads_waiting(const struct dispatcher *dispatcher);
