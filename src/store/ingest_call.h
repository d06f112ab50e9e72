/* ingest_call.h: the transaction that stores the events of one or more requests: its arguments, and
 * reading its answer. Only ingest calls it. */
#pragma once

#include "db/call.h"
#include "db/result.h"
#include "store/ingest_cost.h"
#include "store/payload.h"
#include "store/queue.h"
#include "store/receipt.h"

struct ingest_call_options {
    /* Lets the database compare a repeat that is spelt another way, and fail the call for a held or
     * a reused key. Without this it sets such a request aside, and stores the others. */
    bool look_closely;
    /* Has the database store nothing if the tenants have far more endpoints than was assumed. */
    bool check_cost;
    usec time_limit; /* 0 for the connection's own */
    usec lock_wait;  /* for a held key or a lock, if there is a time limit */
    /* Ids of API keys, each an int64_t. The call fails if one has been revoked. */
    struct buf keys_to_check;
};

/* `requests` is an array of arrays of events. */
struct db_call *ingest_call_new(const json_t *requests, const struct ingest_costs *costs,
                                const struct ingest_call_options *options);

/* Reads a result that was committed, and tells `costs` what it says about the tenants. Gives a
 * receipt for each event, in order, to be freed; or NULL if the cost check stored nothing. */
struct receipt *ingest_call_read(const struct db_result *result, const json_t *requests,
                                 struct ingest_costs *costs);

enum ingest_failure {
    INGEST_UNKNOWN,        /* the call may have been committed */
    INGEST_BLOCKED,        /* by a held key or a lock */
    INGEST_TOO_SLOW,       /* it ran into its time limit */
    INGEST_MAY_WORK_APART, /* a deadlock or an unforeseen error, perhaps due to another request */
    INGEST_UNAVAILABLE,    /* the database takes no events now */
};

/* Why a call is not known to be committed. */
enum ingest_failure ingest_call_failure(const struct db_result *result);

/* Gives the deliveries of a call that was committed. False if they are too many, or if any is held
 * for its ordering key. */
bool ingest_call_read_work(const struct db_result *result, const json_t *requests,
                           struct work_rows *out);

/* Whether the request that has this as its first receipt was set aside. */
bool ingest_call_set_aside(const struct receipt *receipt);

/* What the dispatcher needs of a new event. Borrows from both arguments. */
struct payload ingest_call_payload(const json_t *event, const struct receipt *receipt);
