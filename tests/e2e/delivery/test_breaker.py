"""The breaker, the retry window behind it, and `health` in the API."""

import time
from itertools import pairwise

import pytest

from harness import HOLD, Reply, parse_time, stays, wait_until

pytestmark = pytest.mark.settings(breaker_threshold=3, retry_schedule="1h")


def health(api, endpoint):
    return api.endpoint(endpoint)["health"]


def wait_for_state(api, endpoint, state):
    wait_until(lambda: health(api, endpoint)["state"] == state, f"the state {state}")
    return health(api, endpoint)


def put_off_probes(hookd, database):
    """As if the breaker had been open for long, and a new owner had taken over."""
    hookd.stop()
    database.sql(
        "UPDATE hookd.endpoint_health SET probe_gap = '1 min', next_probe_at = now() + '1 min'"
    )
    hookd.start()


def test_an_open_breaker_sends_single_probes_at_doubling_gaps_then_ramps_up(api, receiver):
    receiver.script(*[500] * 5, 200, HOLD)
    endpoint = api.create_endpoint(receiver.url, retry_schedule=["10ms"] * 9, max_concurrency=1)
    api.publish_many(100)
    wait_for_state(api, endpoint, "breaker_open")
    api.change_endpoint(endpoint, max_concurrency=None)

    last_failure_and_probes = receiver.wait_for(6)[2:6]

    gaps = [later.time - earlier.time for earlier, later in pairwise(last_failure_and_probes)]
    assert all(gap >= least * 0.95 for gap, least in zip(gaps, [1, 2, 4], strict=True)), gaps
    assert len(set(receiver.event_ids[:6])) == 6
    wait_for_state(api, endpoint, "healthy")
    receiver.wait_for(6 + 4)
    stays(lambda: receiver.active == 4, 0.3)
    receiver.release()
    deliveries = api.wait_for_deliveries(100, "delivered")
    assert sum(delivery["attempt_count"] for delivery in deliveries) == 100 + 5


def test_the_longest_gaps_vary_so_that_probes_keep_no_step_with_a_recurring_outage(
    hookd, api, database, receiver
):
    receiver.script(500)
    endpoints = [api.create_endpoint(receiver.url) for _ in range(16)]
    api.publish_many(20)
    for endpoint in endpoints:
        wait_for_state(api, endpoint, "breaker_open")
    hookd.stop()
    database.sql("UPDATE hookd.endpoint_health SET probe_gap = '1 min', next_probe_at = now()")
    resumed = time.time()

    hookd.start()

    def gap_after_probe(endpoint):
        next_probe = parse_time(health(api, endpoint)["next_probe_at"])
        probe = api.attempts(endpoint_id=endpoint["id"])[-1]
        started = parse_time(probe["started_at"])
        assert resumed < started < next_probe
        return next_probe - started - probe["duration_ms"] / 1000

    gaps = [wait_until(lambda each=each: gap_after_probe(each)) for each in endpoints]
    assert min(gaps) > 39 and max(gaps) < 61 and max(gaps) - min(gaps) > 3, gaps


def test_no_probe_starts_while_another_is_out_on_any_daemon(hookd, start_hookd, database, receiver):
    receiver.script(500, 500, 500, HOLD)
    endpoint = hookd.api.create_endpoint(receiver.url, max_concurrency=1)
    hookd.api.publish_many(10)
    receiver.wait_for(4)
    hookd.api.change_endpoint(endpoint, max_concurrency=None)

    new = start_hookd()
    database.wait_for_balance(2)
    hookd.process.terminate()
    database.wait_for_balance(1)

    stays(lambda: len(receiver.requests) == 4, 1)
    receiver.release()
    new.api.wait_for_deliveries(7, "delivered")


def test_refusals_from_a_live_receiver_do_not_open_it(api, receiver):
    receiver.script(404)
    endpoint = api.create_endpoint(receiver.url)
    api.publish_many(30)

    wait_until(lambda: health(api, endpoint)["failures"] == 30)

    shown = health(api, endpoint)
    assert (shown["state"], shown["next_probe_at"]) == ("failing", None)


