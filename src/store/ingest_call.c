#include "store/ingest_call.h"

#include "base/mem.h"
#include "base/random.h"
#include "fields/event.h"
#include "sql/embedded.h"

/* The cost check lets a call make this many deliveries more than was assumed. */
enum {
    UNFORESEEN_DELIVERIES = 500
};

/* A small call also asks for its deliveries, so that the dispatcher can claim them without first
 * discovering them. A larger one gains too little by that. */
enum {
    MOST_EVENTS_TO_ANNOUNCE = 32,
    MOST_DELIVERIES_TO_ANNOUNCE = 64
};

static bool asks_for_work(const json_t *requests)
{
    size_t events = 0;

    for (size_t i = 0; i < json_array_size(requests); i++)
        events += json_array_size(json_array_get(requests, i));
    return events <= MOST_EVENTS_TO_ANNOUNCE;
}

static struct span member(const json_t *event, const char *name)
{
    const json_t *value = json_object_get(event, name);

    return (struct span){json_string_value(value), json_string_length(value)};
}

/* The fields that hookd.arrival has a place for. All others travel by name, as JSON. */
static const struct {
    const char *field, *parameter;
    enum db_type type;
} placed[] = {
    {"tenant", "tenants", DB_TEXT},
    {"type", "types", DB_TEXT},
    {"idempotency_key", "keys", DB_TEXT},
    {"data", "data", DB_BYTES},
};

static bool is_placed(const char *field)
{
    for (size_t i = 0; i < COUNT_OF(placed); i++) {
        if (strcmp(placed[i].field, field) == 0)
            return true;
    }
    return false;
}

/* Adds the event's other fields under their columns' names. Most events have none, and get NULL. */
static void add_other_fields(struct db_argument *array, const json_t *event)
{
    json_t *columns = NULL;

    FIELD_EACH (field, event_message_fields) {
        json_t *value = json_object_get(event, field->name);

        if (!value || is_placed(field->name))
            continue;
        columns = columns ? columns : mem_check(json_object());
        json_object_set(columns, field->column ? field->column : field->name, value);
    }

    char *text = columns ? mem_check(json_dumps(columns, JSON_COMPACT)) : NULL;
    db_add_text(array, text);
    free(text);
    json_decref(columns);
}

/* Returns how many events there are. */
static size_t bind_events(struct db_call *call, const json_t *requests,
                          const struct ingest_costs *costs)
{
    struct db_argument *arrays[COUNT_OF(placed)];
    struct db_argument *others = db_bind_array(call, "fields", DB_TEXT);
    struct db_argument *numbers = db_bind_array(call, "requests", DB_INT32);
    struct db_argument *assumed = db_bind_array(call, "assumed", DB_INT32);
    struct db_argument *assumed_costs = db_bind_array(call, "assumed_costs", DB_INT32);

    for (size_t i = 0; i < COUNT_OF(placed); i++)
        arrays[i] = db_bind_array(call, placed[i].parameter, placed[i].type);
    for (size_t request = 0; request < json_array_size(requests); request++) {
        const json_t *events = json_array_get(requests, request);

        for (size_t item = 0; item < json_array_size(events); item++) {
            const json_t *event = json_array_get(events, item);
            struct ingest_audience audience = ingest_costs_audience(costs, event);

            for (size_t i = 0; i < COUNT_OF(placed); i++)
                db_add_bytes(arrays[i], member(event, placed[i].field));
            add_other_fields(others, event);
            db_add_number(numbers, (int64_t)request);
            db_add_number(assumed, audience.endpoints);
            db_add_number(assumed_costs, audience.filter_cost);
        }
    }
    return numbers->element_count;
}

static void bind_random(struct db_call *call, size_t count)
{
    struct db_argument *column = db_bind_array(call, "random", DB_INT64);
    int64_t *bits = mem_zalloc(count, sizeof *bits);

    random_bytes(bits, count * sizeof *bits);
    for (size_t i = 0; i < count; i++)
        db_add_number(column, bits[i] / 2); /* which keeps it from being NEVER */
    free(bits);
}

static void add_key_check(struct db_call *call, const struct buf *keys)
{
    db_call_add(call, &sql_keys_refuse_revoked);

    struct db_argument *ids = db_bind_array(call, "key_ids", DB_INT64);
    for (size_t at = 0; at < keys->size; at += sizeof(int64_t)) {
        int64_t id;

        memcpy(&id, keys->data + at, sizeof id);
        db_add_number(ids, id);
    }
}

