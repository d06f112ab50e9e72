/* One endpoint's window, rate, hold and breaker, step by step. test_scheduler.c runs many. */
#include "unit.h"

#include "base/macros.h"
#include "policy/throttle.h"

#define START (1000 * DAY)

static struct throttle make(unsigned concurrency, double rate)
{
    struct throttle throttle;

    throttle_init(&throttle, START - HOUR);
    throttle.limits = (struct throttle_limits){concurrency, rate, .breaker_threshold = 10};
    return throttle;
}

/* Starts all that there is room for, and ends each with `status` a millisecond later. */
static unsigned wave(struct throttle *throttle, int status, usec *now)
{
    const struct feedback feedback = {{.status = status, .sends = 1}, .started_at = *now};
    unsigned count = throttle_room(throttle, *now);

    for (unsigned i = 0; i < count; i++)
        throttle_start(throttle, *now);
    *now += MILLISECOND;
    for (unsigned i = 0; i < count; i++)
        throttle_finish(throttle, &feedback, *now);
    return count;
}

static void one(struct throttle *throttle, struct feedback feedback, usec now)
{
    feedback.started_at = now;
    throttle_start(throttle, now);
    throttle_finish(throttle, &feedback, now);
}

static void open_breaker(struct throttle *throttle, usec *now)
{
    while (throttle->health.probe_gap == 0)
        wave(throttle, 500, now);
}

TEST(the_window_starts_small_and_at_most_doubles_up_to_its_ceiling)
{
    struct throttle throttle = make(100, 0);
    usec now = START;
    unsigned before = wave(&throttle, 200, &now);

    assert_int_equal(before, THROTTLE_FIRST_WINDOW);
    for (int i = 0; i < 20; i++) {
        unsigned count = wave(&throttle, 200, &now);

        assert_int_in_range(count, before, 2 * before);
        before = count;
    }
    assert_int_equal(before, 100);
}

TEST(a_quiet_endpoint_saves_up_no_window)
{
    struct throttle throttle = make(100, 0);

    for (int i = 0; i < 1000; i++)
        one(&throttle, (struct feedback){.exchange.status = 200}, START + i);
    assert_int_in_range(throttle_room(&throttle, START + SECOND), 1, 10);
}

TEST(requests_that_fail_together_halve_the_window_once)
{
    struct throttle throttle = make(64, 0);
    usec now = START;

    throttle.limits.breaker_threshold = 1000;
    while (wave(&throttle, 200, &now) < 64)
        continue;
    assert_int_equal(wave(&throttle, 500, &now), 64);
    assert_int_equal(wave(&throttle, 500, &now), 32);
    assert_int_equal(wave(&throttle, 500, &now), 16);
}

TEST(probes_go_one_at_a_time_at_gaps_that_double_to_a_minute)
{
    static const usec gaps[] = {1, 2, 4, 8, 16, 32};
    struct throttle throttle = make(100, 0);
    usec now = START;

    open_breaker(&throttle, &now);
    for (size_t i = 0; i < sizeof gaps / sizeof *gaps; i++) {
        assert_int_equal(throttle_ready_at(&throttle), now + gaps[i] * SECOND);
        assert_int_equal(throttle_room(&throttle, now + gaps[i] * SECOND - 1), 0);
        now += gaps[i] * SECOND;
        assert_int_equal(wave(&throttle, 503, &now), 1);
    }
    for (int i = 0; i < 100; i++) {
        assert_int_in_range(throttle_ready_at(&throttle) - now, 40 * SECOND, MINUTE);
        now = throttle_ready_at(&throttle);
        assert_int_equal(wave(&throttle, 503, &now), 1);
    }
    now += MINUTE;
    assert_int_equal(wave(&throttle, 200, &now), 1);
    assert_int_equal(throttle.health.failures, 0);
    assert_int_equal(wave(&throttle, 200, &now), THROTTLE_FIRST_WINDOW);
}

TEST(probes_find_a_receiver_that_is_up_for_half_of_each_period)
{
    static const usec periods[] = {10 * SECOND, 30 * SECOND, 50 * SECOND, MINUTE};

    for (size_t i = 0; i < COUNT_OF(periods); i++) {
        for (usec phase = 0; phase < periods[i]; phase += SECOND) {
            struct throttle throttle = make(100, 0);
            usec now = START + phase;

            open_breaker(&throttle, &now);
            while (throttle.health.probe_gap > 0) {
                now = throttle_ready_at(&throttle);
                assert_true(now < START + HOUR);

                bool is_up = now > START + 5 * MINUTE && now % periods[i] < periods[i] / 2;
                wave(&throttle, is_up ? 200 : 503, &now);
            }
        }
    }
}

