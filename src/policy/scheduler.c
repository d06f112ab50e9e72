#include "policy/scheduler.h"

/* An endpoint that has been silent for longer may be hanging. */
#define RECENTLY (2 * SECOND)

/* How long an entry that was let into the reserve has to answer before the next is let in. */
#define TRIAL (100 * MILLISECOND)

/* A round checks at most this many of the entries that wait for a connection, to see whether one
 * has come free. Checking all of a large crowd would fill the loop. */
enum {
    CHECKS_IN_A_ROUND = 250
};

void scheduler_free(struct scheduler *scheduler)
{
    fair_free(&scheduler->fair);
    heap_free(&scheduler->alarms);
}

void scheduler_join(struct scheduler *scheduler, struct scheduler_entry *entry, const char *tenant)
{
    fair_join(&scheduler->fair, &entry->member, tenant);
}

void scheduler_leave(struct scheduler *scheduler, struct scheduler_entry *entry)
{
    list_remove(&entry->in_round);
    list_remove(&entry->in_unconnected);
    list_remove(&entry->arrival);
    if (scheduler->on_trial == entry)
        scheduler->on_trial = NULL;
    heap_remove(&entry->alarm);
    fair_leave(&scheduler->fair, &entry->member);
}

static enum standing standing_of(const struct throttle *throttle, usec now)
{
    if (throttle->health.distress > 0)
        return STANDING_FAILING;
    if (throttle->answered_at > 0 && now - throttle->answered_at < RECENTLY)
        return STANDING_ANSWERING;
    if (throttle->answered_at > 0 || throttle->health.last_success_at > 0)
        return STANDING_QUIET;
    return STANDING_UNTRIED;
}

static void file(struct scheduler *scheduler, struct scheduler_entry *entry, bool wants, usec now)
{
    enum standing standing = standing_of(&entry->throttle, now);
    unsigned held = entry->holding + entry->granted * entry->grant_cost;
    bool wanted = entry->member.turn.heap != NULL;
    enum want want = entry->in_unconnected.list ? WANT_CONNECTION : WANT_SLOT;

    fair_set(&scheduler->fair, &entry->member, standing, held, wants ? want : WANT_NOTHING);
    if (!wants)
        list_remove(&entry->in_unconnected);
    if (!wants || held > 0 || standing == STANDING_FAILING) {
        list_remove(&entry->arrival);
    } else if (!wanted) {
        entry->arrived_at = now;
        list_move(&scheduler->arrivals, &entry->arrival);
    }
}

/* A time that is still to come was noted before the clock stepped back. */
static usec next_dear_at(const struct scheduler_entry *entry, usec now)
{
    usec last = fair_last_dear_turn(&entry->member);

    return last <= now ? last + SCHEDULER_DEAR_GAP : now;
}

void scheduler_review(struct scheduler *scheduler, struct scheduler_entry *entry, usec now)
{
    if (!entry->member.tenant)
        return;

    bool idle = !entry->enabled || entry->in_round.list;
    usec rests_until = MAX(entry->rests_until, entry->paced ? next_dear_at(entry, now) : 0);
    usec ready_at =
        idle ? NEVER : MAX(MAX(entry->work_at, rests_until), throttle_ready_at(&entry->throttle));
    file(scheduler, entry, ready_at <= now, now);
    if (ready_at > now && ready_at != NEVER)
        heap_set(&scheduler->alarms, &entry->alarm, ready_at);
    else
        heap_remove(&entry->alarm);
}

void scheduler_follow_clock(struct scheduler *scheduler, usec step)
{
    scheduler->trial_at += step;
    scheduler->previous_trial_at += step;
    LIST_EACH (entry, &scheduler->arrivals, struct scheduler_entry, arrival)
        entry->arrived_at += step;
}

static void ring_alarms(struct scheduler *scheduler, usec now)
{
    for (struct heap_node *top; (top = heap_top(&scheduler->alarms)) && top->key <= now;)
        scheduler_review(scheduler, CONTAINER_OF(top, struct scheduler_entry, alarm), now);
}

