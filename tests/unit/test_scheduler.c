/* The scheduler's promises, each over several seeds of a simulation. */
#include "simulation.h"

enum {
    SEEDS = 3,
    SLOTS = 1000,
    HEALTHY = 10,
    PLENTY = 1000000
};

#define HANGS (2 * SIM_TIMEOUT)

/* Ten tenants, each with about three requests in flight, whose windows have had time to grow. */
static struct world *calm_world(uint64_t seed)
{
    struct world *world = sim_new(SLOTS, seed);

    for (unsigned i = 0; i < HEALTHY; i++)
        sim_add(world, i,
                (struct customer){.per_second = 9, .takes = 300 * MILLISECOND, .status = 200});
    sim_run(world, 5 * SECOND);
    for (size_t i = 0; i < HEALTHY; i++)
        world->customers[i].longest_wait = 0;
    return world;
}

static void add_crowd(struct world *world, unsigned count, unsigned tenants, struct customer like)
{
    for (unsigned i = 0; i < count; i++)
        sim_add(world, 1000 + i % tenants, like);
}

static void assert_healthy_unharmed(const struct world *world)
{
    for (size_t i = 0; i < HEALTHY; i++) {
        assert_true(world->customers[i].delivered > 100);
        assert_int_in_range(world->customers[i].longest_wait, 0, 200 * MILLISECOND);
        assert_int_in_range(sim_waiting(&world->customers[i]), 0, 2);
    }
}

TEST(more_hung_endpoints_than_slots_delay_nobody)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct world *world = calm_world(seed);

        add_crowd(world, 1500, 1500, (struct customer){.backlog = PLENTY, .takes = HANGS});
        sim_run(world, 25 * SECOND);
        assert_true(world->peak_slots > SLOTS / 2);
        assert_healthy_unharmed(world);
        sim_free(world);
    }
}

TEST(endpoints_that_used_to_answer_and_now_hang_delay_nobody)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct world *world = calm_world(seed);

        add_crowd(world, 1200, 120,
                  (struct customer){.backlog = 1, .takes = SIM_TICK, .status = 200});
        sim_run(world, 5 * SECOND);
        for (size_t i = HEALTHY; i < world->count; i++) {
            assert_int_equal(world->customers[i].delivered, 1);
            world->customers[i].takes = HANGS;
            world->customers[i].backlog = PLENTY;
        }
        sim_run(world, 25 * SECOND);
        assert_healthy_unharmed(world);
        sim_free(world);
    }
}

TEST(slow_successes_leave_room_beside_hangs)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct world *world = calm_world(seed);

        add_crowd(world, 1200, 120, (struct customer){.backlog = PLENTY, .takes = HANGS});
        for (int i = 0; i < 100; i++)
            sim_add(world, 500,
                    (struct customer){.backlog = PLENTY, .takes = 9 * SECOND, .status = 200});
        sim_run(world, 40 * SECOND);
        assert_healthy_unharmed(world);
        sim_free(world);
    }
}

TEST(large_payloads_count_for_their_size)
{
    struct world *world = calm_world(1);

    add_crowd(world, 50, 1,
              (struct customer){.backlog = PLENTY, .takes = SECOND, .status = 200, .cost = 40});
    sim_run(world, 15 * SECOND);
    assert_int_in_range(world->peak_slots, SLOTS / 2, SLOTS);
    assert_healthy_unharmed(world);
    sim_free(world);
}

TEST(a_newcomer_gets_a_slot_at_once_among_hung_tenants)
{
    struct world *world = calm_world(1);

    add_crowd(world, 1500, 15, (struct customer){.backlog = PLENTY, .takes = HANGS});
    sim_run(world, 3 * SECOND);

    const struct customer *newcomer =
        sim_add(world, 99, (struct customer){.backlog = 1, .takes = SIM_TICK, .status = 200});
    sim_run(world, SIM_TICK);
    assert_int_equal(newcomer->started, 1);
    sim_free(world);
}

