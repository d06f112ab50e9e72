#include "dispatch/leases.h"

#include "base/log.h"
#include "base/mem.h"
#include "dispatch/dispatcher.h"
#include "sql/embedded.h"

#define CHECK_GAP (100 * MILLISECOND)

/* Each watched claim adds this to the gap, which keeps the checks to a few percent of a core. */
#define GAP_FOR_EACH ((usec)100)

/* Has no padding, so that it can be a key. */
struct claim_key {
    struct delivery_id delivery;
    int64_t token;
};

struct found_claim {
    struct claim_key key;
    usec lease_until;
    bool lookup;
};

struct watch {
    struct map_entry entry;
    struct claim_key key;
    struct lane *lane;
    bool asked; /* in the check under way, and not yet seen in its answer */
};

static struct found_claim read_claim(struct db_rows *row)
{
    struct found_claim found;

    found.key.delivery.event = db_read_uuid(row);
    found.key.delivery.endpoint = db_read_int(row);
    found.key.token = db_read_int(row);
    found.lease_until = db_read_time(row);
    found.lookup = db_read_bool(row);
    return found;
}

static struct watch *find(struct leases *leases, const struct claim_key *key)
{
    return MAP_FIND(&leases->watched, MAP_KEY(*key), struct watch, entry);
}

static void start_watching(struct dispatcher *dispatcher, const struct claim_key *key)
{
    if (find(&dispatcher->leases, key))
        return;

    struct watch *watch = NEW(struct watch);

    watch->key = *key;
    watch->lane = lane_hold(lane_get(dispatcher, key->delivery.endpoint));
    watch->lane->seat.throttle.busy++;
    watch->lane->seat.throttle.inherited++;
    lane_review(watch->lane);
    map_insert(&dispatcher->leases.watched, &watch->entry, MAP_KEY(watch->key));
}

static void stop_watching(struct dispatcher *dispatcher, struct watch *watch)
{
    map_remove(&dispatcher->leases.watched, &watch->entry);
    watch->lane->seat.throttle.inherited--;
    lane_finish(watch->lane, 0, NULL, NULL);
    lane_release(watch->lane);
    free(watch);
}

static void schedule(struct leases *leases)
{
    if (!leases->checking && leases->watched.count > 0)
        timer_hasten(&leases->next_check, CHECK_GAP + (usec)leases->watched.count * GAP_FOR_EACH);
}

void leases_read_census(struct dispatcher *dispatcher, struct db_rows rows, uint64_t shards,
                        uint64_t gained)
{
    usec now = dispatch_now(dispatcher);

    while (db_next(&rows)) {
        struct found_claim found = read_claim(&rows);
        int64_t endpoint = found.key.delivery.endpoint;

        if (shards_have(found.lease_until <= now ? shards : gained, endpoint))
            start_watching(dispatcher, &found.key);
    }
    schedule(&dispatcher->leases);
}

void leases_abandon(struct dispatcher *dispatcher, const struct delivery_id *delivery,
                    int64_t token)
{
    if (shards_have(dispatcher->shards.owned, delivery->endpoint))
        start_watching(dispatcher, &(struct claim_key){*delivery, token});
    schedule(&dispatcher->leases);
}

static void reap(struct dispatcher *dispatcher, const struct found_claim *found)
{
    /* A look-up changes nothing at the receiver that asking again would not. */
    struct result *result = result_new(found->lookup ? RESULT_RELEASED : RESULT_REAPED,
                                       &found->key.delivery, found->key.token);

    if (!found->lookup) {
        const struct exchange lost = {.fault = FAULT_LEASE_EXPIRED, .sends = 1};

        result->outcome = outcome_names[OUTCOME_UNCERTAIN];
        result->error = outcome_error_name(&lost);
        result->detail = mem_strdup("the daemon that held this attempt stopped without a result");
    }
    settle_add(dispatcher, result);
}

static void read_check(struct dispatcher *dispatcher, struct db_rows rows)
{
    struct leases *leases = &dispatcher->leases;
    bool may_reap = clock_monotonic() >= leases->grace_until;
    size_t reaped = 0;

    while (db_next(&rows)) {
        struct found_claim found = read_claim(&rows);
        struct watch *watch = find(leases, &found.key);

        if (!watch)
            continue;
        watch->asked = false;
        if (may_reap && found.lease_until <= dispatch_now(dispatcher)) {
            reap(dispatcher, &found);
            stop_watching(dispatcher, watch);
            reaped++;
        }
    }
    MAP_EACH (watch, &leases->watched, struct watch, entry) {
        if (watch->asked)
            stop_watching(dispatcher, watch);
    }
    if (reaped > 0)
        log_warn("took back %zu claims whose leases had expired", reaped);
}

static void on_checked(const struct db_result *result, void *arg)
{
    struct dispatcher *dispatcher = arg;

    dispatcher->leases.checking = false;
    if (db_committed(result))
        read_check(dispatcher, db_last_rows(result));
    schedule(&dispatcher->leases);
}

static void check(void *arg)
{
    struct dispatcher *dispatcher = arg;
    struct db_call *call = db_call_new(&sql_queue_still_claimed);
    struct db_argument *event_ids = db_bind_array(call, "event_ids", DB_UUID);
    struct db_argument *endpoint_ids = db_bind_array(call, "endpoint_ids", DB_INT64);
    struct db_argument *tokens = db_bind_array(call, "tokens", DB_INT64);

    MAP_EACH (watch, &dispatcher->leases.watched, struct watch, entry) {
        db_add_uuid(event_ids, &watch->key.delivery.event);
        db_add_number(endpoint_ids, watch->key.delivery.endpoint);
        db_add_number(tokens, watch->key.token);
        watch->asked = true;
    }
    dispatcher->leases.checking = true;
    db_submit(dispatcher->large_reads, call, on_checked, dispatcher);
}

void leases_forget(struct dispatcher *dispatcher, uint64_t shards)
{
    MAP_EACH (watch, &dispatcher->leases.watched, struct watch, entry) {
        if (shards_have(shards, watch->key.delivery.endpoint))
            stop_watching(dispatcher, watch);
    }
}

void leases_give_grace(struct dispatcher *dispatcher, usec how_long)
{
    dispatcher->leases.grace_until =
        clock_monotonic() + MIN(how_long, dispatcher->config->lease_margin);
}

void leases_init(struct dispatcher *dispatcher)
{
    timer_init(&dispatcher->leases.next_check, dispatcher->loop, check, dispatcher);
}

void leases_free(struct dispatcher *dispatcher)
{
    leases_forget(dispatcher, UINT64_MAX);
    map_free(&dispatcher->leases.watched);
    timer_destroy(&dispatcher->leases.next_check);
}
