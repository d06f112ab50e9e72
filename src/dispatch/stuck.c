#include "dispatch/stuck.h"

#include "base/log.h"
#include "dispatch/dispatcher.h"
#include "sql/embedded.h"

#define LOOK_GAP SECOND

static void on_looked(const struct db_result *result, void *arg)
{
    struct stuck_watch *watch = arg;

    if (db_committed(result)) {
        for (struct db_rows rows = db_last_rows(result); db_next(&rows);)
            log_warn("ended database session %s, whose daemon had stopped in the middle of a call",
                     db_read_text(&rows));
    } else if (result->error.kind != ERROR_UNAVAILABLE && !watch->warned) {
        log_warn("the sessions of frozen daemons cannot be ended: %s", result->error.detail);
        watch->warned = true;
    }
    timer_set(&watch->next_look, LOOK_GAP);
}

static void look(void *arg)
{
    struct dispatcher *dispatcher = arg;

    if (dispatcher->session.state != SESSION_JOINED) {
        timer_set(&dispatcher->stuck.next_look, LOOK_GAP);
        return;
    }

    struct db_call *call = db_call_new(&sql_shards_end_stuck);
    db_bind_duration(call, "patience", session_patience(dispatcher));
    db_submit(dispatcher->large_reads, call, on_looked, &dispatcher->stuck);
}

void stuck_init(struct dispatcher *dispatcher)
{
    timer_init(&dispatcher->stuck.next_look, dispatcher->loop, look, dispatcher);
    timer_set(&dispatcher->stuck.next_look, LOOK_GAP);
}

void stuck_free(struct dispatcher *dispatcher)
{
    timer_destroy(&dispatcher->stuck.next_look);
}
