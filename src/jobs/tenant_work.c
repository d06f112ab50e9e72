#include "jobs/tenant_work.h"

#include <stdlib.h>

#include "base/list.h"
#include "base/mem.h"
#include "store/worker_pools.h"

/* The job's state is the list of these. */
struct open_turn {
    struct link link;
    struct background_job *job;
    struct step_report report;
};

static void on_turn_taken(const struct store_failure *failure, void *arg)
{
    struct open_turn *turn = arg;
    struct background_job *job = turn->job;

    job->report = turn->report;
    list_remove(&turn->link);
    free(turn);
    job_end_step(failure, job);
    if (!failure && job->report.time != NEVER)
        timer_hasten(&job->next_step, job->report.time);
}

void tenant_work_take_turn(struct background_job *job)
{
    if (!job->state)
        job->state = NEW(struct list);

    struct list *open = job->state;

    if (open->count == TENANT_WORK_MOST_AT_ONCE)
        return;

    struct open_turn *turn = NEW(struct open_turn);

    turn->job = job;
    list_append(open, &turn->link);
    timer_set(&job->next_step, LONG_STEP);
    step_take_turn(job->db, job->config->endpoint_concurrency, &turn->report, on_turn_taken, turn);
}

void tenant_work_stop(struct background_job *job)
{
    free(job->state);
}

void tenant_work_fold_outcomes(struct background_job *job)
{
    step_fold_replay_outcomes(job->db, &job->report, job_end_step, job);
}
