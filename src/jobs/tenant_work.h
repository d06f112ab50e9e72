/* tenant_work.h: the jobs that drive tenants' replays, purges and follow-ups. The work itself, and
 * the rule by which tenants take turns, are in sql/code/80_turns.sql. */
#pragma once

#include "jobs/job.h"

/* A turn ends only between two events, and a filter may take seconds to read one event. So another
 * tenant's turn starts beside a turn that has run long. A tenant never has two turns at once. */
enum {
    TENANT_WORK_MOST_AT_ONCE = 2
};

/* Takes the turn of the tenant that is first in line, and comes back when the next is due. */
void tenant_work_take_turn(struct background_job *job);
void tenant_work_stop(struct background_job *job);

/* Adds the ends of replayed deliveries to their replays' progress. */
void tenant_work_fold_outcomes(struct background_job *job);
