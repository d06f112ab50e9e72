#include "jobs/replays.h"

#include "sql/embedded.h"

static void on_stepped(struct job *job, struct db_rows row)
{
    struct span wait = db_next(&row) ? db_read_bytes(&row) : span_of(NULL);

    job_finish(job, false);
    if (wait.data)
        timer_hasten(&job->next_step, db_decode_duration(wait));
}

void replays_step(struct job *job)
{
    struct db_call *call = db_call_new(&sql_replays_step);

    db_bind_int(call, "concurrency", job->config->endpoint_concurrency);
    job_ask(job, call, on_stepped);
}

void replays_start_automatic(struct job *job)
{
    job_run(job, db_call_new(&sql_replays_start_automatic));
}
