/* payload.h: an event's content, and working out its fingerprint without holding up the loop. */
#pragma once

#include "db/result.h"

struct event_base;
struct fingerprinter;

/* Everything in it is borrowed. */
struct payload {
    struct uuid event_id;
    const char *type;
    usec timestamp;
    const char *idempotency_key;
    struct span data;        /* absent once erased */
    const char *key_fields;  /* a JSON array, or NULL */
    const char *fingerprint; /* set by a fingerprinter */
};

/* Reads a row of sql_events_load. */
struct payload payload_read(struct db_rows *row);

/* A copy whose strings lie in `room`, which must have payload_strings_size() bytes. */
struct payload payload_copy(const struct payload *payload, char *room);
size_t payload_strings_size(const struct payload *payload);

/* Runs exactly once. `payload` is NULL if too much was waiting, or the fingerprinter is freed. */
typedef void fingerprinted(const struct payload *payload, void *arg);

struct fingerprinter *fingerprinter_new(struct event_base *loop);
void fingerprinter_free(struct fingerprinter *fingerprinter); /* accepts NULL */

/* A small payload is done inside this call. Large ones are copied, and take turns on a thread. */
void fingerprinter_submit(struct fingerprinter *fingerprinter, const struct payload *payload,
                          fingerprinted *done, void *arg);
