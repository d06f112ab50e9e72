/* options.h: how a pool and each of its connections are set up. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"
#include "db/sql.h"

/* The strings must outlive the pool. */
struct db_options {
    const char *url;
    const char *purpose; /* static; shows in pg_stat_activity and in logs */
    unsigned connections;
    /* Another connection opens only once every call under way has run for this long. */
    usec widen_after;
    /* Beyond this, the newest call of the tenant that has most waiting is DB_UNSENT at once. 0 if
     * the caller limits the calls. */
    unsigned max_waiting;
    usec deadline;                 /* for a call to get a connection, and again for its answer */
    bool fixed_plans;              /* for hot paths: prepared statements that always use an index */
    const struct sql_query *setup; /* for each session to run first; may be NULL */
    bool in_archive;               /* as in struct db_quota */
};
