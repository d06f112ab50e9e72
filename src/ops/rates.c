#include "ops/rates.h"

#include "base/list.h"
#include "base/map.h"
#include "base/mem.h"
#include "base/parsed.h"
#include "base/timer.h"
#include "policy/bucket.h"
#include "sql/embedded.h"

#define READ_GAP SECOND

/* A tenant that has limits, or whose portal links were used lately. */
struct tenant {
    struct map_entry entry;
    char *name;
    struct bucket bucket;

    /* For publishing only. */
    int64_t version;
    double rate;      /* 0 for none */
    struct link link; /* while a request is being counted */
    size_t event_count, first_event;
};

struct rates {
    struct db *db;
    const struct config *config;
    struct map publishers, portals;
    struct timer next_read;
    char *cursor; /* the snapshot of the last read; NULL to read all */
};

static struct tenant *tenant_in(struct map *map, const char *name)
{
    struct tenant *tenant = MAP_FIND(map, span_of(name), struct tenant, entry);

    if (!tenant) {
        tenant = NEW(struct tenant);
        tenant->name = mem_strdup(name);
        map_insert(map, &tenant->entry, span_of(tenant->name));
    }
    return tenant;
}

static void drop(struct map *map, struct tenant *tenant)
{
    map_remove(map, &tenant->entry);
    free(tenant->name);
    free(tenant);
}

static void set_rate(struct tenant *tenant, int64_t version, double rate)
{
    /* What was taken under another rate is not held against the tenant. */
    if (rate != tenant->rate)
        tenant->bucket = (struct bucket){0};
    tenant->version = version;
    tenant->rate = rate;
}

void rates_set(struct rates *rates, const char *tenant, int64_t version, double publish_rate)
{
    struct tenant *known = tenant_in(&rates->publishers, tenant);

    if (version >= known->version)
        set_rate(known, version, publish_rate);
}

static void on_read(const struct db_result *result, void *arg)
{
    struct rates *rates = arg;
    bool read_all = !rates->cursor;

    timer_set(&rates->next_read, READ_GAP);
    /* After a failure another server may answer, to which the cursor and the versions mean nothing.
     * So the next read takes every row as it is. */
    free(rates->cursor);
    rates->cursor = NULL;
    if (!db_committed(result))
        return;
    for (struct db_rows row = db_rows_of(result, 0); db_next(&row);)
        rates->cursor = mem_strdup(db_read_text(&row));
    for (struct db_rows row = db_last_rows(result); db_next(&row);) {
        struct tenant *tenant = tenant_in(&rates->publishers, db_read_text(&row));
        int64_t version = db_read_int(&row);

        if (read_all || version >= tenant->version)
            set_rate(tenant, version, db_read_real(&row));
    }
}

static void drop_rested_portals(struct rates *rates)
{
    usec now = clock_monotonic();

    MAP_EACH (tenant, &rates->portals, struct tenant, entry) {
        if (bucket_is_full(&tenant->bucket, rates->config->portal_request_rate, now))
            drop(&rates->portals, tenant);
    }
}

static void read_changes(void *arg)
{
    struct rates *rates = arg;
    struct db_call *call = db_call_new(&sql_limits_publish_rates);

    drop_rested_portals(rates);
    db_bind_text(call, "cursor", rates->cursor);
    db_submit(rates->db, call, on_read, rates);
}

/* Lists the tenants among `events` that have a rate, each with its count. The caller empties it. */
static void count_by_tenant(struct list *tenants, struct rates *rates, const json_t *events)
{
    for (size_t i = 0; rates->publishers.count > 0 && i < json_array_size(events); i++) {
        const char *name = parsed_text(json_array_get(events, i), "tenant");
        struct tenant *tenant = MAP_FIND(&rates->publishers, span_of(name), struct tenant, entry);

        if (!tenant || tenant->rate == 0)
            continue;
        if (tenant->link.list != tenants) {
            list_append(tenants, &tenant->link);
            tenant->event_count = 0;
            tenant->first_event = i;
        }
        tenant->event_count++;
    }
}

/* Takes each listed tenant's count `times` over, and empties the list. */
static void take_counts(struct list *tenants, int times, usec now)
{
    for (struct tenant *tenant; (tenant = LIST_TAKE(tenants, struct tenant, link));)
        bucket_take(&tenant->bucket, tenant->rate, times * (double)tenant->event_count, now);
}

static long whole_seconds(usec wait)
{
    return (wait + SECOND - 1) / SECOND;
}

bool rates_take_events(struct rates *rates, const json_t *events, struct error *err)
{
    struct list tenants = {0};
    usec longest = 0;

    count_by_tenant(&tenants, rates, events);
    if (tenants.count == 0)
        return true;

    usec now = clock_monotonic();
    LIST_EACH (tenant, &tenants, struct tenant, link) {
        usec wait = bucket_wait(&tenant->bucket, tenant->rate, tenant->event_count, now);

        if (wait > longest) {
            longest = wait;
            error_set(err, ERROR_RATE_LIMITED, "the publish_rate of \"%s\" is %g events a second",
                      tenant->name, tenant->rate);
            err->index = (long)tenant->first_event;
            err->retry_after = whole_seconds(wait);
        }
    }
    take_counts(&tenants, longest == 0 ? 1 : 0, now);
    return longest == 0;
}

void rates_return_events(struct rates *rates, const json_t *events)
{
    struct list tenants = {0};

    count_by_tenant(&tenants, rates, events);
    take_counts(&tenants, -1, clock_monotonic());
}

bool rates_take_portal_request(struct rates *rates, const char *tenant, struct error *err)
{
    struct bucket *bucket = &tenant_in(&rates->portals, tenant)->bucket;
    unsigned rate = rates->config->portal_request_rate;
    usec now = clock_monotonic();
    usec wait = bucket_wait(bucket, rate, 1, now);

    if (wait == 0) {
        bucket_take(bucket, rate, 1, now);
        return true;
    }
    error_set(err, ERROR_RATE_LIMITED, "a tenant's portal links may make %u requests a second",
              rate);
    err->retry_after = whole_seconds(wait);
    return false;
}

struct rates *rates_new(struct event_base *loop, struct db *db, const struct config *config)
{
    struct rates *rates = NEW(struct rates);

    rates->db = db;
    rates->config = config;
    timer_init(&rates->next_read, loop, read_changes, rates);
    return rates;
}

void rates_start(struct rates *rates)
{
    read_changes(rates);
}

static void drop_all(struct map *map)
{
    MAP_EACH (tenant, map, struct tenant, entry)
        drop(map, tenant);
    map_free(map);
}

void rates_free(struct rates *rates)
{
    drop_all(&rates->publishers);
    drop_all(&rates->portals);
    timer_destroy(&rates->next_read);
    free(rates->cursor);
    free(rates);
}
