#include "jobs/job.h"

#include "base/log.h"

#define SHORTEST_GAP (250 * MILLISECOND)
#define RETRY_GAP (5 * SECOND)

void job_keep_up_with(struct job *job, usec period)
{
    job->gap = CLAMP(period / 10, SHORTEST_GAP, job->type->gap);
}

void job_finish(struct job *job, bool more)
{
    job->failing = false;
    timer_set(&job->next_step, more ? 0 : job->gap);
}

void job_fail(struct job *job, const struct error *err)
{
    if (!job->failing)
        log_write(err->kind == ERROR_UNAVAILABLE ? LOG_LEVEL_DEBUG : LOG_LEVEL_ERROR, "%s: %s",
                  job->type->name, err->detail);
    job->failing = true;
    timer_set(&job->next_step, MIN(job->gap, RETRY_GAP));
}

static void on_result(const struct db_result *result, void *arg)
{
    struct job *job = arg;

    if (db_committed(result))
        job->then(job, db_last_rows(result));
    else
        job_fail(job, &result->error);
}

void job_ask(struct job *job, struct db_call *call, job_answered *then)
{
    job->then = then;
    db_submit(job->db, call, on_result, job);
}

static void finish_by_answer(struct job *job, struct db_rows row)
{
    job_finish(job, db_next(&row) && db_read_bool(&row));
}

void job_run(struct job *job, struct db_call *call)
{
    job_ask(job, call, finish_by_answer);
}