def test_it_stays_open_through_a_restart_until_the_status_is_set_to_active(
    hookd, api, database, receiver
):
    receiver.down()
    endpoint = api.create_endpoint(receiver.url)
    api.publish_many(3)
    wait_for_state(api, endpoint, "breaker_open")
    put_off_probes(hookd, database)
    receiver.up()
    api.publish_many(5)
    stays(lambda: not receiver.requests)

    assert api.change_endpoint(endpoint, status="active")["health"]["state"] == "healthy"

    api.wait_for_deliveries(5, "delivered")


def test_health_follows_an_outage_from_start_to_end(hookd, api, receiver):
    endpoint = api.create_endpoint(receiver.url)
    assert (endpoint["health"]["state"], endpoint["health"]["last_success_at"]) == ("healthy", None)
    api.wait_for_delivery(api.publish(), "delivered")
    before_last_success = time.time()
    api.wait_for_delivery(api.publish(), "delivered")
    hookd.restart()

    receiver.script(500)
    api.publish()
    failing = wait_for_state(api, endpoint, "failing")
    last_success, since = map(parse_time, [failing["last_success_at"], failing["failing_since"]])
    assert before_last_success - 0.001 <= last_success <= since
    assert "500" in failing["last_error"]

    api.publish_many(2)
    opened = wait_for_state(api, endpoint, "breaker_open")
    assert opened["failing_since"] == failing["failing_since"]
    assert parse_time(opened["next_probe_at"]) >= since + 1

    receiver.script(200)
    api.publish()
    healed = wait_for_state(api, endpoint, "healthy")
    assert healed["failing_since"] is healed["next_probe_at"] is healed["last_error"] is None
    assert parse_time(healed["last_success_at"]) > since


def test_a_success_that_ends_after_a_handover_ends_the_outage(hookd, api, database, receiver):
    receiver.script(500, 500, 500, HOLD)
    endpoint = api.create_endpoint(receiver.url, max_concurrency=1)
    api.publish_many(4)
    receiver.wait_for(4)
    hookd.process.terminate()
    wait_until(lambda: not database.shards_by_session())

    receiver.release()

    assert hookd.wait_for_exit() == 0
    hookd.start()
    assert health(api, endpoint)["state"] == "healthy"


def test_deliveries_expire_behind_an_open_breaker_but_not_during_a_pause(
    hookd, api, database, receiver
):
    receiver.script(500)
    endpoint = api.create_endpoint(receiver.url)
    api.publish_many(3)
    wait_for_state(api, endpoint, "breaker_open")
    put_off_probes(hookd, database)
    api.change_endpoint(endpoint, retry_window="1s", status="paused")
    events = api.publish_many(20)
    stays(lambda: not api.deliveries(status="dead"), 1.2)

    # Not by the API, which would also reset the breaker.
    resumed = database.value("UPDATE hookd.endpoints SET status = 'active' RETURNING now()")

    dead = api.wait_for_deliveries(23, "dead")
    assert {delivery["reason"] for delivery in dead} == {"expired"}
    never_tried = [delivery for delivery in dead if delivery["event_id"] in events]
    assert {delivery["attempt_count"] for delivery in never_tried} == {0}
    assert min(parse_time(d["closed_at"]) for d in never_tried) >= resumed.timestamp() + 0.9


def test_a_backlog_that_has_not_failed_outlives_its_window(api, receiver):
    receiver.script(Reply(delay=0.4))
    api.create_endpoint(receiver.url, retry_window="1s", max_concurrency=1)
    api.publish_many(5)

    api.wait_for_deliveries(5, "delivered")


def test_a_failed_delivery_expires_during_a_longer_retry_after(api, receiver):
    receiver.script(Reply(429, headers={"Retry-After": 600}))
    api.create_endpoint(receiver.url, retry_window="1s")

    api.wait_for_delivery(api.publish(), "dead", reason="expired", attempt_count=1)
