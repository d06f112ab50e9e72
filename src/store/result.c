#include "store/result.h"

#include "base/mem.h"
#include "base/text.h"
#include "policy/outcome.h"
#include "sql/embedded.h"
#include "store/health.h"
#include "store/submit.h"

static const struct sql_query *const queries[RESULT_NEWS] = {
    [RESULT_SUCCEEDED] = &sql_settle_succeeded, [RESULT_ATTEMPTED] = &sql_settle_attempted,
    [RESULT_LOOKED_UP] = &sql_settle_looked_up, [RESULT_RELEASED] = &sql_settle_released,
    [RESULT_REAPED] = &sql_settle_attempted,
};

struct result *result_new(enum result_kind kind, const struct delivery_id *delivery, int64_t token)
{
    struct result *result = NEW(struct result);

    *result =
        (struct result){.kind = kind, .delivery = *delivery, .token = token, .duration = NEVER};
    return result;
}

struct result *result_new_reaped(const struct delivery_id *delivery, int64_t token,
                                 const char *detail)
{
    struct result *result = result_new(RESULT_REAPED, delivery, token);

    result->outcome = outcome_names[OUTCOME_UNCERTAIN];
    result->error =
        outcome_error_name(&(struct exchange){.fault = FAULT_LEASE_EXPIRED, .sends = 1});
    result->detail = mem_strdup(detail);
    return result;
}

void result_free(struct result *result)
{
    list_remove(&result->link);
    free(result->detail);
    free(result->result_id);
    buf_free(&result->body);
    buf_free(&result->headers);
    free(result);
}

char *result_text(struct span bytes)
{
    struct buf text = {0};

    text_add_clean(&text, bytes);
    return text.data;
}

struct result_columns result_bind_columns(struct db_call *call)
{
    return (struct result_columns){
        .event_ids = db_bind_array(call, "event_ids", DB_UUID),
        .endpoint_ids = db_bind_array(call, "endpoint_ids", DB_INT64),
        .tokens = db_bind_array(call, "tokens", DB_INT64),
        .outcomes = db_bind_array(call, "outcomes", DB_TEXT),
        .errors = db_bind_array(call, "errors", DB_TEXT),
        .delays = db_bind_array(call, "delays", DB_DURATION),
        .durations = db_bind_array(call, "durations", DB_INT32),
        .waits = db_bind_array(call, "waits", DB_DURATION),
        .status_codes = db_bind_array(call, "status_codes", DB_INT32),
        .details = db_bind_array(call, "details", DB_TEXT),
        .result_ids = db_bind_array(call, "result_ids", DB_TEXT),
        .bodies = db_bind_array(call, "bodies", DB_BYTES),
        .truncated = db_bind_array(call, "truncated", DB_BOOL),
        .headers = db_bind_array(call, "headers", DB_BYTES),
        .headers_truncated = db_bind_array(call, "headers_truncated", DB_BOOL),
        .places = db_bind_array(call, "places", DB_PLACE),
    };
}

void result_add_row(const struct result_columns *columns, const struct result *result)
{
    usec duration = result->duration;

    db_add_uuid(columns->event_ids, &result->delivery.event);
    db_add_number(columns->endpoint_ids, result->delivery.endpoint);
    db_add_number(columns->tokens, result->token);
    db_add_text(columns->outcomes, result->outcome);
    db_add_text(columns->errors, result->error);
    db_add_number(columns->delays, result->delay);
    db_add_number(columns->durations,
                  duration == NEVER ? NEVER : MIN(duration / MILLISECOND, INT32_MAX));
    db_add_number(columns->waits, result->wait);
    db_add_nonzero(columns->status_codes, result->status_code);
    db_add_text(columns->details, result->detail);
    db_add_text(columns->result_ids, result->result_id);
    db_add_bytes(columns->bodies, result->status_code ? buf_span(&result->body) : span_of(NULL));
    db_add_number(columns->truncated, result->truncated);
    db_add_bytes(columns->headers, result->kind == RESULT_ATTEMPTED && result->status_code
                                       ? buf_span(&result->headers)
                                       : span_of(NULL));
    db_add_number(columns->headers_truncated, result->headers_truncated);
    db_add_number(columns->places, result->place);
}

static struct result_columns add_query(struct db_call *call, const struct sql_query *query)
{
    db_call_add(call, query);
    return result_bind_columns(call);
}

