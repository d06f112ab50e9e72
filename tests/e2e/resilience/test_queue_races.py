"""Work that commits at awkward moments, and a queue whose statistics mislead."""

import time

import pytest

from harness import HOLD, Reply, stays, time_from_now, wait_until

PUBLISH = "SELECT hookd.publish('acme', 'order.paid', '{}', idempotency_key => %s)::text"
FILL = """INSERT INTO hookd.queue (event_id, endpoint_id, due_at, window_start, size, tenant, type)
          SELECT hookd.new_event_id(), id, clock_timestamp(), now(), 2, tenant, 'order.paid'
            FROM hookd.endpoints, generate_series(1, %s) WHERE tenant = %s"""


def publish_in(transaction, key=None):
    return transaction.execute(PUBLISH, [key]).fetchone()[0]


def statistics_of(hookd, database, columns, table="queue"):
    """Sessions report their counts as they end, so this stops the daemon."""
    hookd.stop()
    sessions = """SELECT pid FROM pg_stat_activity
                   WHERE datname = current_database() AND application_name LIKE 'hookd %'"""
    wait_until(lambda: not database.sql(sessions))
    time.sleep(0.1)  # before version 15, by way of another process
    return database.value(f"""
        SELECT {columns} FROM pg_stat_user_tables t,
               LATERAL (SELECT sum(idx_tup_read) AS index_entries_read FROM pg_stat_user_indexes
                         WHERE relid = t.relid) i
         WHERE relid = 'hookd.{table}'::regclass""")


def leave_out_the_order_by_lag(database):
    """That job steps through the claims' index by the clock, whatever else happens."""
    database.sql("""CREATE OR REPLACE FUNCTION hookd.store_lags(most integer) RETURNS void
                    LANGUAGE sql AS 'SELECT'""")


def wait_for_the_scans_at_start(hookd, database):
    """The full scan follows the first at once, and reads whatever has been queued by then."""
    hookd.wait_for_log("serving 64 of 64 shards")
    at_rest = """SELECT bool_and(state = 'idle' AND state_change < now() - interval '100 ms')
                        AND bool_or(query NOT LIKE '%%set_config%%')
                   FROM pg_stat_activity
                  WHERE datname = current_database() AND application_name = %s"""
    wait_until(lambda: database.value(at_rest, ["hookd chores"]), "the end of the scans")


def test_a_long_transaction_is_found_when_it_commits(api, database, receiver):
    api.create_endpoint(receiver.url)
    with database.connect() as slow:
        early = publish_in(slow)
        for _ in range(3):
            api.wait_for_delivery(api.publish(), "delivered")

    api.wait_for_delivery(early, "delivered")


def test_a_transaction_that_spans_a_handover_is_found_by_the_new_owner(hookd, database, receiver):
    hookd.api.create_endpoint(receiver.url)
    with database.connect() as slow:
        early = publish_in(slow)
        hookd.restart()
        hookd.api.wait_for_delivery(hookd.api.publish(), "delivered")

    hookd.api.wait_for_delivery(early, "delivered")


@pytest.mark.parametrize(("method", "status"), [("PATCH", "dead"), ("DELETE", "cancelled")])
def test_a_publish_that_commits_after_its_endpoint_has_ended_is_not_sent(
    api, database, receiver, method, status
):
    endpoint = api.create_endpoint(receiver.url)
    api.wait_for_delivery(api.publish(), "delivered")
    with database.connect() as slow:
        event = publish_in(slow)
        change = {"status": "disabled"} if method == "PATCH" else None
        assert api.request(method, f"/v1/endpoints/{endpoint['id']}", change).status < 300

    api.wait_for_delivery(event, status, attempt_count=0)


def test_a_locked_row_is_passed_over_and_not_forgotten(api, database, receiver):
    endpoint = api.create_endpoint(receiver.url, status="paused")
    locked, *others = api.publish_many(10)
    with database.connect() as operator:
        operator.execute("SELECT FROM hookd.queue WHERE event_id = %s FOR UPDATE", [locked])
        api.change_endpoint(endpoint, status="active")
        api.wait_for_deliveries(len(others), "delivered")

    api.wait_for_delivery(locked, "delivered")