struct db_call *ingest_call_new(const json_t *requests, const struct ingest_costs *costs,
                                const struct ingest_call_options *options)
{
    struct db_call *call = db_call_new(NULL);

    if (options->time_limit > 0) {
        db_call_add(call, &sql_events_limit_time);
        db_bind_int(call, "time_limit", options->time_limit / MILLISECOND);
        db_bind_int(call, "lock_wait", options->lock_wait / MILLISECOND);
    }
    if (options->keys_to_check.size > 0)
        add_key_check(call, &options->keys_to_check);
    db_call_add(call, &sql_events_accept);
    db_bind_bool(call, "shared", !options->look_closely);
    if (options->check_cost)
        db_bind_int(call, "unforeseen", UNFORESEEN_DELIVERIES);
    bind_random(call, bind_events(call, requests, costs));
    if (asks_for_work(requests)) {
        db_call_add(call, &sql_queue_just_queued);
        db_bind_int(call, "most", MOST_DELIVERIES_TO_ANNOUNCE + 1);
    }
    return call;
}

/* The events of all the requests, in the order in which the database numbers them. */
static json_t *all_events(const json_t *requests)
{
    json_t *events = mem_check(json_array());

    for (size_t i = 0; i < json_array_size(requests); i++)
        json_array_extend(events, json_array_get(requests, i));
    return events;
}

/* A row is either an event's receipt or a count of its tenant's endpoints. Returns false for a
 * count that says that the call was too dear. */
static bool read_row(struct db_rows *row, const json_t *events, struct receipt *receipts,
                     struct ingest_costs *costs)
{
    size_t item = (size_t)db_read_int(row) - 1;
    const json_t *event = json_array_get(events, item);
    unsigned endpoints = (unsigned)db_read_int(row);
    usec filter_cost = db_read_int(row);
    bool too_dear = db_read_bool(row);
    struct receipt *receipt = &receipts[item];

    if (endpoints > 0) {
        ingest_costs_note_audience(costs, event, (struct ingest_audience){endpoints, filter_cost});
        return !too_dear;
    }
    receipt->event_id = db_read_uuid(row);
    receipt->deliveries = (unsigned)db_read_int(row);
    receipt->timestamp = db_read_time(row);
    receipt->duplicate = receipt->timestamp == NEVER;
    if (!receipt->duplicate)
        ingest_costs_note_deliveries(costs, event, receipt->deliveries);
    return true;
}

struct receipt *ingest_call_read(const struct db_result *result, const json_t *requests,
                                 struct ingest_costs *costs)
{
    json_t *events = all_events(requests);
    struct receipt *receipts = mem_zalloc(json_array_size(events), sizeof *receipts);
    struct db_rows rows = db_rows_of(result, result->set_count - 1 - asks_for_work(requests));
    bool affordable = true;

    while (db_next(&rows))
        affordable &= read_row(&rows, events, receipts, costs);
    json_decref(events);
    if (affordable)
        return receipts;
    free(receipts);
    return NULL;
}

enum ingest_failure ingest_call_failure(const struct db_result *result)
{
    if (result->status == DB_UNKNOWN)
        return INGEST_UNKNOWN;
    if (strcmp(result->sqlstate, "55P03") == 0)
        return INGEST_BLOCKED;
    if (strcmp(result->sqlstate, "57014") == 0)
        return INGEST_TOO_SLOW;

    bool rolled_back = span_starts_with(span_of(result->sqlstate), "40");
    if (result->status == DB_REJECTED && (result->error.kind != ERROR_UNAVAILABLE || rolled_back))
        return INGEST_MAY_WORK_APART;
    return INGEST_UNAVAILABLE;
}

bool ingest_call_read_work(const struct db_result *result, const json_t *requests,
                           struct work_rows *out)
{
    struct work_rows rows = {db_last_rows(result)};

    *out = rows;
    if (!asks_for_work(requests) || db_row_count(&rows.rows) > MOST_DELIVERIES_TO_ANNOUNCE)
        return false;
    for (struct endpoint_work work; work_rows_next(&rows, &work);) {
        if (work.due_at == NEVER)
            return false;
    }
    return true;
}

bool ingest_call_set_aside(const struct receipt *receipt)
{
    return uuid_compare(&receipt->event_id, &(struct uuid){0}) == 0;
}

struct payload ingest_call_payload(const json_t *event, const struct receipt *receipt)
{
    return (struct payload){.event_id = receipt->event_id,
                            .type = member(event, "type").data,
                            .timestamp = receipt->timestamp,
                            .idempotency_key = member(event, "idempotency_key").data,
                            .reference = member(event, "reference").data,
                            .content_type = member(event, "content_type").data,
                            .traceparent = member(event, "traceparent").data,
                            .tracestate = member(event, "tracestate").data,
                            .data = member(event, "data")};
}
