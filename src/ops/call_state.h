/* call_state.h: one run of an operation, as its handler sees it. Only the files of ops/ include
 * this; to an API, a call is opaque. */
#pragma once

#include "base/list.h"
#include "config/config.h"
#include "db/pool.h"
#include "ops/op.h"
#include "ops/result.h"

/* What handlers work with. It is set once, and each part keeps its own state to itself. */
struct op_services {
    const struct config *config;
    const char *own_url;
    struct db *db;
    struct db *archive; /* NULL without archive_url */
    struct ingest *ingest;
    struct fingerprinter *fingerprinter;
    struct shaper *shaper;
    struct thread_queue *readers;    /* of large bodies */
    struct thread_queue *key_checks; /* apart from the readers, since one may take 300 ms */
    struct callers *callers;
    struct answers *answers;
    struct application_names *application_names;
    struct monitor *monitor;
    struct owners *owners;
    struct pulls *pulls;
    struct rates *rates;
    struct telemetry *telemetry;
    void (*on_change)(void *arg);
    void *arg;
};

/* Gets the result of a transaction. */
typedef void op_step(struct op_call *call, const struct db_result *result);

struct op_call {
    const struct op *op;
    const struct op_services *services;

    struct key_holder caller; /* valid once `admitted` */
    bool admitted;
    usec admitted_at;      /* monotonic */
    size_t max_event_size; /* copied, since a thread may check arguments during a reload */

    /* The checked target, filters and fields, the caller's "scope", and "by_portal" for a portal
     * link. Queries take their parameters from here by name, and a handler may add more. */
    json_t *values;
    json_t *items;      /* of a batch */
    char *target;       /* as it was given */
    json_t *as_written; /* for the audit trail: the JSON text of each field */

    op_done *done;
    bool (*caller_has_left)(void *arg); /* may be NULL */
    void *arg;

    /* The transaction under way. */
    const struct sql_query *query;
    op_step *next_step;
    bool handles_failure;
    usec blocked_since; /* when it first met a lock, on the monotonic clock; else 0 */
    char *owner;        /* the tenant of the endpoint that the call names, once that is known */

    usec submitted_at; /* of a publish, for its spans; monotonic */

    /* For archived.h. */
    struct {
        size_t sets, window_set; /* of the transaction under way, before the operation's own */
        int64_t copies;          /* that the archive had when it last lent rows */
        int64_t rows;            /* that it was last asked for */
        usec first_asked_at;     /* for this transaction, on the monotonic clock; else 0 */
    } archive;

    /* For rest.h. */
    usec changed_at; /* monotonic */
    unsigned slices;
    struct op_result answer;

    void *state;      /* a handler's own, which it frees before it ends the call */
    struct link link; /* for a handler that lets calls share one query */
    unsigned tries;
    bool audited; /* its entry is committed, so its further transactions leave none */
};

/* NULL when absent or null. */
const char *op_text(const struct op_call *call, const char *name);

/* Lists the fields that the caller has given as the argument "given", so that a query can tell one
 * that is null from one that is absent. The operation must be audited. */
void op_list_given(struct op_call *call);

/* The call's values as queries take them. The caller releases the object. */
json_t *op_parameters_new(const struct op_call *call);

/* Binds the call's values to the transaction's latest query. */
void op_bind_values(struct db_call *transaction, const struct op_call *call);
