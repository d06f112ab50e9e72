#include "jobs/replays.h"

#include "sql/embedded.h"

static void on_stepped(const struct db_result *result, void *arg)
{
    struct job *job = arg;

    if (!db_committed(result)) {
        job_fail(job, &result->error);
        return;
    }

    struct db_rows row = db_last_rows(result);
    struct span wait = db_next(&row) ? db_read_bytes(&row) : span_of(NULL);
    job_finish(job, false);
    if (wait.data)
        timer_hasten(&job->next_step, db_decode_duration(wait));
}

void replays_step(struct job *job)
{
    struct db_call *call = db_call_new(&sql_replays_step);

    db_bind_int(call, "concurrency", job->config->endpoint_concurrency);
    db_submit(job->db, call, on_stepped, job);
}

void replays_start_automatic(struct job *job)
{
    job_run(job, db_call_new(&sql_replays_start_automatic));
}
