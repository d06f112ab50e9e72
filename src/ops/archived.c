#include "ops/archived.h"

#include "base/log.h"
#include "base/mem.h"
#include "ops/call_state.h"
#include "sql/embedded.h"
#include "store/archive/lending.h"

/* The archive's finders know only some filters. So a list that goes on asks for ever more rows. */
enum {
    MOST_ROWS = 1000
};

#define LONGEST_RACE (5 * SECOND)

/* How a query that reads history finds its rows in the archive. */
struct need {
    const struct sql_query *query;
    const struct sql_query *locate; /* on the first database */
    const struct sql_query *find;
};

static const struct need needs[] = {
    {&sql_events_list, &sql_archived_events, &sql_finders_events},
    {&sql_events_describe, &sql_archived_named_events, &sql_finders_named_events},
    {&sql_events_recall, &sql_archived_event_under_key, &sql_finders_events},
    {&sql_deliveries_list, &sql_archived_deliveries, &sql_finders_deliveries},
    {&sql_attempts_list, &sql_archived_attempts, &sql_finders_attempts},
    {&sql_export_events, &sql_archived_events, &sql_finders_events},
    {&sql_export_attempts, &sql_archived_deliveries, &sql_finders_deliveries},
};

/* For any query of a call that names an event or a delivery. */
static const struct need named_event = {NULL, &sql_archived_event, &sql_finders_events};

struct db *archived_open_pool(struct event_base *loop, const char *url)
{
    if (!url)
        return NULL;
    return db_new(loop, &(struct db_options){.url = url,
                                             .purpose = "archive",
                                             .connections = 4,
                                             .max_waiting = 100,
                                             .deadline = 5 * SECOND,
                                             .setup = &sql_archive_setup,
                                             .in_archive = true});
}

/* NULL if the transaction under way reads no history. */
static const struct need *need_of(const struct op_call *call)
{
    if (call->query == call->op->spans)
        return NULL;
    if (op_text(call, "event_id") || op_text(call, "delivery_event"))
        return &named_event;
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (needs[i].query == call->op->sql)
            return &needs[i];
    }
    return NULL;
}

static size_t count_sets(const struct db_call *transaction)
{
    size_t sets = 0;

    for (size_t i = 0; i < transaction->step_count; i++)
        sets += transaction->steps[i].query->count;
    return sets;
}

bool archived_begin(struct db_call *transaction, struct op_call *call, const struct db_result *lent,
                    struct error *err)
{
    const struct need *need = need_of(call);

    call->archive.sets = 0;
    if (!need)
        return true;
    /* This goes first, since lent rows that are outdated would pass for the database's own. */
    db_call_add(transaction, need->locate);
    db_bind_bool(transaction, "is_change", call->op->audit);
    if (lent)
        db_bind_int(transaction, "lent", call->archive.copies);
    op_bind_values(transaction, call);
    call->archive.window_set = count_sets(transaction) - 1;
    if (call->op->audit)
        db_call_add(transaction, &sql_archived_stop);
    if (lent && !lending_add(transaction, lent, err))
        return false;
    call->archive.sets = count_sets(transaction);
    return true;
}

void archived_end(struct db_call *transaction, const struct op_call *call,
                  const struct db_result *lent)
{
    if (lent && !call->op->audit)
        db_call_add_epilogue(transaction, &sql_archived_give_back);
}

struct db_result archived_strip(const struct op_call *call, const struct db_result *result)
{
    struct db_result own = *result;
    size_t stripped = MIN(call->archive.sets, result->set_count);

    own.set_count -= stripped;
    memcpy((void *)own.sets, (const void *)(result->sets + stripped),
           own.set_count * sizeof(PGresult *));
    return own;
}

struct fetch {
    struct op_call *call;
    archived_done *done;
    json_t *window;
    char *turn;
};

static void end_fetch(struct fetch *fetch, const struct db_result *lent, const struct error *err)
{
    fetch->done(fetch->call, lent, err);
    json_decref(fetch->window);
    free(fetch->turn);
    free(fetch);
}