TEST(newcomers_are_tried_at_once_although_hung_endpoints_fill_their_share)
{
    static const unsigned tenants[] = {1, 1500};

    for (size_t i = 0; i < COUNT_OF(tenants); i++) {
        struct world *world = calm_world(1);

        add_crowd(world, 1500, tenants[i], (struct customer){.backlog = PLENTY, .takes = HANGS});
        for (unsigned n = 0; n < 80; n++) {
            /* Every other one belongs to a tenant of the crowd. */
            sim_run(world, 130 * MILLISECOND);

            const struct customer *newcomer =
                sim_add(world, n % 2 ? 1000 : 100 + n,
                        (struct customer){.backlog = 1, .takes = SIM_TICK, .status = 200});
            sim_run(world, 120 * MILLISECOND);
            assert_int_equal(newcomer->started, 1);
        }
        assert_healthy_unharmed(world);
        sim_free(world);
    }
}

TEST(handshakes_wait_their_turn_and_delay_no_open_connection)
{
    struct world *world = calm_world(1);

    add_crowd(world, 1500, 15,
              (struct customer){.backlog = 1, .takes = SIM_TICK, .status = 200, .cold = true});
    sim_run(world, 15 * SECOND);
    for (size_t i = HEALTHY; i < world->count; i++)
        assert_int_equal(world->customers[i].delivered, 1);
    assert_healthy_unharmed(world);
    sim_free(world);
}

static unsigned looks;

static unsigned reserve_and_count(struct scheduler_entry *entry)
{
    looks++;
    return sim_reserve(entry);
}

/* Plans one round with no effort, and tells whether the customer got anything. */
static bool gets_a_grant(struct world *world, const struct customer *customer)
{
    scheduler_plan(&world->scheduler, (struct round_limits){500, 0, 0}, world->now);

    bool granted = customer->entry.granted > 0;
    scheduler_end_round(&world->scheduler, world->now);
    return granted;
}

TEST(a_round_looks_at_only_a_part_of_a_crowd_that_needs_connections)
{
    struct world *world = sim_new(SLOTS, 1);
    struct customer *newcomer = sim_add(world, 1, (struct customer){0});

    world->scheduler.reserve = reserve_and_count;
    add_crowd(world, 1900, 1900, (struct customer){.cold = true});
    for (size_t i = 1; i < world->count; i++) {
        world->customers[i].entry.work_at = world->now;
        scheduler_review(&world->scheduler, &world->customers[i].entry, world->now);
    }
    assert_false(gets_a_grant(world, newcomer));

    looks = 0;
    newcomer->entry.work_at = world->now;
    scheduler_review(&world->scheduler, &newcomer->entry, world->now);
    assert_true(gets_a_grant(world, newcomer));
    assert_int_in_range(looks, 1, 400);

    /* A connection that comes free is found, wherever in the crowd its endpoint is. */
    for (size_t i = 1; i < world->count; i += 300) {
        int rounds = 1;

        world->customers[i].cold = false;
        while (!gets_a_grant(world, &world->customers[i]))
            assert_int_in_range(++rounds, 1, 9);
    }
    sim_free(world);
}

/* The newcomer's tenant has other traffic, and the crowd's tenants hold nothing between rounds. */
TEST(tenants_take_turns_at_connections_however_many_endpoints_need_one)
{
    const struct customer cold = {.backlog = 1, .takes = SIM_TICK, .status = 200, .cold = true};

    for (int busy = 0; busy <= 1; busy++) {
        struct world *world = calm_world(1);

        add_crowd(world, 1900, 4 * SIM_HANDSHAKES, cold);
        sim_run(world, 3 * SIM_TICK);

        const struct customer *newcomer = sim_add(world, busy ? 1 : 99, cold);
        sim_run(world, 6 * SIM_TICK);
        assert_int_equal(newcomer->started, 1);
        sim_free(world);
    }
}

TEST(an_endpoint_that_has_answered_before_connects_ahead_of_untried_ones)
{
    const struct customer cold = {.backlog = 1, .takes = SIM_TICK, .status = 200, .cold = true};
    struct world *world = sim_new(SLOTS, 1);

    add_crowd(world, 1900, 1900, cold);
    sim_run(world, 3 * SIM_TICK);

    struct customer *quiet = sim_add(world, 1, cold);
    quiet->entry.throttle.answered_at = world->now - MINUTE;
    sim_run(world, SIM_TICK);
    assert_int_equal(quiet->started, 1);
    sim_free(world);
}