TEST(a_refusal_shows_a_live_receiver)
{
    struct throttle throttle = make(100, 0);
    usec now = START;

    for (int i = 0; i < 50; i++)
        assert_int_equal(wave(&throttle, 404, &now), THROTTLE_FIRST_WINDOW);
    assert_int_equal(throttle.health.failures, 50 * THROTTLE_FIRST_WINDOW);
    assert_int_equal(throttle.health.failing_since, START + MILLISECOND);

    open_breaker(&throttle, &now);
    now += SECOND;
    wave(&throttle, 404, &now);
    assert_int_equal(throttle.health.probe_gap, 0);
}

TEST(retry_after_holds_the_endpoint_only_on_429_and_503_and_for_an_hour_at_most)
{
    struct throttle throttle = make(100, 0);

    one(&throttle, (struct feedback){.exchange.status = 500, .retry_after = MINUTE}, START);
    assert_true(throttle_room(&throttle, START) > 0);
    one(&throttle, (struct feedback){.exchange.status = 429, .retry_after = MINUTE}, START);
    one(&throttle, (struct feedback){.exchange.status = 503, .retry_after = SECOND}, START);
    assert_int_equal(throttle_ready_at(&throttle), START + MINUTE);
    one(&throttle, (struct feedback){.exchange.status = 503, .retry_after = 365 * DAY}, START);
    assert_int_equal(throttle_ready_at(&throttle), START + HOUR);
}

TEST(a_request_aside_leaves_health_alone)
{
    struct throttle throttle = make(100, 0);

    for (int i = 0; i < 100; i++)
        one(&throttle, (struct feedback){.exchange.status = 500, .aside = true}, START);
    assert_int_equal(throttle.health.failures, 0);
    assert_int_equal(throttle_room(&throttle, START), THROTTLE_FIRST_WINDOW);
}

TEST(a_new_owner_starts_with_an_empty_bucket)
{
    struct throttle throttle;

    throttle_init(&throttle, START);
    throttle.limits = (struct throttle_limits){.concurrency = 100, .rate = 0.5};
    assert_int_equal(throttle_ready_at(&throttle), START + 2 * SECOND);
    assert_int_equal(throttle_room(&throttle, START + HOUR), 1);
}

TEST(a_burst_passes_the_window_but_waits_for_room_under_the_ceiling)
{
    struct throttle throttle = make(10, 0);

    assert_int_equal(throttle_burst(&throttle, 50, START), 10);
    throttle_start(&throttle, START);
    assert_int_equal(throttle_burst(&throttle, 50, START), 0);
    assert_int_equal(throttle_burst(&throttle, 9, START), 9);
    throttle.health.hold_until = START + SECOND;
    assert_int_equal(throttle_burst(&throttle, 1, START), 0);
}

TEST(a_burst_takes_a_second_of_the_rate_and_pays_it_off)
{
    struct throttle throttle = make(100, 20);

    assert_int_equal(throttle_burst(&throttle, 50, START), 20);
    for (int i = 0; i < 20; i++)
        throttle_start(&throttle, START);
    assert_int_equal(throttle_burst(&throttle, 50, START + SECOND - 1), 0);
    assert_int_equal(throttle_burst(&throttle, 50, START + SECOND), 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_window_starts_small_and_at_most_doubles_up_to_its_ceiling),
        cmocka_unit_test(a_quiet_endpoint_saves_up_no_window),
        cmocka_unit_test(requests_that_fail_together_halve_the_window_once),
        cmocka_unit_test(probes_go_one_at_a_time_at_gaps_that_double_to_a_minute),
        cmocka_unit_test(probes_find_a_receiver_that_is_up_for_half_of_each_period),
        cmocka_unit_test(a_refusal_shows_a_live_receiver),
        cmocka_unit_test(
            retry_after_holds_the_endpoint_only_on_429_and_503_and_for_an_hour_at_most),
        cmocka_unit_test(a_request_aside_leaves_health_alone),
        cmocka_unit_test(a_new_owner_starts_with_an_empty_bucket),
        cmocka_unit_test(a_burst_passes_the_window_but_waits_for_room_under_the_ceiling),
        cmocka_unit_test(a_burst_takes_a_second_of_the_rate_and_pays_it_off),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
