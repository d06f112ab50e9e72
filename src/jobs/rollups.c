#include "jobs/rollups.h"

#include "base/macros.h"
#include "sql/embedded.h"

enum {
    /* A fold costs by the endpoints it touches, so under load fewer and larger ones cost less. */
    REST_FOR_EACH_UNIT_OF_WORK = 30,
    LARGE_FOLD = 1000000,
    SMALL_FOLD = 100000 /* for a server so slow that a large one has run out of time */
};

static struct db_call *call_in_turn(const struct sql_query *query)
{
    struct db_call *call = db_call_new(&sql_rollups_take_turn);

    db_call_add(call, query);
    return call;
}

static void on_folded(struct job *job, struct db_rows row)
{
    bool more = db_next(&row) && db_read_bool(&row);
    usec rest = db_read_int(&row) * REST_FOR_EACH_UNIT_OF_WORK;

    /* It only doubles, so that one slow fold does not leave the counts stale. */
    job->gap = MAX(job->type->gap, MIN(rest, MIN(2 * job->gap, MINUTE)));
    job_finish(job, more);
}

static void on_looked(struct job *job, struct db_rows tally)
{
    if (!db_next(&tally)) {
        job->gap = job->type->gap;
        job_finish(job, false);
        return;
    }

    struct db_call *call = call_in_turn(&sql_rollups_fold);
    db_bind_int(call, "most", job->failing ? SMALL_FOLD : LARGE_FOLD);
    job_ask(job, call, on_folded);
}

/* Planning a fold would be much of what an idle daemon costs, so it looks first. */
void rollups_fold(struct job *job)
{
    job_ask(job, db_call_new(&sql_rollups_any_tally), on_looked);
}

void rollups_coarsen(struct job *job)
{
    job_run(job, call_in_turn(&sql_rollups_coarsen));
}