TEST(only_an_endpoint_that_is_answering_gets_the_spare_effort)
{
    for (int answering = 0; answering <= 1; answering++) {
        struct world *world = sim_new(SLOTS, 1);
        struct scheduler_entry *entry = &sim_add(world, 1, (struct customer){.cold = true})->entry;

        entry->demand = 2;
        entry->work_at = world->now;
        entry->throttle.answered_at = world->now - (answering ? SECOND : MINUTE);
        scheduler_review(&world->scheduler, entry, world->now);
        assert_true(
            scheduler_plan(&world->scheduler, (struct round_limits){500, 0, 1}, world->now));
        assert_int_equal(entry->granted, answering);
        scheduler_end_round(&world->scheduler, world->now);
        sim_free(world);
    }
}

TEST(a_round_opens_connections_only_for_work_that_is_known)
{
    struct world *world = sim_new(1000, 1);
    struct scheduler_entry *entry = &sim_add(world, 1, (struct customer){.cold = true})->entry;

    for (unsigned effort = 1; effort <= 3; effort++) {
        entry->demand = 2;
        entry->work_at = world->now;
        scheduler_review(&world->scheduler, entry, world->now);

        bool left_out =
            scheduler_plan(&world->scheduler, (struct round_limits){500, effort, 0}, world->now);
        assert_int_equal(entry->granted, MIN(effort, 2));
        assert_int_equal(left_out, effort < 2);
        scheduler_end_round(&world->scheduler, world->now);
    }
    sim_free(world);
}

static unsigned reserve_dearly(struct scheduler_entry *entry)
{
    return sim_reserve(entry) * SCHEDULER_DEAR_EFFORT;
}

TEST(dear_connections_are_paced_and_leave_room_for_a_newcomer)
{
    const struct customer dear = {.backlog = PLENTY, .takes = SECOND, .status = 200, .cold = true};
    struct world *world = calm_world(1);
    unsigned opened = 0;

    world->scheduler.reserve = reserve_dearly;
    add_crowd(world, 500, 1, dear);
    sim_run(world, 14 * SECOND);
    for (size_t i = HEALTHY; i < world->count; i++)
        opened += world->customers[i].started;
    assert_int_in_range(opened, 7 * SECOND / SCHEDULER_DEAR_GAP, 14 * SECOND / SCHEDULER_DEAR_GAP);

    const struct customer *newcomer = sim_add(world, 9999, dear);
    sim_run(world, 4 * SCHEDULER_DEAR_GAP);
    assert_true(newcomer->started > 0);
    assert_healthy_unharmed(world);
    sim_free(world);
}

TEST(no_round_is_due_while_only_a_dear_connection_is_wanted)
{
    struct world *world = sim_new(1000, 1);
    struct scheduler_entry *entry = &sim_add(world, 1, (struct customer){.cold = true})->entry;

    world->scheduler.reserve = reserve_dearly;
    entry->work_at = world->now;
    scheduler_review(&world->scheduler, entry, world->now);
    for (int round = 0; round < 2; round++) {
        assert_false(
            scheduler_plan(&world->scheduler, (struct round_limits){500, 100, 0}, world->now));
        assert_int_equal(entry->granted, round == 0);
        scheduler_end_round(&world->scheduler, world->now);
    }
    assert_int_equal(scheduler_next_work(&world->scheduler, world->now),
                     world->now + SCHEDULER_DEAR_GAP);
    sim_free(world);
}

TEST(tenants_share_equally_however_many_endpoints_they_have)
{
    const struct customer busy = {.backlog = PLENTY, .takes = 100 * MILLISECOND, .status = 200};
    struct world *world = sim_new(90, 1);
    const struct customer *alone = sim_add(world, 1, busy);
    unsigned together = 0;

    add_crowd(world, 200, 1, busy);
    sim_run(world, 20 * SECOND);
    for (size_t i = 1; i < world->count; i++) {
        assert_true(world->customers[i].delivered > 0);
        together += world->customers[i].delivered;
    }
    assert_int_in_range(alone->delivered, together * 8 / 10, together * 12 / 10);
    sim_free(world);
}

TEST(a_receiver_that_was_down_gets_a_few_probes_then_a_ramp_then_everything)
{
    struct world *world = sim_new(SLOTS, 1);
    struct customer *customer = sim_add(
        world, 1, (struct customer){.backlog = 10000, .takes = 100 * MILLISECOND, .status = 503});

    sim_run(world, MINUTE);
    assert_int_in_range(customer->started, 10, 20);
    customer->status = 200;
    customer->peak = 0;
    while (customer->delivered == 0)
        sim_run(world, SIM_TICK);
    assert_int_in_range(customer->peak, 1, THROTTLE_FIRST_WINDOW);
    sim_run(world, 15 * SECOND);
    assert_int_equal(customer->peak, 100);
    assert_int_equal(customer->delivered, 10000);
    sim_free(world);
}

