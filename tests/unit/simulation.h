/* simulation.h: the real scheduler, driven by made-up receivers on a fake clock.
 *
 * Every request that starts is checked against the rules that must always hold. */
#pragma once

#include "unit.h"

#include <stdio.h>

#include "base/mem.h"
#include "policy/scheduler.h"

#define SIM_START (1000 * DAY)
#define SIM_TICK (10 * MILLISECOND)
#define SIM_TIMEOUT (10 * SECOND)

enum {
    SIM_MOST_CUSTOMERS = 2000,
    SIM_HANDSHAKES = 16,
    SIM_MOST_WAITING = 4096
};

/* One endpoint, with its traffic and its receiver. */
struct customer {
    struct scheduler_entry entry;
    unsigned per_second; /* arrivals, at random */
    unsigned backlog;
    usec takes;    /* longer than SIM_TIMEOUT hangs */
    int status;    /* 0 picks one at random each time */
    unsigned cost; /* slots for each request */
    bool cold;     /* every request needs a handshake */

    usec *arrivals; /* a ring of those still waiting */
    unsigned arrived, taken;
    unsigned in_flight, peak, started, delivered;
    usec longest_wait;
    usec rate_due; /* when it would have caught up, sending at exactly its rate_limit */
};

struct flight {
    struct heap_node ends;
    struct customer *customer;
    struct feedback feedback;
};

struct world {
    struct scheduler scheduler;
    struct heap flights;
    struct customer customers[SIM_MOST_CUSTOMERS];
    size_t count;
    usec now;
    uint64_t seed;
    unsigned slots, peak_slots, largest_cost;
};

static inline unsigned sim_reserve(struct scheduler_entry *entry)
{
    return CONTAINER_OF(entry, struct customer, entry)->cold;
}

static inline struct world *sim_new(unsigned slots, uint64_t seed)
{
    struct world *world = NEW(struct world);

    world->scheduler.fair.capacity = slots;
    world->scheduler.reserve = sim_reserve;
    world->now = SIM_START;
    world->seed = seed;
    return world;
}

static inline struct customer *sim_add(struct world *world, unsigned tenant, struct customer like)
{
    struct customer *customer = &world->customers[world->count++];
    char name[16];

    *customer = like;
    customer->cost = MAX(like.cost, 1);
    world->largest_cost = MAX(world->largest_cost, customer->cost);
    customer->arrivals = like.per_second ? mem_zalloc(SIM_MOST_WAITING, sizeof(usec)) : NULL;
    customer->entry =
        (struct scheduler_entry){.enabled = true, .work_at = NEVER, .cost = customer->cost};
    throttle_init(&customer->entry.throttle, world->now);
    customer->entry.throttle.limits = (struct throttle_limits){100, 0, 10};
    snprintf(name, sizeof name, "%u", tenant);
    scheduler_join(&world->scheduler, &customer->entry, name);
    return customer;
}

static inline unsigned sim_waiting(const struct customer *customer)
{
    return customer->backlog + customer->arrived - customer->taken;
}

static inline void sim_check_start(struct world *world, struct customer *customer)
{
    const struct throttle *throttle = &customer->entry.throttle;

    assert_true(customer->entry.enabled);
    assert_true(customer->in_flight < throttle->limits.concurrency);
    assert_true(world->now >= throttle->health.hold_until);
    /* Only the last request to get in may overhang, or a large one could wait for ever. */
    assert_true(world->slots + customer->cost <
                world->scheduler.fair.capacity + world->largest_cost);
    if (throttle->health.probe_gap > 0) {
        assert_int_equal(customer->in_flight, 0);
        assert_true(world->now >= throttle->health.next_probe_at);
    }
    if (throttle->limits.rate > 0) {
        /* Over any stretch of time: no more than the rate, and one second's worth. */
        assert_true(customer->rate_due - world->now < SECOND);
        customer->rate_due =
            MAX(customer->rate_due, world->now) + (usec)(1e6 / throttle->limits.rate);
    }
}

