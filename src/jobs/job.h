/* job.h: one kind of background work, which runs in steps on the loop. jobs.c lists them all and
 * starts each step; the functions here end a step and set the time of the next. */
#pragma once

#include "base/timer.h"
#include "config/config.h"
#include "policy/attempt_report.h"
#include "store/steps.h"

struct background_job;

struct job_type {
    const char *name;
    /* Takes one step, which must end in job_finish(), now or later. */
    void (*step)(struct background_job *job);
    usec gap; /* between steps while there is nothing to do */
    /* Frees `state`, if a step has set it. No callback may follow. */
    void (*stop)(struct background_job *job);
    /* A step may take seconds, or wait as long for a lock. Such jobs share one connection, and the
     * others share a pool, so that no tenant's work waits behind a slow step. */
    bool slow;
};

struct background_job {
    const struct job_type *type;
    const struct config *config;
    struct event_base *loop;
    struct attempt_sink reports;
    struct db *db;             /* shared with other jobs */
    struct step_report report; /* of the step under way */
    struct timer next_step;
    usec gap;
    bool failing;
    void *state;
};

/* Shortens the gap, so that the job is not much late for something that takes `period`. */
void job_keep_up_with(struct background_job *job, usec period);

/* Ends a step. With `more`, the next follows at once. */
void job_finish(struct background_job *job, bool more);

/* Ends a step that is part of a longer pass, whose success is not known yet. */
void job_continue(struct background_job *job);

/* Ends a step that failed, and logs the first of a run of failures. */
void job_fail(struct background_job *job, const struct error *err);

/* A store_done for a job, which ends its step by `report` and logs the report's trouble. */
void job_end_step(const struct store_failure *failure, void *arg);
