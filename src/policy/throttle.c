#include "policy/throttle.h"

#include <assert.h>
#include <limits.h>
#include <math.h>

#include "base/macros.h"

/* The bucket holds this much time's worth of requests, or one request if that is more. */
#define BURST (250 * MILLISECOND)

/* Multiplying by this sends numbers that are close together far apart. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* The window stays near what is in use, so that a quiet endpoint cannot save up for a flood. */
enum {
    HEADROOM = 8,
    SUCCESSES_PER_CAREFUL_STEP = 4
};

void throttle_init(struct throttle *throttle, usec quiet_since)
{
    *throttle = (struct throttle){.window = THROTTLE_FIRST_WINDOW, .empty_at = quiet_since};
}

static void restart_window(struct throttle *throttle)
{
    throttle->window = THROTTLE_FIRST_WINDOW;
    throttle->pushed_back = false;
}

void throttle_adopt(struct throttle *throttle, const struct health *health)
{
    throttle->health = *health;
    restart_window(throttle);
}

void throttle_follow_clock(struct throttle *throttle, usec step)
{
    usec *const times[] = {&throttle->empty_at,
                           &throttle->shrunk_at,
                           &throttle->answered_at,
                           &throttle->early_probe_at,
                           &throttle->health.next_probe_at,
                           &throttle->health.hold_until};

    for (size_t i = 0; i < COUNT_OF(times); i++) {
        if (*times[i] != 0)
            *times[i] += step;
    }
}

static usec token_gap(const struct throttle *throttle)
{
    return throttle->limits.rate > 0 ? (usec)ceil((double)SECOND / throttle->limits.rate) : 0;
}

static usec bucket_depth(const struct throttle *throttle)
{
    return MAX(BURST, token_gap(throttle));
}

static unsigned tokens(const struct throttle *throttle, usec now)
{
    usec gap = token_gap(throttle);

    if (gap == 0)
        return UINT_MAX;
    return (unsigned)(CLAMP(now - throttle->empty_at, 0, bucket_depth(throttle)) / gap);
}

/* What an earlier owner started may have died with it, so that leaves the window free. */
static unsigned free_slots(const struct throttle *throttle)
{
    unsigned window = throttle->window + throttle->inherited;
    unsigned probes = 1 + throttle->test_waits;
    unsigned slots =
        MIN(throttle->health.probe_gap > 0 ? probes : window, throttle->limits.concurrency);

    return slots - MIN(slots, throttle->busy);
}

usec throttle_ready_at(const struct throttle *throttle)
{
    const struct health *health = &throttle->health;
    usec token_at = token_gap(throttle) > 0 ? throttle->empty_at + token_gap(throttle) : 0;
    usec probe_at = throttle->test_waits ? 0 : health->next_probe_at;

    if (free_slots(throttle) == 0)
        return NEVER;
    if (throttle->early_probe_at > 0)
        probe_at = MIN(probe_at, throttle->early_probe_at);
    return MAX(token_at, MAX(health->hold_until, probe_at));
}

unsigned throttle_room(const struct throttle *throttle, usec now)
{
    return throttle_ready_at(throttle) > now ? 0 : MIN(free_slots(throttle), tokens(throttle, now));
}

unsigned throttle_burst(const struct throttle *throttle, unsigned wanted, usec now)
{
    const struct throttle_limits *limits = &throttle->limits;
    unsigned count = MIN(wanted, limits->concurrency);

    if (limits->rate > 0)
        count = (unsigned)MIN(count, MAX(limits->rate, 1));

    bool held = throttle->health.hold_until > now || throttle->health.probe_gap > 0;
    bool paid = tokens(throttle, now) >= count || throttle_is_rested(throttle, now);
    return !held && paid && throttle->busy + count <= limits->concurrency ? count : 0;
}

bool throttle_is_rested(const struct throttle *throttle, usec now)
{
    return now - throttle->empty_at >= bucket_depth(throttle);
}

void throttle_start(struct throttle *throttle, usec now)
{
    throttle->busy++;
    throttle->empty_at =
        MAX(throttle->empty_at, now - bucket_depth(throttle)) + token_gap(throttle);
}

static bool is_pushback(const struct exchange *exchange)
{
    return !exchange->accepted && (exchange->status == 429 || exchange->status == 503);
}

