#include "store/pull_results.h"

#include "base/mem.h"
#include "base/text.h"
#include "sql/embedded.h"
#include "store/submit.h"

/* One call of pull_settle(). */
struct settlement {
    struct db *db;
    const struct list *results;
    struct pull_settling terms;
    usec give_up_at;   /* monotonic */
    bool amending;     /* the results are committed, but some of them came too late */
    size_t claims_set; /* the result set that describes the claims; 0 if the call has none */
    size_t matched;
    store_done *done;
    void *arg;
};

static void bind_results(struct db_call *call, const struct list *results)
{
    const struct result_columns columns = result_bind_columns(call);

    LIST_EACH (result, results, struct result, link)
        result_add_row(&columns, result);
}

void pull_find_receipts(struct db *db, const struct puller *puller, const struct list *results,
                        struct receipt_rows *out, store_done *done, void *arg)
{
    struct db_call *call = db_call_new(NULL);

    puller_add_query(call, &sql_pulls_find_receipts, puller);
    bind_results(call, results);
    store_submit(db, call, store_read_last_rows, &out->rows, done, arg);
}

struct receipt_state receipt_rows_take(struct receipt_rows *rows)
{
    db_next(&rows->rows);

    struct span age = db_read_bytes(&rows->rows);
    if (!age.data)
        return (struct receipt_state){0};
    return (struct receipt_state){true, db_read_bool(&rows->rows), MAX(db_decode_duration(age), 0)};
}

static void read_expired(const struct db_result *found, void *out)
{
    for (struct db_rows row = db_last_rows(found); db_next(&row);) {
        struct delivery_id delivery = {.event = db_read_uuid(&row)};

        delivery.endpoint = db_read_int(&row);

        struct result *result =
            result_new_reaped(&delivery, db_read_int(&row),
                              "it was pulled, and not acknowledged before its lease ran out");

        list_append(out, &result->link);
    }
}

void pull_find_expired(struct db *db, unsigned most, struct list *out, store_done *done, void *arg)
{
    struct db_call *call = db_call_new(&sql_pulls_find_expired);

    db_bind_int(call, "most", most);
    store_submit(db, call, read_expired, out, done, arg);
}

static enum result_kind kind_of(const struct settlement *settlement)
{
    return LIST_ITEM(settlement->results->first, struct result, link)->kind;
}

/* All the queries take the same arrays. */
static struct db_call *make_call(struct settlement *settlement)
{
    const struct pull_settling *terms = &settlement->terms;
    struct db_call *call = db_call_new(&sql_pulls_lock);

    if (terms->account)
        db_call_set_tenant(call, terms->account);
    bind_results(call, settlement->results);
    db_bind_duration(call, "reconcile_delay", terms->reconcile_delay);
    db_bind_int(call, "alert_after_failures", terms->alert_after_failures);
    db_call_add(call, &sql_settle_lock);
    settlement->claims_set = 0;
    if (settlement->amending) {
        db_call_add(call, &sql_settle_late);
        return call;
    }
    if (kind_of(settlement) != RESULT_RELEASED) {
        settlement->claims_set = db_call_add(call, &sql_pulls_describe_claims);
        db_bind_bool(call, "with_traces", terms->reports.wants_traces(terms->reports.arg));
    }
    db_call_add(call, &sql_pulls_end_leases);
    db_call_add(call, kind_of(settlement) == RESULT_RELEASED ? &sql_settle_released
                                                             : &sql_settle_attempted);
    return call;
}

/* A result whose claim was gone ends no attempt: whoever took the claim has reported that. */
static void report_attempt(const struct attempt_sink *sink, const struct result *result,
                           struct db_rows *claim)
{
    struct attempt_report report = {
        .delivery = result->delivery,
        .outcome = (enum outcome)text_index_of(outcome_names, result->outcome),
        .error = result->error,
        .summary = result->detail,
        .tenant = db_read_text(claim),
    };

    if (!report.tenant)
        return;
    report.type = db_read_text(claim);
    report.number = db_read_int(claim);
    report.duration = db_read_duration(claim);
    report.duration = MAX(report.duration, 0);
    report.traceparent = db_read_text(claim);
    report.tracestate = db_read_text(claim);
    sink->add(&report, sink->arg);
}

static void read_settled(const struct db_result *written, void *out)
{
    struct settlement *settlement = out;
    struct db_rows row = store_only_row(db_last_rows(written));

    settlement->matched = (size_t)db_read_int(&row);
    if (settlement->claims_set == 0)
        return;

    struct db_rows claims = db_rows_of(written, settlement->claims_set);
    LIST_EACH (result, settlement->results, struct result, link) {
        db_next(&claims);
        report_attempt(&settlement->terms.reports, result, &claims);
    }
}

static void on_written(const struct store_failure *failure, void *arg)
{
    struct settlement *settlement = arg;
    bool some_late = !failure && !settlement->amending && kind_of(settlement) == RESULT_ATTEMPTED &&
                     settlement->matched < settlement->results->count;

    if (some_late || (failure && failure->locked && clock_monotonic() < settlement->give_up_at)) {
        settlement->amending |= some_late;
        store_submit(settlement->db, make_call(settlement), read_settled, settlement, on_written,
                     settlement);
        return;
    }
    settlement->done(failure, settlement->arg);
    free(settlement);
}

void pull_settle(struct db *db, const struct list *results, const struct pull_settling *settling,
                 store_done *done, void *arg)
{
    struct settlement *settlement = NEW(struct settlement);

    assert(results->count > 0);
    *settlement = (struct settlement){.db = db,
                                      .results = results,
                                      .terms = *settling,
                                      .give_up_at = clock_monotonic() + settling->patience,
                                      .done = done,
                                      .arg = arg};
    store_submit(db, make_call(settlement), read_settled, settlement, on_written, settlement);
}

void pull_results_free(struct list *results)
{
    LIST_EACH (result, results, struct result, link)
        result_free(result);
}