@pytest.mark.parametrize(("reply", "status"), [(200, "delivered"), (400, "cancelled")])
def test_a_result_is_recorded_although_its_row_changes_under_the_write(
    api, database, receiver, reply, status
):
    receiver.script(Reply(reply, hold=True))
    api.create_endpoint(receiver.url, timeout="2m")
    event = api.publish()
    receiver.wait_for(1)

    with database.connect() as canceller:
        canceller.execute("UPDATE hookd.queue SET stop_reason = 'cancelled'")
        receiver.release()
        database.wait_for_a_blocked_session()

    api.wait_for_delivery(event, status, attempt_count=1, last_status_code=reply)


@pytest.mark.parametrize("change", ["url", "status"])
def test_a_claim_planned_before_its_endpoint_changed_takes_nothing(
    start_hookd, start_proxy, database, start_receiver, change
):
    proxy = start_proxy(database.cluster.port)
    api = start_hookd(database_url=database.url_via(proxy.port)).api
    old, new = start_receiver(HOLD), start_receiver()
    endpoint = api.create_endpoint(old.url, max_concurrency=1)
    api.publish_many(2)
    [first] = old.wait_for(1)
    # This round has looked for changes already, and the next begins with the claim.
    last_look = proxy.stall("queue_discover_1")
    wait_until(lambda: last_look.link)
    api.change_endpoint(endpoint, **{change: {"url": new.url, "status": "paused"}[change]})
    old.release()
    api.wait_for_delivery(first.event_id, "delivered")

    last_look.resume()

    if change == "url":
        new.wait_for(1)
    stays(lambda: len(old.requests) == 1, 0.3)


def test_a_daemon_claims_its_own_events_without_discovering_them(api, database, receiver):
    api.create_endpoint(receiver.url)
    api.wait_for_delivery(api.publish(), "delivered")
    database.sql("""CREATE OR REPLACE FUNCTION hookd.committed_since(snapshot pg_snapshot)
                    RETURNS TABLE (txid xid8) LANGUAGE sql STABLE AS 'SELECT NULL::xid8'""")

    for _ in range(3):
        api.wait_for_delivery(api.publish(), "delivered")


def test_an_attempt_number_beyond_16_bits(api, database, receiver):
    endpoint = api.create_endpoint(receiver.url, status="paused")
    event = api.publish()
    database.sql("UPDATE hookd.queue SET attempt_count = 32767, schedule_start = 32767")

    api.change_endpoint(endpoint, status="active")

    api.wait_for_delivery(event, "delivered", attempt_count=32768)


def test_more_endpoints_at_once_than_one_round_reports(api, database, receiver):
    api.create_endpoint(receiver.url)
    api.wait_for_delivery(api.publish(), "delivered")
    database.clone_endpoint(1599)

    api.publish()

    receiver.wait_for(1 + 1600)


def test_a_commit_too_large_for_a_round_hides_nothing(api, database, receiver):
    api.create_endpoint(receiver.url, tenant="huge", status="paused")
    api.create_endpoint(receiver.url)
    api.wait_for_delivery(api.publish(), "delivered")

    with database.connect() as huge:
        huge.execute(FILL, [6000, "huge"])
        last_of_all = publish_in(huge)

    api.wait_for_delivery(last_of_all, "delivered")


@pytest.mark.parametrize("known_to_its_owner", [False, True])
def test_an_endpoint_whose_row_is_missing_is_reported_and_harms_no_other(
    hookd, api, database, receiver, known_to_its_owner
):
    api.create_endpoint(receiver.url, tenant="acme")
    if known_to_its_owner:
        api.wait_for_delivery(api.publish(), "delivered")
    with database.connect() as operator:
        publish_in(operator)
        operator.execute("DELETE FROM hookd.endpoints")

    hookd.wait_for_log("missing from the database")

    api.create_endpoint(receiver.url)
    api.wait_for_delivery(api.publish(), "delivered")


def test_many_open_breakers_cost_few_queries(hookd, api, database, receiver):
    api.create_endpoint(receiver.url)
    database.clone_endpoint(999)
    hookd.stop()
    database.sql("""UPDATE hookd.endpoint_health
                       SET failures = 10, distress = 10, failing_since = now(), probe_gap = '1 min',
                           next_probe_at = now() + '1 min'""")
    database.sql(PUBLISH, [None])
    leave_out_the_order_by_lag(database)
    started = time.monotonic()

    hookd.start()
    stays(lambda: not receiver.requests, 2)

    sweeps = statistics_of(
        hookd,
        database,
        """(SELECT sum(idx_scan) FROM pg_stat_user_indexes
             WHERE indexrelname IN ('queue_claim', 'queue_by_endpoint'))""",
    )
    assert sweeps <= 50 * (time.monotonic() - started)


