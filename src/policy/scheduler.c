#include "policy/scheduler.h"

/* An endpoint that has been silent for longer may be hanging. */
#define RECENTLY (2 * SECOND)

void scheduler_free(struct scheduler *scheduler)
{
    fair_free(&scheduler->fair);
    heap_free(&scheduler->alarms);
}

void scheduler_join(struct scheduler *scheduler, struct seat *seat, const char *tenant)
{
    fair_join(&scheduler->fair, &seat->member, tenant);
}

void scheduler_leave(struct scheduler *scheduler, struct seat *seat)
{
    list_remove(&seat->in_round);
    heap_remove(&seat->alarm);
    fair_leave(&scheduler->fair, &seat->member);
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

static void file(struct scheduler *scheduler, struct seat *seat, bool wants, usec now)
{
    fair_set(&scheduler->fair, &seat->member, standing_of(&seat->throttle, now),
             seat->holding + seat->granted * seat->grant_cost, wants);
}

void scheduler_review(struct scheduler *scheduler, struct seat *seat, usec now)
{
    if (!seat->member.tenant)
        return;

    bool idle = !seat->enabled || seat->in_round.list;
    usec ready_at = idle ? NEVER : MAX(seat->work_at, throttle_ready_at(&seat->throttle));
    file(scheduler, seat, ready_at <= now, now);
    if (ready_at > now && ready_at != NEVER)
        heap_set(&scheduler->alarms, &seat->alarm, ready_at);
    else
        heap_remove(&seat->alarm);
}

static void ring_alarms(struct scheduler *scheduler, usec now)
{
    for (struct heap_node *top; (top = heap_top(&scheduler->alarms)) && top->key <= now;)
        scheduler_review(scheduler, CONTAINER_OF(top, struct seat, alarm), now);
}

/* Granting what will not be used would leave less of the round for others. The margin is for work
 * that has not been discovered yet. */
static bool could_use_more(const struct seat *seat, usec now)
{
    return seat->granted < throttle_room(&seat->throttle, now) &&
           seat->granted < (uint64_t)seat->demand * 3 / 2 + 2;
}

/* Time alone can change a seat's standing or its room, so that is checked when its turn comes. */
static struct seat *next_seat(struct scheduler *scheduler, usec now)
{
    for (struct fair_member *member; (member = fair_next(&scheduler->fair));) {
        struct seat *seat = CONTAINER_OF(member, struct seat, member);

        if (member->standing == standing_of(&seat->throttle, now) && could_use_more(seat, now))
            return seat;
        scheduler_review(scheduler, seat, now);
    }
    return NULL;
}

/* False if work that is known to be due has to wait. No connection is opened on a guess. */
static bool grant(struct scheduler *scheduler, struct seat *seat, struct round_limits *left,
                  usec now)
{
    unsigned effort = scheduler->reserve(seat);
    bool known = seat->granted < MAX(seat->demand, 1);
    bool granted = effort == 0 || (known && left->effort > 0);

    if (seat->granted == 0)
        seat->grant_cost = MAX(seat->cost, 1);
    if (granted) {
        left->effort -= MIN(effort, left->effort);
        left->requests--;
        seat->granted++;
        seat->warm += effort == 0;
    }
    if (!seat->in_round.list)
        list_append(granted ? &scheduler->round : &scheduler->deferred, &seat->in_round);
    file(scheduler, seat, granted && could_use_more(seat, now), now);
    return granted || !known;
}

static void dismiss(struct scheduler *scheduler, struct list *seats, usec now)
{
    for (struct seat *seat; (seat = LIST_TAKE(seats, struct seat, in_round));) {
        seat->granted = seat->warm = 0;
        scheduler_review(scheduler, seat, now);
    }
}

bool scheduler_plan(struct scheduler *scheduler, struct round_limits limits, usec now)
{
    bool left_out = false;

    ring_alarms(scheduler, now);
    for (struct seat *seat; limits.requests > 0 && (seat = next_seat(scheduler, now));)
        left_out |= !grant(scheduler, seat, &limits, now);
    dismiss(scheduler, &scheduler->deferred, now);
    return left_out;
}

void scheduler_end_round(struct scheduler *scheduler, usec now)
{
    dismiss(scheduler, &scheduler->round, now);
}

void scheduler_start(struct scheduler *scheduler, struct seat *seat, unsigned cost, usec now)
{
    seat->granted -= seat->granted > 0;
    seat->holding += cost;
    throttle_start(&seat->throttle, now);
    scheduler_review(scheduler, seat, now);
}

bool scheduler_finish(struct scheduler *scheduler, struct seat *seat, unsigned cost,
                      const struct feedback *feedback, usec now)
{
    bool changed = throttle_finish(&seat->throttle, feedback, now);

    seat->holding -= cost;
    scheduler_review(scheduler, seat, now);
    return changed;
}

usec scheduler_next_work(struct scheduler *scheduler, usec now)
{
    ring_alarms(scheduler, now);
    if (fair_next(&scheduler->fair))
        return now;
    return heap_top(&scheduler->alarms) ? heap_top(&scheduler->alarms)->key : NEVER;
}
