#include "dispatch/lane.h"

#include <limits.h>

#include "base/log.h"
#include "base/mem.h"
#include "dispatch/dispatcher.h"
#include "sql/embedded.h"

enum {
    MOST_LOADED = 500
};

#define EVICTION_GAP (30 * SECOND)
#define LOAD_RETRY_GAP (100 * MILLISECOND)

/* Endpoints being read; it holds a reference to each lane. */
struct load {
    struct dispatcher *dispatcher;
    size_t count;
    struct lane *lanes[MOST_LOADED];
};

struct lane *lane_find(struct dispatcher *dispatcher, int64_t endpoint_id)
{
    return MAP_FIND(&dispatcher->lanes.by_id, MAP_KEY(endpoint_id), struct lane, entry);
}

void lane_reload(struct lane *lane)
{
    struct lanes *lanes = &lane->dispatcher->lanes;

    lane->stale = true;
    if (lane->owned && !lane->to_load.list) {
        list_append(&lanes->to_load, &lane->to_load);
        if (!timer_is_set(&lanes->load))
            timer_set(&lanes->load, 0);
    }
    lane_review(lane);
}

struct lane *lane_get(struct dispatcher *dispatcher, int64_t endpoint_id)
{
    struct lane *lane = lane_find(dispatcher, endpoint_id);

    if (lane)
        return lane;
    lane = NEW(struct lane);
    *lane =
        (struct lane){.id = endpoint_id, .dispatcher = dispatcher, .references = 1, .owned = true};
    lane->seat.work_at = NEVER;
    throttle_init(&lane->seat.throttle, dispatcher->shards.owned_since[shard_of(endpoint_id)]);
    map_insert(&dispatcher->lanes.by_id, &lane->entry, MAP_KEY(lane->id));
    lane_reload(lane);
    return lane;
}

struct lane *lane_hold(struct lane *lane)
{
    lane->references++;
    return lane;
}

void lane_release(struct lane *lane)
{
    if (--lane->references > 0)
        return;
    scheduler_leave(&lane->dispatcher->scheduler, &lane->seat);
    endpoint_release(lane->endpoint);
    health_news_clear(&lane->news);
    free(lane);
}

void lane_review(struct lane *lane)
{
    struct dispatcher *dispatcher = lane->dispatcher;

    lane->seat.enabled = lane->owned && !lane->stale && lane->endpoint->usable &&
                         !lane->makes_way && shards_have(dispatcher->shards.counted, lane->id);
    scheduler_review(&dispatcher->scheduler, &lane->seat, dispatch_now(dispatcher));
    sweep_review(lane);
}

void lane_note_work(struct lane *lane, usec due_at)
{
    lane->recently_used = true;
    if (due_at < lane->seat.work_at) {
        lane->seat.work_at = due_at;
        lane_review(lane);
    }
}

usec lane_take_bound(struct lane *lane)
{
    usec bound = lane->seat.work_at;

    lane->seat.work_at = NEVER;
    lane_review(lane);
    return bound;
}

void lane_note_version(struct lane *lane, int64_t version)
{
    lane->newest_version = MAX(lane->newest_version, version);
    if (lane->endpoint && lane->endpoint->version < version)
        lane_reload(lane);
}

void lane_finish(struct lane *lane, unsigned cost, const struct feedback *feedback,
                 const char *error)
{
    struct dispatcher *dispatcher = lane->dispatcher;
    const struct health before = lane->seat.throttle.health;
    bool changed = scheduler_finish(&dispatcher->scheduler, &lane->seat, cost, feedback,
                                    dispatch_now(dispatcher));

    lane->recently_used = true;
    if (changed)
        lane_health_changed(lane, &before, error);
    session_reschedule(dispatcher);
}

void lanes_read_work(struct dispatcher *dispatcher, struct db_rows rows, uint64_t shards)
{
    while (db_next(&rows)) {
        int64_t id = db_read_int(&rows);
        usec due_at = db_read_time(&rows);

        if (due_at == NEVER || !shards_have(shards, id))
            continue;

        struct lane *lane = lane_get(dispatcher, id);
        int64_t demand = lane->seat.demand + db_read_int(&rows);
        lane->seat.demand = (unsigned)MIN(demand, INT_MAX);
        lane_note_work(lane, due_at);
    }
}

void lanes_review_all(struct dispatcher *dispatcher)
{
    MAP_EACH (lane, &dispatcher->lanes.by_id, struct lane, entry)
        lane_review(lane);
}

void lanes_reload_all(struct dispatcher *dispatcher)
{
    MAP_EACH (lane, &dispatcher->lanes.by_id, struct lane, entry)
        lane_reload(lane);
}

static void detach(struct lane *lane)
{
    map_remove(&lane->dispatcher->lanes.by_id, &lane->entry);
    list_remove(&lane->to_load);
    lane->owned = false;
    lane_review(lane);
    lane_release(lane);
}

void lanes_detach(struct dispatcher *dispatcher, uint64_t shards)
{
    MAP_EACH (lane, &dispatcher->lanes.by_id, struct lane, entry) {
        if (shards_have(shards, lane->id))
            detach(lane);
    }
}