static inline struct feedback sim_reply(struct world *world, const struct customer *customer)
{
    static const int statuses[] = {200, 200, 200, 200, 404, 429, 500, 503};
    struct feedback feedback = {{.status = customer->status, .sends = 1}, .started_at = world->now};

    if (customer->takes > SIM_TIMEOUT) {
        feedback.exchange = (struct exchange){.fault = FAULT_TIMEOUT, .sends = 1};
    } else if (customer->status == 0) {
        feedback.exchange.status = statuses[seeded_below(&world->seed, COUNT_OF(statuses))];
        feedback.retry_after = (usec)seeded_below(&world->seed, 2) * 300 * MILLISECOND;
    }
    return feedback;
}

static inline void sim_start(struct world *world, struct customer *customer)
{
    struct flight *flight = NEW(struct flight);

    sim_check_start(world, customer);
    if (customer->backlog > 0) {
        customer->backlog--;
    } else {
        usec wait = world->now - customer->arrivals[customer->taken++ % SIM_MOST_WAITING];

        customer->longest_wait = MAX(customer->longest_wait, wait);
    }
    customer->started++;
    customer->in_flight++;
    customer->peak = MAX(customer->peak, customer->in_flight);
    world->slots += customer->cost;
    world->peak_slots = MAX(world->peak_slots, world->slots);
    flight->customer = customer;
    flight->feedback = sim_reply(world, customer);
    heap_set(&world->flights, &flight->ends, world->now + MIN(customer->takes, SIM_TIMEOUT));
    scheduler_start(&world->scheduler, &customer->entry, customer->cost, world->now);
}

/* What fails is due again at once, which is harder on the rules than any real schedule. */
static inline void sim_land(struct world *world, usec until)
{
    for (struct heap_node *top; (top = heap_top(&world->flights)) && top->key <= until;) {
        struct flight *flight = CONTAINER_OF(top, struct flight, ends);
        struct customer *customer = flight->customer;

        heap_remove(top);
        customer->in_flight--;
        world->slots -= customer->cost;
        *(flight->feedback.exchange.status == 200 ? &customer->delivered : &customer->backlog) += 1;
        scheduler_finish(&world->scheduler, &customer->entry, customer->cost, &flight->feedback,
                         world->now);
        free(flight);
    }
}

static inline void sim_discover(struct world *world, struct customer *customer)
{
    for (usec ms = 0; customer->per_second && ms < SIM_TICK / MILLISECOND; ms++) {
        if (seeded_below(&world->seed, 1000) < customer->per_second &&
            customer->arrived - customer->taken < SIM_MOST_WAITING)
            customer->arrivals[customer->arrived++ % SIM_MOST_WAITING] = world->now;
    }
    customer->entry.demand = sim_waiting(customer);
    if (sim_waiting(customer) > 0 && customer->entry.work_at == NEVER) {
        customer->entry.work_at = world->now;
        scheduler_review(&world->scheduler, &customer->entry, world->now);
    }
}

static inline void sim_round(struct world *world)
{
    unsigned handshakes = 0;

    scheduler_plan(&world->scheduler, (struct round_limits){500, SIM_HANDSHAKES, 0}, world->now);
    LIST_EACH (entry, &world->scheduler.round, struct scheduler_entry, in_round) {
        struct customer *customer = CONTAINER_OF(entry, struct customer, entry);

        for (unsigned left = MIN(entry->granted, sim_waiting(customer)); left > 0; left--) {
            sim_start(world, customer);
            handshakes += customer->cold;
        }
        if (sim_waiting(customer) == 0)
            entry->work_at = NEVER;
    }
    scheduler_end_round(&world->scheduler, world->now);
    assert_true(handshakes <= SIM_HANDSHAKES);
    assert_int_equal(world->scheduler.fair.held[STANDING_ANSWERING], world->slots);
}

static inline void sim_run(struct world *world, usec duration)
{
    for (usec end = world->now + duration; world->now < end; world->now += SIM_TICK) {
        sim_land(world, world->now);
        for (size_t i = 0; i < world->count; i++)
            sim_discover(world, &world->customers[i]);
        /* As in the daemon, nothing is planned unless the scheduler says that there is work. */
        if (scheduler_next_work(&world->scheduler, world->now) <= world->now)
            sim_round(world);
    }
}

static inline void sim_free(struct world *world)
{
    sim_land(world, NEVER);
    for (size_t i = 0; i < world->count; i++) {
        scheduler_leave(&world->scheduler, &world->customers[i].entry);
        free(world->customers[i].arrivals);
    }
    scheduler_free(&world->scheduler);
    heap_free(&world->flights);
    free(world);
}
