/* result.h: what became of a claim, and the calls that record it. Each call reports as done.h
 * describes. */
#pragma once

#include "base/list.h"
#include "db/call.h"
#include "db/result.h"
#include "store/done.h"
#include "store/health.h"
#include "store/queue.h"

/* A batch is written in this order, so that a real result beats a guess about the same claim. */
enum result_kind {
    RESULT_SUCCEEDED,
    RESULT_ATTEMPTED, /* any other outcome of an attempt */
    RESULT_LOOKED_UP,
    RESULT_RELEASED, /* nothing was sent */
    RESULT_REAPED,   /* the lease expired, on this daemon or another */
    RESULT_NEWS,     /* of an endpoint, for its owner, and of no claim */
};

struct result {
    struct link link;
    enum result_kind kind;
    struct delivery_id delivery;
    int64_t token;
    int64_t place; /* where a success expects its row */
    /* Static. An attempt's outcome, a look-up's answer, or a release's reason to stop, if any. */
    const char *outcome;
    const char *error; /* static */
    usec delay;        /* from the claim to the start */
    usec duration;     /* NEVER if nothing is known to have been sent */
    usec wait;         /* before the next try, at least */
    int status_code;
    char *detail, *result_id; /* owned; valid text for PostgreSQL */
    struct buf body;
    bool truncated;
    struct buf headers; /* of a reply that was no success, as "name: value\n" lines */
    bool headers_truncated;
    struct owner_news news;
    bool can_wait; /* nothing is held up until it is recorded, and losing it costs only a repeat */
    usec queued_at;
};

struct result *result_new(enum result_kind kind, const struct delivery_id *delivery, int64_t token);
void result_free(struct result *result);

/* The uncertain attempt of a claim whose lease has expired. `detail` is copied. */
struct result *result_new_reaped(const struct delivery_id *delivery, int64_t token,
                                 const char *detail);

/* Where a part of the dispatcher hands in its results to be recorded. `add` takes the result. */
struct result_sink {
    void (*add)(struct result *result, void *arg);
    /* Whether the claim has a result that only a locked row keeps from being recorded. */
    bool (*is_waiting)(const struct claim_key *claim, void *arg);
    void *arg;
};

/* A copy of a stranger's bytes that PostgreSQL will take as text; NULL if they are empty. */
char *result_text(struct span bytes);

/* Results as the arguments of a query, an array for each member. */
struct result_columns {
    struct db_argument *event_ids, *endpoint_ids, *tokens, *outcomes, *errors, *delays, *durations;
    struct db_argument *waits, *status_codes, *details, *result_ids, *bodies, *truncated, *places;
    struct db_argument *headers, *headers_truncated;
};

struct result_columns result_bind_columns(struct db_call *call);
void result_add_row(const struct result_columns *columns, const struct result *result);

/* Records a list of results. This call and the next two fail as `locked` rather than wait for more
 * than a moment. `matched` is how many of them the database had a use for. */
void results_settle(struct db *db, const struct list *results, usec reconcile_delay,
                    size_t *matched, store_done *done, void *arg);

/* For a list of which some did not match: records the successes whose rows were being changed, and
 * lets those that came too late amend what was recorded in their place. */
void results_amend(struct db *db, const struct list *results, store_done *done, void *arg);

/* Moves from `results` to `locked` those that need a row which another transaction holds. Neither
 * list may change until `done`. */
struct locked_results {
    struct list *results, locked;
};

void results_find_locked(struct db *db, struct locked_results *out, store_done *done, void *arg);