static void evict_idle(void *arg)
{
    struct dispatcher *dispatcher = arg;
    usec now = dispatch_now(dispatcher);

    MAP_EACH (lane, &dispatcher->lanes.by_id, struct lane, entry) {
        if (!lane->recently_used && lane->references == 1 && lane->seat.work_at == NEVER &&
            throttle_is_rested(&lane->seat.throttle, now))
            detach(lane);
        else
            lane->recently_used = false;
    }
    timer_set(&dispatcher->lanes.evict, EVICTION_GAP);
}

/* Takes the reference to `endpoint`. */
static void install(struct lane *lane, struct endpoint *endpoint,
                    const struct stored_health *stored)
{
    const struct config *config = lane->dispatcher->config;
    struct throttle *throttle = &lane->seat.throttle;

    if (!lane->endpoint)
        scheduler_join(&lane->dispatcher->scheduler, &lane->seat, endpoint->tenant);
    /* Otherwise the owner knows best, but for a hold that an earlier owner has just reported. */
    if (!lane->endpoint || stored->epoch != lane->health_epoch)
        throttle_adopt(throttle, &stored->health);
    throttle->health.hold_until = MAX(throttle->health.hold_until, stored->health.hold_until);
    throttle->limits = (struct throttle_limits){
        .concurrency =
            endpoint->max_concurrency ? endpoint->max_concurrency : config->endpoint_concurrency,
        .rate = endpoint->rate_limit,
        .breaker_threshold = config->breaker_threshold,
    };
    endpoint_release(lane->endpoint);
    lane->endpoint = endpoint;
    lane->health_epoch = stored->epoch;
    lane->loading = false;
    lane->stale = lane->to_load.list != NULL;
    heap_remove(&lane->sweep_at); /* its windows may have changed */
    lane_note_version(lane, lane->newest_version);
    lane_review(lane);
}

static void install_all(struct dispatcher *dispatcher, struct db_rows rows)
{
    while (db_next(&rows)) {
        struct endpoint *endpoint = endpoint_read(&rows, &dispatcher->config->encryption_key);
        const struct stored_health stored = health_read(&rows);
        struct lane *lane = lane_find(dispatcher, endpoint->id);

        /* A lane made since the read began must wait for a read of its own. */
        if (lane && lane->loading)
            install(lane, endpoint, &stored);
        else
            endpoint_release(endpoint);
    }
}

/* Until the next census finds its work again. Takes the read's reference, which is not the last. */
static void give_up_on(struct lane *lane)
{
    assert(lane->references > 1);
    lane->references--;
    log_warn("endpoint %s has deliveries, but is missing from the database",
             id_format("ep", lane->id).text);
    detach(lane);
}

static void on_loaded(const struct db_result *result, void *arg)
{
    struct load *load = arg;
    struct dispatcher *dispatcher = load->dispatcher;

    dispatcher->lanes.loading = false;
    timer_set(&dispatcher->lanes.load, db_committed(result) ? 0 : LOAD_RETRY_GAP);
    if (db_committed(result))
        install_all(dispatcher, db_last_rows(result));
    for (size_t i = 0; i < load->count; i++) {
        struct lane *lane = load->lanes[i];

        if (!db_committed(result))
            lane_reload(lane);

        bool missing = db_committed(result) && lane->loading && lane->owned;
        lane->loading = false;
        if (missing)
            give_up_on(lane);
        else
            lane_release(lane);
    }
    free(load);
    session_reschedule(dispatcher);
}

static void load_stale(void *arg)
{
    struct dispatcher *dispatcher = arg;
    struct lanes *lanes = &dispatcher->lanes;

    if (lanes->loading || lanes->to_load.count == 0)
        return;

    struct load *load = NEW(struct load);
    struct db_call *call = db_call_new(&sql_endpoints_load);
    struct db_argument *ids = db_bind_array(call, "endpoint_ids", DB_INT64);
    load->dispatcher = dispatcher;
    while (load->count < MOST_LOADED && lanes->to_load.count > 0) {
        struct lane *lane = LIST_TAKE(&lanes->to_load, struct lane, to_load);

        lane->loading = true;
        load->lanes[load->count++] = lane_hold(lane);
        db_add_number(ids, lane->id);
    }
    lanes->loading = true;
    db_submit(dispatcher->reads, call, on_loaded, load);
}

void lanes_init(struct dispatcher *dispatcher)
{
    timer_init(&dispatcher->lanes.load, dispatcher->loop, load_stale, dispatcher);
    timer_init(&dispatcher->lanes.evict, dispatcher->loop, evict_idle, dispatcher);
    timer_set(&dispatcher->lanes.evict, EVICTION_GAP);
}

void lanes_free(struct dispatcher *dispatcher)
{
    lanes_detach(dispatcher, UINT64_MAX);
    lanes_pass_on_unsaved(dispatcher);
    map_free(&dispatcher->lanes.by_id);
    timer_destroy(&dispatcher->lanes.load);
    timer_destroy(&dispatcher->lanes.evict);
}
