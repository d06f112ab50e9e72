#include "dispatch/census.h"

#include "base/log.h"
#include "dispatch/dispatcher.h"
#include "sql/embedded.h"

#define USUAL_GAP MINUTE
#define RETRY_GAP (250 * MILLISECOND)

/* However slow it is, it takes no more than this fraction of the time. */
enum {
    REST_FACTOR = 100
};

static void on_counted(const struct db_result *result, void *arg)
{
    struct dispatcher *dispatcher = arg;
    struct census *census = &dispatcher->census;
    usec took = clock_monotonic() - census->started_at;
    uint64_t gained = census->shards & ~dispatcher->shards.counted;

    census->running = false;
    if (!db_committed(result)) {
        if (result->status == DB_REJECTED)
            log_warn("the queue could not be scanned: %s", result->error.detail);
        timer_set(&census->next, RETRY_GAP);
        return;
    }
    lanes_read_work(dispatcher, db_rows_of(result, 1), census->shards);
    leases_read_census(dispatcher, db_rows_of(result, 0), census->shards, gained);
    dispatcher->shards.counted |= gained;
    if (gained)
        lanes_review_all(dispatcher);
    drills_look_soon(dispatcher);
    timer_set(&census->next, census->again ? 0 : MAX(USUAL_GAP, took * REST_FACTOR));
    session_reschedule(dispatcher);
}

static void take(void *arg)
{
    struct dispatcher *dispatcher = arg;
    struct census *census = &dispatcher->census;

    census->shards = dispatcher->shards.owned;
    census->again = false;
    if (!census->shards)
        return;

    struct db_call *call = db_call_new(&sql_queue_census);
    db_bind_int(call, "shards", (int64_t)census->shards);
    census->running = true;
    census->started_at = clock_monotonic();
    db_submit(dispatcher->chores, call, on_counted, dispatcher);
}

void census_take_soon(struct dispatcher *dispatcher)
{
    if (dispatcher->census.running)
        dispatcher->census.again = true;
    else
        timer_set(&dispatcher->census.next, 0);
}

void census_forget(struct dispatcher *dispatcher, uint64_t shards)
{
    dispatcher->census.shards &= ~shards;
}

void census_init(struct dispatcher *dispatcher)
{
    timer_init(&dispatcher->census.next, dispatcher->loop, take, dispatcher);
}

void census_free(struct dispatcher *dispatcher)
{
    timer_destroy(&dispatcher->census.next);
}
