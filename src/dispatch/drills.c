#include "dispatch/drills.h"

#include "base/log.h"
#include "dispatch/dispatcher.h"
#include "dispatch/volley.h"
#include "sql/embedded.h"

#define LOOK_GAP (500 * MILLISECOND)

static void read_drill(struct dispatcher *dispatcher, struct db_rows *row)
{
    int64_t endpoint_id = db_read_int(row);
    int64_t version = db_read_int(row);
    struct volley_plan plan;

    plan.drill_id = db_read_int(row);
    plan.payload_size = (size_t)db_read_int(row);
    plan.count = (unsigned)db_read_int(row);
    if (plan.count == 0 || !shards_have(dispatcher->shards.counted, endpoint_id))
        return;

    struct lane *lane = lane_get(dispatcher, endpoint_id);
    lane_note_version(lane, version);
    if (!lane->volley)
        volley_start(lane, &plan);
}

static void on_looked(const struct db_result *result, void *arg)
{
    struct dispatcher *dispatcher = arg;
    struct drills *drills = &dispatcher->drills;
    bool keep_looking = !db_committed(result);

    if (result->status == DB_REJECTED)
        log_warn("drills could not be read: %s", result->error.detail);
    if (db_committed(result)) {
        for (struct db_rows rows = db_last_rows(result); db_next(&rows); keep_looking = true)
            read_drill(dispatcher, &rows);
    }
    drills->looking = false;
    if (drills->again || keep_looking)
        timer_set(&drills->next_look, drills->again ? 0 : LOOK_GAP);
}

static void look(void *arg)
{
    struct dispatcher *dispatcher = arg;

    dispatcher->drills.again = false;
    if (!dispatcher->shards.counted)
        return;

    struct db_call *call = db_call_new(&sql_drills_look);
    db_bind_int(call, "shards", (int64_t)dispatcher->shards.counted);
    dispatcher->drills.looking = true;
    db_submit(dispatcher->large_reads, call, on_looked, dispatcher);
}

void drills_look_soon(struct dispatcher *dispatcher)
{
    if (dispatcher->drills.looking)
        dispatcher->drills.again = true;
    else
        timer_hasten(&dispatcher->drills.next_look, 0);
}

void drills_init(struct dispatcher *dispatcher)
{
    timer_init(&dispatcher->drills.next_look, dispatcher->loop, look, dispatcher);
}

void drills_free(struct dispatcher *dispatcher)
{
    volleys_abandon(dispatcher);
    timer_destroy(&dispatcher->drills.next_look);
}
