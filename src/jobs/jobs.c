#include "jobs/jobs.h"

#include "base/mem.h"
#include "jobs/alerts.h"
#include "jobs/archive.h"
#include "jobs/job.h"
#include "jobs/outbox.h"
#include "jobs/pull_leases.h"
#include "jobs/reseal.h"
#include "jobs/retention.h"
#include "jobs/rollups.h"
#include "jobs/tenant_work.h"
#include "store/worker_pools.h"

static void open_days(struct background_job *job)
{
    step_open_days(job->db, &job->report, job_end_step, job);
}

static void store_lags(struct background_job *job)
{
    step_store_lags(job->db, &job->report, job_end_step, job);
}

static const struct job_type types[] = {
    {"encryption", reseal_step, 5 * SECOND, reseal_stop, .slow = true},
    {"partitions", open_days, HOUR, .slow = true},
    {"tenants' work", tenant_work_take_turn, 250 * MILLISECOND, tenant_work_stop},
    {"replays' progress", tenant_work_fold_outcomes, SECOND},
    {"pulls' leases", pull_leases_step, 500 * MILLISECOND, pull_leases_stop},
    {"alerts", alerts_raise, 250 * MILLISECOND},
    {"health", alerts_watch, MINUTE},
    {"mail", outbox_send, 500 * MILLISECOND, outbox_stop},
    {"retention", retention_step, 10 * MINUTE, retention_stop},
    {"archive", archive_step, 250 * MILLISECOND, archive_stop},
    {"roll-ups", rollups_fold, SECOND, .slow = true},
    {"lags", store_lags, 15 * SECOND},
    {"old roll-ups", rollups_coarsen, 10 * MINUTE, .slow = true},
};

struct jobs {
    struct db *db, *slow_db;
    struct background_job all[COUNT_OF(types)];
};

static void on_due(void *arg)
{
    struct background_job *job = arg;

    job->type->step(job);
}

struct jobs *jobs_new(struct event_base *loop, const struct config *config,
                      struct attempt_sink reports)
{
    struct jobs *jobs = NEW(struct jobs);

    jobs->db = job_pool_open(loop, config->database_url, TENANT_WORK_MOST_AT_ONCE + 1);
    jobs->slow_db = job_pool_open(loop, config->database_url, 1);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct background_job *job = &jobs->all[i];

        *job = (struct background_job){.type = &types[i],
                                       .config = config,
                                       .loop = loop,
                                       .reports = reports,
                                       .db = types[i].slow ? jobs->slow_db : jobs->db};
        job->gap = job->type->gap;
        timer_init(&job->next_step, loop, on_due, job);
        timer_set(&job->next_step, MIN(job->type->gap, SECOND));
    }
    return jobs;
}

void jobs_wake(struct jobs *jobs)
{
    for (size_t i = 0; jobs && i < COUNT_OF(types); i++) {
        if (timer_is_set(&jobs->all[i].next_step))
            timer_set(&jobs->all[i].next_step, 0);
    }
}

void jobs_free(struct jobs *jobs)
{
    if (!jobs)
        return;
    job_pool_close(jobs->db);
    job_pool_close(jobs->slow_db);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct background_job *job = &jobs->all[i];

        if (job->state)
            job->type->stop(job);
        timer_destroy(&job->next_step);
    }
    free(jobs);
}