/* Adds `query` for the results that `pick` takes, if there are any. */
static void add_picked(struct db_call *call, const struct sql_query *query,
                       const struct list *results,
                       bool (*pick)(const struct result *result, enum result_kind kind),
                       enum result_kind kind)
{
    struct result_columns columns = {0};

    LIST_EACH (result, results, struct result, link) {
        if (!pick(result, kind))
            continue;
        if (!columns.event_ids)
            columns = add_query(call, query);
        result_add_row(&columns, result);
    }
}

static bool is_of_kind(const struct result *result, enum result_kind kind)
{
    return result->kind == kind;
}

static bool is_not_of_kind(const struct result *result, enum result_kind kind)
{
    return result->kind != kind;
}

static void add_news(struct db_call *call, const struct list *results)
{
    struct owner_columns columns = {0};

    LIST_EACH (result, results, struct result, link) {
        if (result->kind == RESULT_NEWS) {
            health_tell_owner(call, &columns, result->delivery.endpoint, &result->news);
        }
    }
}

/* Locks the rows of all results but those of one kind. */
static struct db_call *lock_rows(const struct list *results, enum result_kind unlocked)
{
    struct db_call *call = db_call_new(&sql_settle_lock);
    struct db_argument *event_ids = db_bind_array(call, "event_ids", DB_UUID);
    struct db_argument *endpoint_ids = db_bind_array(call, "endpoint_ids", DB_INT64);

    LIST_EACH (result, results, struct result, link) {
        if (result->kind != unlocked) {
            db_add_uuid(event_ids, &result->delivery.event);
            db_add_number(endpoint_ids, result->delivery.endpoint);
        }
    }
    return call;
}

static void count_matched(const struct db_result *settled, void *out)
{
    size_t matched = 0;

    for (size_t i = 0; i < settled->set_count; i++) {
        struct db_rows rows = db_rows_of(settled, i);

        if (db_next(&rows))
            matched += (size_t)db_read_int(&rows);
    }
    *(size_t *)out = matched;
}

void results_settle(struct db *db, const struct list *results, usec reconcile_delay,
                    size_t *matched, store_done *done, void *arg)
{
    struct db_call *call = lock_rows(results, RESULT_SUCCEEDED);

    db_bind_duration(call, "reconcile_delay", reconcile_delay);
    add_news(call, results);
    for (enum result_kind kind = 0; kind < RESULT_NEWS; kind++)
        add_picked(call, queries[kind], results, is_of_kind, kind);
    store_submit(db, call, count_matched, matched, done, arg);
}

void results_amend(struct db *db, const struct list *results, store_done *done, void *arg)
{
    struct db_call *call = lock_rows(results, RESULT_REAPED);

    add_picked(call, &sql_settle_attempted, results, is_of_kind, RESULT_SUCCEEDED);
    add_picked(call, &sql_settle_late, results, is_not_of_kind, RESULT_REAPED);
    store_submit(db, call, NULL, NULL, done, arg);
}

static void move_locked(const struct db_result *found, void *out)
{
    struct locked_results *sorted = out;
    struct db_rows rows = db_last_rows(found);
    int64_t wanted = db_next(&rows) ? db_read_int(&rows) : 0;
    int64_t number = 0;

    LIST_EACH (result, sorted->results, struct result, link) {
        if (++number == wanted) {
            list_move(&sorted->locked, &result->link);
            wanted = db_next(&rows) ? db_read_int(&rows) : 0;
        }
    }
}

void results_find_locked(struct db *db, struct locked_results *out, store_done *done, void *arg)
{
    struct db_call *call = db_call_new(&sql_settle_find_locked);
    struct db_argument *event_ids = db_bind_array(call, "event_ids", DB_UUID);
    struct db_argument *endpoint_ids = db_bind_array(call, "endpoint_ids", DB_INT64);
    struct db_argument *are_news = db_bind_array(call, "are_news", DB_BOOL);

    LIST_EACH (result, out->results, struct result, link) {
        db_add_uuid(event_ids, &result->delivery.event);
        db_add_number(endpoint_ids, result->delivery.endpoint);
        db_add_number(are_news, result->kind == RESULT_NEWS);
    }
    store_submit(db, call, move_locked, out, done, arg);
}