/* Granting what will not be used would leave less of the round for others. The margin is for work
 * that has not been discovered yet. */
static bool could_use_more(const struct scheduler_entry *entry, usec now)
{
    return entry->granted < throttle_room(&entry->throttle, now) &&
           entry->granted < (uint64_t)entry->demand * 3 / 2 + 2;
}

/* Time alone can change an entry's standing or its room, so that is checked when its turn comes. */
static bool is_as_filed(const struct scheduler_entry *entry, usec now)
{
    return entry->member.standing == standing_of(&entry->throttle, now) &&
           could_use_more(entry, now);
}

/* The best standing for which no effort is left; STANDINGS if there is effort for all. */
static enum standing cannot_connect(const struct round_limits *left)
{
    if (left->effort > 0)
        return STANDINGS;
    return left->spare_effort > 0 ? STANDING_QUIET : STANDING_ANSWERING;
}

static struct scheduler_entry *next_entry(struct scheduler *scheduler,
                                          const struct round_limits *left, usec now)
{
    for (struct fair_member *member;
         (member = fair_next(&scheduler->fair, cannot_connect(left)));) {
        struct scheduler_entry *entry = CONTAINER_OF(member, struct scheduler_entry, member);

        if (is_as_filed(entry, now))
            return entry;
        scheduler_review(scheduler, entry, now);
    }
    return NULL;
}

/* A healthy endpoint cannot be told from a hung one until it is tried. So when hung endpoints have
 * filled their share, the entry that came last may still take one slot from a reserve. Unless it
 * answers, all that came before it lose that right, and so a crowd takes only one slot. */
static struct scheduler_entry *next_arrival(struct scheduler *scheduler)
{
    for (struct link *last; (last = scheduler->arrivals.last); list_remove(last)) {
        struct scheduler_entry *entry = LIST_ITEM(last, struct scheduler_entry, arrival);

        if (entry->arrived_at <= scheduler->trial_at)
            return NULL;
        if (fair_has_reserve_for(&scheduler->fair, &entry->member))
            return entry;
    }
    return NULL;
}

/* `effort` is the result of reserve(). False if work that is known to be due has to wait for the
 * next round's effort. No connection is opened on a guess. */
static bool grant(struct scheduler *scheduler, struct scheduler_entry *entry, unsigned effort,
                  struct round_limits *left, usec now)
{
    bool dear = effort >= SCHEDULER_DEAR_EFFORT;
    bool uses_spare = left->effort == 0 && !dear && entry->member.standing == STANDING_ANSWERING;
    unsigned *effort_left = uses_spare ? &left->spare_effort : &left->effort;
    bool too_soon = dear && now < next_dear_at(entry, now);
    bool may_open = entry->granted < MAX(entry->demand, 1) && !too_soon;
    bool granted = effort == 0 || (may_open && *effort_left > 0);

    list_remove(&entry->in_unconnected);
    if (entry->granted == 0)
        entry->grant_cost = MAX(entry->cost, 1);
    entry->paced = too_soon && entry->granted == 0;
    if (granted && dear)
        fair_note_dear_turn(&entry->member, now);
    if (granted) {
        *effort_left -= MIN(effort, *effort_left);
        left->requests--;
        entry->granted++;
    }
    if (!entry->in_round.list)
        list_append(granted ? &scheduler->round : &scheduler->deferred, &entry->in_round);
    file(scheduler, entry, granted && could_use_more(entry, now), now);
    return granted || !may_open;
}

/* True if work was left out because the effort ran out. */
static bool grant_in_turns(struct scheduler *scheduler, struct round_limits *left, usec now)
{
    bool left_out = false;

    for (struct scheduler_entry *entry;
         left->requests > 0 && (entry = next_entry(scheduler, left, now));)
        left_out |= !grant(scheduler, entry, scheduler->reserve(entry), left, now);
    return left_out;
}

/* Endpoints of one host share connections, so an entry may get one without waiting for its turn to
 * open one. An entry that is checked in vain keeps its place in that line. */
