#include "dispatch/sweep.h"

#include "base/log.h"
#include "dispatch/dispatcher.h"
#include "sql/embedded.h"

enum {
    BATCH_SIZE = 2000
};

/* Looking for expiries reads an endpoint's whole backlog, so it rests this many times as long. */
enum {
    REST_FACTOR = 20
};

#define SHORTEST_GAP (250 * MILLISECOND)
#define LONGEST_GAP MINUTE

/* Each lane that waits for a sweep adds this to the gap, so all together get 50 sweeps a second. */
#define GAP_FOR_EACH (20 * MILLISECOND)

static bool needs_draining(const struct lane *lane)
{
    return lane->endpoint->status == ENDPOINT_DISABLED ||
           lane->endpoint->status == ENDPOINT_DELETED;
}

static bool is_held_back(const struct lane *lane)
{
    const struct health *health = &lane->seat.throttle.health;

    return lane->endpoint->status == ENDPOINT_ACTIVE &&
           (health->probe_gap > 0 || health->hold_until > dispatch_now(lane->dispatcher));
}

static bool needs_sweep(const struct lane *lane)
{
    if (!lane->owned || lane->stale)
        return false;
    /* A claim in flight has the bound, so a lane that is held back may seem to have no work. */
    return needs_draining(lane) ? lane->seat.work_at != NEVER : is_held_back(lane);
}

static void schedule(struct dispatcher *dispatcher)
{
    struct sweeper *sweeper = &dispatcher->sweeper;
    const struct heap_node *first = heap_top(&sweeper->due);

    if (first && !sweeper->lane)
        timer_hasten(&sweeper->next, first->key - clock_monotonic());
}

static void sweep_after(struct lane *lane, usec delay)
{
    heap_set(&lane->dispatcher->sweeper.due, &lane->sweep_at, clock_monotonic() + delay);
    schedule(lane->dispatcher);
}

static usec shortest_gap(const struct sweeper *sweeper)
{
    return SHORTEST_GAP + (usec)sweeper->due.count * GAP_FOR_EACH;
}

void sweep_review(struct lane *lane)
{
    if (!needs_sweep(lane))
        heap_remove(&lane->sweep_at);
    else if (!lane->sweep_at.heap && lane != lane->dispatcher->sweeper.lane)
        sweep_after(lane, needs_draining(lane) ? 0 : shortest_gap(&lane->dispatcher->sweeper));
}

static void finish(struct dispatcher *dispatcher, const struct db_result *result, usec delay)
{
    struct lane *lane = dispatcher->sweeper.lane;

    if (result->status == DB_REJECTED)
        log_warn("endpoint %s: %s", id_format("ep", lane->id).text, result->error.detail);
    dispatcher->sweeper.lane = NULL;
    if (needs_sweep(lane))
        sweep_after(lane, db_committed(result) ? delay : SECOND);
    lane_release(lane);
    schedule(dispatcher);
}

static void on_drained(const struct db_result *result, void *arg)
{
    struct dispatcher *dispatcher = arg;
    struct sweeper *sweeper = &dispatcher->sweeper;
    usec left_at = sweeper->bound;

    if (db_committed(result)) {
        struct db_rows row = db_last_rows(result);

        db_next(&row);
        left_at = db_read_time(&row);
    }
    lane_note_work(sweeper->lane, left_at);
    /* Resting as long as it worked leaves the database time for the other endpoints. */
    finish(dispatcher, result, MAX(clock_monotonic() - sweeper->started_at, 10 * MILLISECOND));
}

static void on_expired(const struct db_result *result, void *arg)
{
    struct dispatcher *dispatcher = arg;
    usec took = clock_monotonic() - dispatcher->sweeper.started_at;
    usec delay = took;

    if (db_committed(result)) {
        struct db_rows row = db_last_rows(result);

        db_next(&row);

        usec next_expiry = db_read_time(&row);
        if (db_read_int(&row) < BATCH_SIZE) {
            /* With nothing waiting, whatever arrives next may have a short window. */
            delay = next_expiry == NEVER ? 2 * SECOND : next_expiry - dispatch_now(dispatcher);
            delay = MAX(MIN(delay, LONGEST_GAP), took * REST_FACTOR);
            delay = MAX(delay, shortest_gap(&dispatcher->sweeper));
        }
    }
    finish(dispatcher, result, delay);
}

static void sweep(struct lane *lane)
{
    struct dispatcher *dispatcher = lane->dispatcher;
    struct sweeper *sweeper = &dispatcher->sweeper;
    bool drain = needs_draining(lane);
    struct db_call *call = db_call_new(drain ? &sql_queue_drain : &sql_queue_expire);

    sweeper->lane = lane_hold(lane);
    sweeper->started_at = clock_monotonic();
    if (drain)
        sweeper->bound = lane_take_bound(lane);
    db_bind_int(call, "endpoint_id", lane->id);
    db_bind_int(call, "most", BATCH_SIZE);
    db_bind_bool(call, "breaker_open", lane->seat.throttle.health.probe_gap > 0);
    db_submit(dispatcher->chores, call, drain ? on_drained : on_expired, dispatcher);
}

static void on_due(void *arg)
{
    struct dispatcher *dispatcher = arg;
    struct sweeper *sweeper = &dispatcher->sweeper;

    for (struct heap_node *first;
         !sweeper->lane && (first = heap_top(&sweeper->due)) && first->key <= clock_monotonic();) {
        struct lane *lane = CONTAINER_OF(first, struct lane, sweep_at);

        heap_remove(first);
        if (needs_sweep(lane))
            sweep(lane);
    }
    schedule(dispatcher);
}

void sweep_init(struct dispatcher *dispatcher)
{
    timer_init(&dispatcher->sweeper.next, dispatcher->loop, on_due, dispatcher);
}

void sweep_free(struct dispatcher *dispatcher)
{
    heap_free(&dispatcher->sweeper.due);
    timer_destroy(&dispatcher->sweeper.next);
}