TEST(a_rate_limit_is_reached_but_not_passed)
{
    static const double rates[] = {0.5, 1, 7, 250};

    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        struct world *world = sim_new(SLOTS, 1);
        struct customer *customer = sim_add(
            world, 1, (struct customer){.backlog = PLENTY, .takes = SIM_TICK, .status = 200});

        customer->entry.throttle.limits.rate = rates[i];
        sim_run(world, MINUTE);
        assert_int_in_range(customer->started, (unsigned)(rates[i] * 55),
                            (unsigned)(rates[i] * 60));
        sim_free(world);
    }
}

static void add_random_customer(struct world *world)
{
    uint64_t *seed = &world->seed;
    struct customer like = {.backlog = 20, .status = 0};

    like.takes = (usec)seeded_below(seed, 50) * SIM_TICK;
    like.cost = (unsigned)seeded_below(seed, 4);
    like.cold = seeded_below(seed, 2);

    struct throttle_limits *limits =
        &sim_add(world, (unsigned)seeded_below(seed, 8), like)->entry.throttle.limits;
    limits->concurrency = 1 + (unsigned)seeded_below(seed, 20);
    limits->rate = (double)seeded_below(seed, 4) * 1.5;
    limits->breaker_threshold = 1 + (unsigned)seeded_below(seed, 5);
}

static void set_enabled(struct world *world, size_t index, bool enabled)
{
    world->customers[index].entry.enabled = enabled;
    scheduler_review(&world->scheduler, &world->customers[index].entry, world->now);
}

TEST(under_any_limits_replies_and_pauses_no_rule_breaks_and_nothing_is_stranded)
{
    for (uint64_t seed = 1; seed <= 12; seed++) {
        struct world *world = sim_new(1 + (unsigned)(seed * seed) % 60, seed);

        for (int i = 0; i < 20; i++)
            add_random_customer(world);
        for (int i = 0; i < 100; i++) {
            size_t index = seeded_below(&world->seed, world->count);

            set_enabled(world, index, seeded_below(&world->seed, 3) > 0);
            sim_run(world, 200 * MILLISECOND);
        }
        for (size_t i = 0; i < world->count; i++) {
            world->customers[i].status = 200;
            set_enabled(world, i, true);
        }
        sim_run(world, 4 * MINUTE);
        for (size_t i = 0; i < world->count; i++)
            assert_int_equal(world->customers[i].delivered, 20);
        sim_free(world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_hung_endpoints_than_slots_delay_nobody),
        cmocka_unit_test(endpoints_that_used_to_answer_and_now_hang_delay_nobody),
        cmocka_unit_test(slow_successes_leave_room_beside_hangs),
        cmocka_unit_test(large_payloads_count_for_their_size),
        cmocka_unit_test(a_newcomer_gets_a_slot_at_once_among_hung_tenants),
        cmocka_unit_test(a_round_opens_connections_only_for_work_that_is_known),
        cmocka_unit_test(newcomers_are_tried_at_once_although_hung_endpoints_fill_their_share),
        cmocka_unit_test(handshakes_wait_their_turn_and_delay_no_open_connection),
        cmocka_unit_test(a_round_looks_at_only_a_part_of_a_crowd_that_needs_connections),
        cmocka_unit_test(tenants_take_turns_at_connections_however_many_endpoints_need_one),
        cmocka_unit_test(only_an_endpoint_that_is_answering_gets_the_spare_effort),
        cmocka_unit_test(an_endpoint_that_has_answered_before_connects_ahead_of_untried_ones),
        cmocka_unit_test(dear_connections_are_paced_and_leave_room_for_a_newcomer),
        cmocka_unit_test(no_round_is_due_while_only_a_dear_connection_is_wanted),
        cmocka_unit_test(tenants_share_equally_however_many_endpoints_they_have),
        cmocka_unit_test(a_receiver_that_was_down_gets_a_few_probes_then_a_ramp_then_everything),
        cmocka_unit_test(a_rate_limit_is_reached_but_not_passed),
        cmocka_unit_test(
            under_any_limits_replies_and_pauses_no_rule_breaks_and_nothing_is_stranded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