@pytest.mark.parametrize("history", ["never used", "emptied", "nearly emptied"])
def test_a_queue_analysed_while_empty_is_not_scanned_once_full(
    hookd, api, database, start_receiver, history
):
    backlog, count = 20_000, 300
    leave_out_the_order_by_lag(database)
    wait_for_the_scans_at_start(hookd, database)
    database.sql("ALTER TABLE hookd.queue SET (autovacuum_enabled = off)")
    receiver, hung, limited = start_receiver(), start_receiver(HOLD), start_receiver(500)
    api.create_endpoint(receiver.url, retry_schedule=["10ms"])
    api.create_endpoint(hung.url, tenant="hung", timeout="2m", status="paused")
    api.create_endpoint(limited.url, tenant="down")
    doomed = api.create_endpoint(hung.url, tenant="doomed", status="paused")
    if history != "never used":
        fill(database, "hung", 10_000)
        database.sql("DELETE FROM hookd.queue")
    if history == "nearly emptied":
        fill(database, "hung", 1)
    database.sql("VACUUM ANALYZE hookd.queue")
    receiver.script(lambda request: 400 if request.attempt == 1 else 200)
    api.wait_for_delivery(api.publish(), "delivered")  # the plans are made now
    fill(database, "hung", backlog)

    api.publish_many(count)
    api.publish_many(30, tenant="down")
    api.publish_many(30, tenant="doomed")
    api.change_endpoint(doomed, status="disabled")
    api.wait_for_deliveries(count + 1, "delivered")
    hookd.wait_for_log("breaker opened")
    limited.wait_for(len(limited.requests) + 1)  # a probe, by when it has been swept

    # Discovering the backlog reads it once. A bad plan would read it in every round.
    assert statistics_of(hookd, database, "seq_tup_read + index_entries_read") < 4 * backlog


@pytest.mark.settings(disable_after="1s", idempotency_retention="2s", retry_schedule="1s,1s")
def test_tables_analysed_while_small_are_not_scanned_once_large(hookd, api, database, receiver):
    count = 2000
    api.create_endpoint(receiver.url, tenant="crowd", status="paused")
    for table in ["endpoints", "idempotency_keys"]:
        database.sql(f"ALTER TABLE hookd.{table} SET (autovacuum_enabled = off)")

    def publish_twice(key):
        for status in [202, 200]:
            api.post("/v1/events", api.event(idempotency_key=key)).expect(status)

    publish_twice("counted")
    database.sql("VACUUM ANALYZE hookd.endpoints, hookd.idempotency_keys")
    publish_twice("planned")
    database.clone_endpoint(count)
    database.sql(f"""INSERT INTO hookd.idempotency_keys
                     SELECT hookd.first_event_id(now() + '1 day'), 'crowd', n, ''
                       FROM generate_series(1, {count}) AS n""")

    receiver.script(400)
    failing = api.create_endpoint(receiver.url)
    for key in "abcde":
        publish_twice(key)
    wait_until(lambda: api.endpoint(failing)["status"] == "disabled")
    expiring = "SELECT 1 FROM hookd.idempotency_keys WHERE tenant = 'acme' AND key = 'e'"
    wait_until(lambda: not database.sql(expiring))

    # Discovering the new endpoints reads them once.
    for table in ["endpoints", "idempotency_keys"]:
        read = statistics_of(hookd, database, "seq_tup_read + index_entries_read", table)
        assert read < 4 * count, table


def fill(database, tenant, count):
    """Queue rows without events, which will do for an endpoint that stays paused."""
    database.sql(FILL, [count, tenant])


@pytest.mark.parametrize("deliver_at", [None, -3600, 1], ids=["now", "in the past", "all at once"])
def test_claims_step_over_the_dead_rows_that_a_snapshot_keeps(
    hookd, api, database, receiver, deliver_at
):
    count = 1500
    api.create_endpoint(receiver.url, max_concurrency=10)
    with database.connect() as report:
        report.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        report.execute("SELECT pg_current_xact_id()")

        api.publish_many(count, deliver_at=deliver_at and time_from_now(deliver_at))
        receiver.wait_for(count)

        # Starting each of 150 claims from the first row would read over 100,000 entries.
        assert statistics_of(hookd, database, "index_entries_read") < 20 * count
