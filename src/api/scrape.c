#include "api/scrape.h"

#include "api/call.h"
#include "base/log.h"
#include "base/mem.h"

#define KEY_KEPT_FOR (5 * MINUTE)

/* Checking the key, connecting and asking must all fit in Prometheus's usual 10 s. */
#define DATABASE_DEADLINE (5 * SECOND / 2)

struct scrape {
    struct link link;
    struct call *call;
};

/* Each is a column of the query in sql/queries/metrics.sql. */
static const struct {
    const char *name;
    const char *help;
} gauges[] = {
    {"backlog", "Deliveries that are waiting or in flight."},
    {"backlog_due", "Those whose time has come, unless their endpoints are paused."},
    {"backlog_age_seconds", "The longest that a due delivery has waited for a healthy endpoint."},
    {"failing_backlog_age_seconds", "The same, for endpoints that are failing or holding off."},
    {"open_breakers", "Active endpoints whose breakers are open."},
    {"dead_letters", "Deliveries that were given up, and are kept for replay."},
    {"unknown_outcomes", "Deliveries that need reconciliation."},
    {"database_size_bytes", "The size of the whole database."},
    {"database_oldest_transaction_seconds",
     "The age of the oldest transaction that hookd can see."},
    {"database_vacuum_lag_transactions", "How far back any session or slot holds vacuum."},
};

static void write_own(struct buf *out, const struct api *api)
{
    static const char *const results[] = {"accepted", "duplicate", NULL};
    static const char *const statuses[] = {"500", "503", NULL};
    const struct api_meters *meters = &api->meters;

    metrics_write_counters(out, "events_total", "Events published to this daemon over HTTP.",
                           "result", results, meters->events);
    metrics_write_histogram(out, "publish_duration_seconds",
                            "From a publish request's last byte to its commit.",
                            &meters->publish_duration);
    metrics_write_counters(out, "api_failures_total", "API calls that hookd could not carry out.",
                           "status", statuses, meters->failures);
    api->options.write_metrics(out, api->options.arg);
}

static void write_gauges(struct buf *out, struct db_rows row)
{
    db_next(&row);
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        if (db_seek(&row, gauges[i].name))
            metrics_write_gauge(out, gauges[i].name, gauges[i].help, db_read_real(&row));
    }
}

/* A query that timed out or met a lock was still answered. 25006 is a read-only server. */
static bool shows_life(const struct db_result *result)
{
    return db_committed(result) ||
           (result->status == DB_REJECTED && strcmp(result->sqlstate, "25006") != 0);
}

/* `result` is NULL if the database was not asked. */
static void answer(struct call *call, const struct db_result *result)
{
    struct buf page = {0};

    write_own(&page, call->api);
    metrics_write_gauge(&page, "database_up", "Whether the database answers and takes writes.",
                        result && shows_life(result));
    if (result && db_committed(result))
        write_gauges(&page, db_last_rows(result));
    http_respond(call->request, 200, METRICS_CONTENT_TYPE, &page);
}

static void on_measured(const struct db_result *result, void *arg)
{
    struct scrapes *scrapes = arg;

    if (!db_committed(result) && shows_life(result))
        log_warn("the database's gauges are left out of /metrics: %s", result->error.detail);
    for (struct scrape *scrape; (scrape = LIST_TAKE(&scrapes->waiting, struct scrape, link));) {
        answer(scrape->call, result);
        free(scrape);
    }
}

void scrape_answer(struct call *call)
{
    struct scrapes *scrapes = &call->api->scrapes;

    if (!call->api->ready) {
        answer(call, NULL);
        return;
    }

    struct scrape *scrape = NEW(struct scrape);
    scrape->call = call;
    list_append(&scrapes->waiting, &scrape->link);
    if (scrapes->waiting.count == 1)
        db_submit(scrapes->db, db_call_new(call->route->sql), on_measured, scrapes);
}

/* The key's own place, or else the one that has rested longest. */
static struct scrape_key *place_for(struct scrapes *scrapes, const struct key_hash *hash)
{
    struct scrape_key *oldest = scrapes->keys;

    for (struct scrape_key *key = scrapes->keys; key < scrapes->keys + SCRAPE_KEYS_KEPT; key++) {
        if (memcmp(&key->hash, hash, sizeof *hash) == 0)
            return key;
        if (key->used_at < oldest->used_at)
            oldest = key;
    }
    return oldest;
}

bool scrapes_know_key(struct scrapes *scrapes, struct span key)
{
    struct key_hash hash = key_hash_of(key);
    const struct scrape_key *kept = place_for(scrapes, &hash);

    return memcmp(&kept->hash, &hash, sizeof hash) == 0 &&
           clock_monotonic() - kept->used_at < KEY_KEPT_FOR;
}

void scrapes_note_key(struct scrapes *scrapes, struct span key, bool admitted)
{
    struct key_hash hash = key_hash_of(key);

    if (admitted)
        *place_for(scrapes, &hash) = (struct scrape_key){hash, clock_monotonic()};
    else if (scrapes_know_key(scrapes, key))
        *place_for(scrapes, &hash) = (struct scrape_key){0};
}

void scrapes_forget_keys(struct scrapes *scrapes)
{
    memset(scrapes->keys, 0, sizeof scrapes->keys);
}

void scrapes_init(struct scrapes *scrapes, struct event_base *loop, const char *database_url)
{
    scrapes->db = db_new(loop, &(struct db_options){.url = database_url,
                                                    .purpose = "metrics",
                                                    .connections = 1,
                                                    .deadline = DATABASE_DEADLINE,
                                                    .fixed_plans = true});
}

void scrapes_free(struct scrapes *scrapes)
{
    db_free(scrapes->db);
}
