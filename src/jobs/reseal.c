#include "jobs/reseal.h"

#include "store/encryption.h"

static void on_found(struct job *job, struct db_rows stale)
{
    struct error err;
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
        job_ask(job, encryption_find_stale(vault), on_found);
    else
        job_finish(job, false);
}
