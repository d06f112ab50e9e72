/* ingest.h: commits the events that the API is given, so that no tenant delays another.
 *
 * Cheap requests share a commit, whose cost is bounded. A dearer request gets a transaction of its
 * own, on connections that serve only requests of about its cost. Tenants take turns at each. When
 * too much is waiting, the tenant that has most waiting is refused. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "store/payload.h"
#include "store/queue.h"
#include "store/receipt.h"

struct event_base;
struct ingest;

/* Runs exactly once, perhaps inside ingest_submit(). Gives either a receipt for each event, in
 * order, or an error; both are borrowed. */
typedef void ingest_done(const struct receipt *receipts, const struct error *err, void *arg);

/* Is shown what has just been committed. */
struct ingest_watcher {
    /* Each new event whose deliveries are due at once. */
    void (*event)(const struct payload *payload, unsigned deliveries, void *arg);
    /* All the deliveries of a small commit; or NULL, if they must be discovered. */
    void (*work)(struct work_rows *work, void *arg);
};

struct ingest *ingest_new(struct event_base *loop, const char *database_url,
                          struct ingest_watcher watcher, void *arg);
void ingest_free(struct ingest *ingest); /* fails what is open; accepts NULL */

/* The API key of a request. If the request has been slow, the commit refuses it unless the key
 * still exists. Otherwise its events could be stored after their tenant had been erased. */
struct ingest_key {
    int64_t id;       /* 0 for admin_key */
    usec admitted_at; /* monotonic */
};

/* Stores all of `events` or none. It is an array of objects whose fields have been checked, with
 * `data` as a string of JSON; a reference to it is held until `done`. */
void ingest_submit(struct ingest *ingest, json_t *events, struct ingest_key key, ingest_done *done,
                   void *arg);
