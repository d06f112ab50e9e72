/* job.h: one kind of background work. jobs.c lists them all. */
#pragma once

#include "base/timer.h"
#include "config/config.h"
#include "db/pool.h"

struct job;

/* Gets the rows of the last statement of a call that has committed. They are borrowed. */
typedef void job_answered(struct job *job, struct db_rows rows);

struct job_type {
    const char *name;
    /* Takes one step, which must end in job_finish(), now or later. */
    void (*step)(struct job *job);
    usec gap; /* between steps while there is nothing to do */
    /* Frees `state`, if a step has set it. No callback may follow. */
    void (*stop)(struct job *job);
};

struct job {
    const struct job_type *type;
    const struct config *config;
    struct event_base *loop;
    struct db *db;      /* shared by all jobs */
    job_answered *then; /* for the call under way */
    struct timer next_step;
    usec gap;
    bool failing;
    void *state;
};

/* Shortens the gap, so that the job is not much late for something that takes `period`. */
void job_keep_up_with(struct job *job, usec period);

/* Ends a step. With `more`, the next follows at once. */
void job_finish(struct job *job, bool more);

/* Ends a step that failed, and logs the first of a run of failures. */
void job_fail(struct job *job, const struct error *err);

/* Goes on with `then` once the call has committed. If it does not, the step has failed. */
void job_ask(struct job *job, struct db_call *call, job_answered *then);

/* Ends a step with a call. There is more if its last statement gives a row starting with true. */
void job_run(struct job *job, struct db_call *call);