static void grant_freed_connections(struct scheduler *scheduler, struct round_limits *left,
                                    usec now)
{
    struct list *waiting = &scheduler->unconnected;

    for (size_t n = MIN(waiting->count, CHECKS_IN_A_ROUND); n > 0 && left->requests > 0; n--) {
        struct scheduler_entry *entry =
            LIST_ITEM(waiting->first, struct scheduler_entry, in_unconnected);

        list_move(waiting, &entry->in_unconnected);
        if (is_as_filed(entry, now) && fair_has_slot_for(&scheduler->fair, &entry->member) &&
            scheduler->reserve(entry) == 0)
            grant(scheduler, entry, 0, left, now);
    }
}

static void grant_from_reserve(struct scheduler *scheduler, struct round_limits *left, usec now)
{
    struct scheduler_entry *entry = next_arrival(scheduler);

    /* A refusal would cost an entry its place in the line for connections. */
    if (!entry || (entry->in_unconnected.list && left->effort == 0))
        return;
    grant(scheduler, entry, scheduler->reserve(entry), left, now);
    if (entry->granted > 0) {
        scheduler->on_trial = entry;
        scheduler->previous_trial_at = scheduler->trial_at;
        scheduler->trial_at = now;
    }
}

static void dismiss(struct scheduler *scheduler, struct list *entries, usec now)
{
    for (struct scheduler_entry *entry;
         (entry = LIST_TAKE(entries, struct scheduler_entry, in_round));) {
        entry->granted = 0;
        scheduler_review(scheduler, entry, now);
    }
}

bool scheduler_plan(struct scheduler *scheduler, struct round_limits limits, usec now)
{
    ring_alarms(scheduler, now);

    bool left_out = grant_in_turns(scheduler, &limits, now);
    grant_freed_connections(scheduler, &limits, now);
    left_out |= grant_in_turns(scheduler, &limits, now);
    if (limits.requests > 0 && now >= scheduler->trial_at + TRIAL)
        grant_from_reserve(scheduler, &limits, now);
    /* Deferred entries now wait for a connection. dismiss() takes the paced ones out again. */
    LIST_EACH (entry, &scheduler->deferred, struct scheduler_entry, in_round)
        list_append(&scheduler->unconnected, &entry->in_unconnected);
    dismiss(scheduler, &scheduler->deferred, now);
    return left_out || (limits.effort == 0 && scheduler->unconnected.count > 0);
}

void scheduler_end_round(struct scheduler *scheduler, usec now)
{
    dismiss(scheduler, &scheduler->round, now);
}

void scheduler_start(struct scheduler *scheduler, struct scheduler_entry *entry, unsigned cost,
                     usec now)
{
    entry->granted -= entry->granted > 0;
    entry->holding += cost;
    throttle_start(&entry->throttle, now);
    scheduler_review(scheduler, entry, now);
}

bool scheduler_finish(struct scheduler *scheduler, struct scheduler_entry *entry, unsigned cost,
                      const struct feedback *feedback, usec now)
{
    bool changed = throttle_finish(&entry->throttle, feedback, now);

    if (scheduler->on_trial == entry) {
        scheduler->on_trial = NULL;
        if (feedback && feedback->exchange.status != 0)
            scheduler->trial_at = scheduler->previous_trial_at;
    }
    entry->holding -= cost;
    /* The request's connection is free. */
    entry->paced = false;
    list_remove(&entry->in_unconnected);
    scheduler_review(scheduler, entry, now);
    return changed;
}

usec scheduler_next_work(struct scheduler *scheduler, usec now)
{
    ring_alarms(scheduler, now);
    if (fair_next(&scheduler->fair, STANDINGS))
        return now;

    usec alarm_at = heap_top(&scheduler->alarms) ? heap_top(&scheduler->alarms)->key : NEVER;
    return next_arrival(scheduler) ? MIN(alarm_at, MAX(now, scheduler->trial_at + TRIAL))
                                   : alarm_at;
}
