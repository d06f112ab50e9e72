/* scheduler.h: decides which endpoints may start how many requests, and when. No I/O.
 *
 * A round grants each endpoint what it could start now. The caller claims up to that, starts what
 * it got, and ends the round. An endpoint that is paused, full or held back costs nothing
 * meanwhile. */
#pragma once

#include "base/list.h"
#include "policy/fair.h"
#include "policy/throttle.h"

/* A connection that takes this effort is dear: it may hold up the loop for 10 ms. Rounds can follow
 * each other without a pause, so one tenant's dear connections are also kept this far apart in
 * time. */
#define SCHEDULER_DEAR_EFFORT 100
#define SCHEDULER_DEAR_GAP (25 * MILLISECOND)

/* One endpoint. After writing to any of the first six, call scheduler_review(). */
struct scheduler_entry {
    bool enabled;
    usec work_at;     /* no later than its earliest unclaimed work; NEVER for none */
    usec rests_until; /* it gets nothing before this */
    unsigned demand;  /* about how many requests are due; a round grants little more */
    unsigned cost;    /* slots that its next request is expected to take; 0 means 1 */
    struct throttle throttle;

    unsigned granted;    /* requests, in this round */
    unsigned grant_cost; /* slots set aside for each */
    unsigned holding;    /* slots, for requests in flight on this daemon */
    bool paced;          /* it needs a dear connection, and waits until one may be opened */
    struct link in_round;
    struct link in_unconnected;
    struct link arrival; /* in `arrivals` */
    usec arrived_at;
    struct fair_member member;
    struct heap_node alarm;
};

/* Zeroed but for `fair.capacity` and `reserve`. */
struct scheduler {
    struct fair fair;
    /* Reserves an open connection for one more request and gives 0; else the effort of opening one.
     * Endpoints may share connections, so the caller keeps the count. */
    unsigned (*reserve)(struct scheduler_entry *entry);
    struct heap alarms;
    struct list round;    /* of entries with a grant */
    struct list deferred; /* of entries that would need a connection, and get none in this round */
    struct list unconnected; /* of entries that were deferred, and wait in line for a connection */

    /* For the reserve. See next_arrival() in scheduler.c. */
    struct list arrivals;                   /* of entries that want a first slot, oldest first */
    const struct scheduler_entry *on_trial; /* was the last to be let in, and has not answered */
    usec trial_at, previous_trial_at;
};

struct round_limits {
    unsigned requests;
    unsigned effort; /* for opening connections */
    /* Further effort, for endpoints that have answered just now. Tenants that hold the fewest slots
     * go first, so a crowd of those would otherwise keep a busy endpoint from adding a connection.
     */
    unsigned spare_effort;
};

/* After every entry has left. */
void scheduler_free(struct scheduler *scheduler);

/* Until it joins, an entry may be written to and reviewed, but gets nothing. */
void scheduler_join(struct scheduler *scheduler, struct scheduler_entry *entry, const char *tenant);
void scheduler_leave(struct scheduler *scheduler, struct scheduler_entry *entry);

void scheduler_review(struct scheduler *scheduler, struct scheduler_entry *entry, usec now);

/* The clock that gives `now` has stepped. Every entry is then to be reviewed. */
void scheduler_follow_clock(struct scheduler *scheduler, usec step);

/* Fills `round`. True if work was left out because the effort ran out. */
bool scheduler_plan(struct scheduler *scheduler, struct round_limits limits, usec now);
void scheduler_end_round(struct scheduler *scheduler, usec now);

void scheduler_start(struct scheduler *scheduler, struct scheduler_entry *entry, unsigned cost,
                     usec now);

/* As throttle_finish(). */
bool scheduler_finish(struct scheduler *scheduler, struct scheduler_entry *entry, unsigned cost,
                      const struct feedback *feedback, usec now);

/* When planning would next grant something: `now`, later, or NEVER until something changes. */
usec scheduler_next_work(struct scheduler *scheduler, usec now);