/* A caller may be a tenant, so the cause is left to the log and to `hookd status`. */
static void fail_fetch(struct fetch *fetch, const struct error *cause)
{
    struct error err;

    log_debug("archive: %s", cause->detail);
    error_set_code(&err, ERROR_UNAVAILABLE, "archive_unavailable",
                   "this needs older history, and the archive that holds it is unavailable");
    end_fetch(fetch, NULL, &err);
}

static void submit(struct fetch *fetch, struct db_call *transaction, db_done *done)
{
    db_call_set_tenant(transaction, fetch->turn);
    db_submit(fetch->call->services->archive, transaction, done, fetch);
}

static void step_past(struct uuid *id)
{
    for (size_t place = sizeof id->bytes; place > 0; place--) {
        if (++id->bytes[place - 1] != 0)
            return;
    }
}

/* A list may only read as far as it has been lent rows. */
static void narrow_list(struct op_call *call, const json_t *window)
{
    struct uuid edge;
    const char *edge_text = json_string_value(json_object_get(window, "edge"));
    json_t *position = json_object_get(window, "position");

    if (edge_text && uuid_parse(&edge, span_of(edge_text))) {
        bool ascending = json_is_true(json_object_get(window, "ascending"));

        if (ascending)
            step_past(&edge); /* since @high is the first id that a list leaves out */
        json_object_set_new(call->values, ascending ? "high" : "low",
                            json_string(uuid_format(&edge).text));
    }
    json_object_set(call->values, "next_position", position ? position : json_null());
}

static void on_fetched(const struct db_result *result, void *arg)
{
    struct fetch *fetch = arg;

    if (!db_committed(result)) {
        fail_fetch(fetch, &result->error);
        return;
    }
    fetch->call->archive.copies = json_integer_value(json_object_get(fetch->window, "copies"));
    narrow_list(fetch->call, fetch->window);
    end_fetch(fetch, result, NULL);
}

static void on_found(const struct db_result *result, void *arg)
{
    struct fetch *fetch = arg;
    struct error err = result->error;
    struct db_call *call = db_committed(result) ? lending_fetch(fetch->window, result, &err) : NULL;

    if (call)
        submit(fetch, call, on_fetched);
    else
        fail_fetch(fetch, &err);
}

static json_t *read_window(struct op_call *call, struct db_rows row)
{
    json_int_t page = json_integer_value(json_object_get(call->values, "fetch"));

    call->archive.rows = MIN(MAX(page, 2 * call->archive.rows), MOST_ROWS);

    json_t *window = mem_check(json_pack("{s:I}", "most", (json_int_t)call->archive.rows));
    lending_read_row(window, row);
    return window;
}

static bool check_can_fetch(struct op_call *call, struct error *err)
{
    if (!call->services->archive) {
        return error_set_code(err, ERROR_UNAVAILABLE, "archive_unavailable",
                              "this needs archived history, and this daemon has no archive_url");
    }
    if (!call->archive.first_asked_at)
        call->archive.first_asked_at = clock_monotonic();
    return clock_monotonic() - call->archive.first_asked_at < LONGEST_RACE ||
           error_set_code(err, ERROR_UNAVAILABLE, "archive_unavailable",
                          "this history is being moved, and the archive is slow; try again");
}

bool archived_is_needed(const struct op_call *call, const struct db_result *result)
{
    return call->archive.sets > 0 && result->status != DB_UNKNOWN &&
           call->archive.window_set < result->set_count &&
           PQntuples(result->sets[call->archive.window_set]) > 0;
}

void archived_fetch(struct op_call *call, const struct db_result *result, const char *turn,
                    archived_done *done)
{
    struct db_rows row = db_rows_of(result, call->archive.window_set);
    struct fetch *fetch = NEW(struct fetch);
    struct error err;

    db_next(&row);
    *fetch = (struct fetch){call, done, read_window(call, row), mem_strdup(turn)};
    if (check_can_fetch(call, &err))
        submit(fetch, lending_find(need_of(call)->find, fetch->window), on_found);
    else
        end_fetch(fetch, NULL, &err);
}
