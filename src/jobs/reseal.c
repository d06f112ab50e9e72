#include "jobs/reseal.h"

#include "store/encryption.h"

static void on_found(const struct db_result *result, void *arg)
{
    struct job *job = arg;
    struct error err;

    if (!db_committed(result)) {
        job_fail(job, &result->error);
        return;
    }

    struct db_rows stale = db_last_rows(result);
    struct db_call *call = encryption_replace(&job->config->encryption_key, stale, &err);
    if (call)
        job_run(job, call);
    else if (db_row_count(&stale) > 0)
        job_fail(job, &err);
    else
        job_finish(job, false);
}

void reseal_step(struct job *job)
{
    const struct vault *vault = &job->config->encryption_key;

    if (vault->count > 0)
        db_submit(job->db, encryption_find_stale(vault), on_found, job);
    else
        job_finish(job, false);
}