usec throttle_hold_of(const struct feedback *feedback)
{
    /* A token server that asks for a rest holds up the endpoint as its receiver would. */
    bool asked = is_pushback(&feedback->exchange) || feedback->exchange.fault == FAULT_AUTH;

    return asked ? MIN(feedback->retry_after, THROTTLE_LONGEST_HOLD) : 0;
}

static void grow(struct throttle *throttle, unsigned in_use)
{
    if (throttle->window >= throttle->limits.concurrency)
        throttle->pushed_back = false;
    else if (throttle->window < 2 * in_use + HEADROOM &&
             (!throttle->pushed_back ||
              ++throttle->growth_credit % SUCCESSES_PER_CAREFUL_STEP == 0))
        throttle->window++;
}

/* Requests that were already in flight report the same trouble, and so do not shrink it again. */
static void shrink(struct throttle *throttle, const struct feedback *feedback, usec now)
{
    throttle->pushed_back |= is_pushback(&feedback->exchange);
    if (feedback->started_at < throttle->shrunk_at)
        return;
    throttle->window = MAX(MIN(throttle->window, throttle->limits.concurrency) / 2, 1);
    throttle->shrunk_at = now;
}

/* The longest gap is cut by up to a third. Probes exactly a minute apart would always miss a
 * receiver that is down at the same point of each minute. The amount is a hash of the time, so
 * that a simulation repeats exactly. */
static usec vary_probe_gap(usec gap, usec now)
{
    uint64_t hash = (uint64_t)now * GOLDEN_RATIO >> 32;

    return gap < THROTTLE_LONGEST_PROBE_GAP ? gap : gap - (usec)hash % (gap / 3);
}

static void put_off_probe(struct health *health, const struct feedback *feedback, usec now)
{
    if (feedback->started_at < health->next_probe_at)
        return; /* no probe, but a straggler from before the breaker opened */
    health->probe_gap =
        CLAMP(health->probe_gap * 2, THROTTLE_FIRST_PROBE_GAP, THROTTLE_LONGEST_PROBE_GAP);
    health->next_probe_at = now + vary_probe_gap(health->probe_gap, now);
}

static void note_distress(struct throttle *throttle, const struct feedback *feedback, usec now)
{
    struct health *health = &throttle->health;

    shrink(throttle, feedback, now);
    if (health->distress < INT_MAX)
        health->distress++;
    if (health->probe_gap > 0 || health->distress >= throttle->limits.breaker_threshold)
        put_off_probe(health, feedback, now);
}

static void note_answer(struct throttle *throttle, bool success, usec now)
{
    struct health *health = &throttle->health;

    if (health->probe_gap > 0)
        restart_window(throttle);
    else if (success || throttle->window < THROTTLE_FIRST_WINDOW)
        grow(throttle, throttle->busy + 1);
    health->distress = 0;
    health->probe_gap = health->next_probe_at = 0;
    throttle->answered_at = now;
}

static bool note_attempt(struct throttle *throttle, const struct feedback *feedback, usec now)
{
    struct health *health = &throttle->health;
    bool success = outcome_is_success(&feedback->exchange);
    bool news = !success || health->failures > 0 || health->last_success_at == 0;

    if (!outcome_shows_distress(&feedback->exchange))
        note_answer(throttle, success, now);
    else if (!feedback->excused)
        note_distress(throttle, feedback, now);
    if (success) {
        health->failures = 0;
        health->failing_since = 0;
        health->last_success_at =
            MAX(now, health->last_success_at + 1); /* if the clock went back */
    } else {
        health->failing_since = health->failures == 0 ? now : health->failing_since;
        health->failures += health->failures < INT_MAX;
    }
    return news;
}

bool throttle_finish(struct throttle *throttle, const struct feedback *feedback, usec now)
{
    struct health *health = &throttle->health;

    assert(throttle->busy > 0);
    throttle->busy--;
    if (!feedback)
        return false;

    usec hold = throttle_hold_of(feedback);
    if (hold > 0)
        health->hold_until = MAX(health->hold_until, now + hold);
    if (!feedback->aside)
        return note_attempt(throttle, feedback, now);

    /* It took a probe's turn, and the next must wait as long as after a probe. */
    bool failed_probe = health->probe_gap > 0 && outcome_shows_distress(&feedback->exchange);
    if (failed_probe)
        put_off_probe(health, feedback, now);
    return failed_probe || hold > 0;
}
