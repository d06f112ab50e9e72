#include "jobs/jobs.h"

#include "base/log.h"
#include "base/mem.h"
#include "jobs/alerts.h"
#include "jobs/job.h"
#include "jobs/outbox.h"
#include "jobs/replays.h"
#include "jobs/reseal.h"
#include "jobs/retention.h"
#include "jobs/rollups.h"
#include "sql/embedded.h"

#define SHORTEST_GAP (250 * MILLISECOND)
#define RETRY_GAP (5 * SECOND)

static void open_days(struct job *job)
{
    job_run(job, db_call_new(&sql_days_open_ahead));
}

static const struct job_type types[] = {
    {"encryption", reseal_step, 5 * SECOND},
    {"partitions", open_days, HOUR},
    {"replays", replays_step, 500 * MILLISECOND},
    {"auto_replay", replays_start_automatic, SECOND},
    {"alerts", alerts_raise, 250 * MILLISECOND},
    {"health", alerts_watch, MINUTE},
    {"mail", outbox_send, 500 * MILLISECOND, outbox_stop},
    {"retention", retention_step, 10 * MINUTE, retention_stop},
    {"roll-ups", rollups_fold, SECOND},
    {"old roll-ups", rollups_coarsen, 10 * MINUTE},
};

struct jobs {
    struct db *db;
    struct job all[COUNT_OF(types)];
};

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
    if (!db_committed(result)) {
        job_fail(arg, &result->error);
        return;
    }

    struct db_rows row = db_last_rows(result);
    job_finish(arg, db_next(&row) && db_read_bool(&row));
}

void job_run(struct job *job, struct db_call *call)
{
    db_submit(job->db, call, on_result, job);
}

static void on_due(void *arg)
{
    struct job *job = arg;

    job->type->step(job);
}

struct jobs *jobs_new(struct event_base *loop, const struct config *config)
{
    struct jobs *jobs = NEW(struct jobs);

    jobs->db = db_new(loop, &(struct db_options){.url = config->database_url,
                                                 .purpose = "jobs",
                                                 .connections = 2,
                                                 .deadline = MINUTE});
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct job *job = &jobs->all[i];

        *job = (struct job){.type = &types[i], .config = config, .loop = loop, .db = jobs->db};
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
    db_free(jobs->db);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct job *job = &jobs->all[i];

        if (job->state)
            job->type->stop(job);
        timer_destroy(&job->next_step);
    }
    free(jobs);
}
