"""Tenants take turns at background work, no row stops it, and no call works through a backlog."""

import base64
import contextlib
import os

import pytest

from harness import RESET, MailServer, Reply, wait_until
from harness.replays import (
    fill_queue,
    make_dead,
    make_missed,
    number_of,
    read,
    run,
    start,
    wait_for_end,
)


def clone(database, endpoint, count):
    """Gives the endpoint's tenant so many more like it."""
    database.sql(
        """INSERT INTO hookd.endpoints
           SELECT (jsonb_populate_record(e, jsonb_build_object('id', made.id))).*
             FROM hookd.endpoints e, (SELECT hookd.new_id() AS id FROM generate_series(1, %s)) made
            WHERE e.id = %s""",
        [count, number_of(endpoint)],
    )


def refuse_rows(database, table, condition):
    """Makes the database fail on each such row, as it would on a damaged one."""
    database.sql(
        f"ALTER TABLE hookd.{table} ADD CONSTRAINT bad CHECK (NOT ({condition})) NOT VALID"
    )


def transactions_that_wrote(database, table, condition):
    return database.value(f"SELECT count(DISTINCT txid) FROM hookd.{table} WHERE {condition}")


def test_replays_that_are_stuck_delay_no_other_tenant_and_then_rest(hookd, api, receiver, database):
    stuck, other = hookd.client(tenant="stuck"), api.create_endpoint(receiver.url)
    clone(database, stuck.create_endpoint(receiver.url, status="disabled"), 14)
    stuck.publish_many(50)
    database.sql("UPDATE hookd.endpoints SET status = 'paused' WHERE tenant = 'stuck'")
    make_missed(api, other, 20)
    jobs = [start(stuck) for _ in range(6)]

    assert run(api, other) == (20, 20, 0)
    wait_until(lambda: not database.sql("SELECT 1 FROM hookd.turns WHERE tenant = 'stuck'"))
    assert sum(read(api, job)["queued"] for job in jobs) == 15 * 4 * 8

    for job in jobs[:5]:
        api.delete(f"/v1/replays/{job['id']}").expect(200)
    database.sql("UPDATE hookd.endpoints SET status = 'disabled' WHERE tenant = 'stuck'")
    assert wait_for_end(api, jobs[5])["status"] == "done"
    wait_until(lambda: not database.sql("SELECT 1 FROM hookd.replay_parts"))


def test_a_tenant_with_little_work_passes_one_with_much(hookd, api, receiver, database):
    busy = hookd.client(tenant="busy")
    clone(database, busy.create_endpoint(receiver.url, status="disabled"), 999)
    busy.publish_many(200)
    endpoint = api.create_endpoint(receiver.url)
    make_missed(api, endpoint, 20)
    job = start(busy)

    assert run(api, endpoint) == (20, 20, 0)
    assert read(api, job)["skipped"] < 100_000


READERS = """SELECT pid FROM pg_stat_activity
              WHERE datname = current_database() AND wait_event = 'PgSleep'
                AND application_name = 'hookd jobs'"""


def start_slow_replays(hookd, receiver, database, tenants, seconds):
    """Each tenant replays one event for each of `seconds`, which its filter takes to read it."""
    database.sql(
        """CREATE OR REPLACE FUNCTION hookd.filterable(data bytea) RETURNS jsonb LANGUAGE sql AS $$
               SELECT pg_sleep((convert_from(data, 'UTF8')::json->>'seconds')::float)
                WHERE current_setting('application_name') = 'hookd jobs';
               SELECT convert_from(data, 'UTF8')::jsonb
           $$"""
    )
    started = []
    for tenant in tenants:
        slow = hookd.client(tenant=tenant)
        filtered = slow.create_endpoint(receiver.url, filter={"/n": 2})
        for each in seconds:
            slow.publish({"n": 1, "seconds": each})
        slow.change_endpoint(filtered, filter={"/n": 1})
        started.append((slow, start(slow, filtered, select="missed")))
    return started


def test_an_event_that_is_slow_to_filter_holds_up_no_other_tenant(hookd, api, receiver, database):
    other = api.create_endpoint(receiver.url)
    make_missed(api, other, 3)
    start_slow_replays(hookd, receiver, database, ["slow"], [3600])
    reader = wait_until(lambda: database.sql(READERS))

    assert run(api, other) == (3, 3, 0)
    assert database.sql(READERS) == reader


def test_many_slow_tenants_leave_room_for_the_others(hookd, api, receiver, database):
    other = api.create_endpoint(receiver.url)
    make_missed(api, other, 3)
    start_slow_replays(hookd, receiver, database, ["a", "b", "c"], [0.3, 3600])
    slow = "SELECT count(DISTINCT tenant) = 3 FROM hookd.turns WHERE slow_until IS NOT NULL"
    wait_until(lambda: database.value(slow))
    # A tenant gets a new row each time that it comes first in line, so one has been turned away.
    newest = database.value("SELECT max(id) FROM hookd.turns")
    wait_until(lambda: database.value("SELECT max(id) FROM hookd.turns") > newest + 3)

    assert run(api, other) == (3, 3, 0)
    assert len(database.sql(READERS)) == 1


def test_a_tenant_still_counts_as_slow_after_its_replay_has_ended(hookd, receiver, database):
    [(slow, replay)] = start_slow_replays(hookd, receiver, database, ["slow"], [0.3])
    wait_for_end(slow, replay)

    rows = "SELECT bool_and(due_at = slow_until) FROM hookd.turns WHERE tenant = 'slow'"
    wait_until(lambda: database.value(rows))


def test_a_bad_row_stops_only_its_own_part(hookd, api, start_receiver, database):
    bad, good = (api.create_endpoint(start_receiver().url, status="disabled") for _ in range(2))
    api.publish_many(20)
    for endpoint in (bad, good):
        api.change_endpoint(endpoint, status="active")
    refuse_rows(database, "queue", f"endpoint_id = {number_of(bad)}")
    job = start(api)

    api.wait_for_deliveries(20, "delivered", endpoint_id=good["id"])
    hookd.wait_for_log(f"{bad['id']} is put off")
    database.sql("ALTER TABLE hookd.queue DROP CONSTRAINT bad")
    assert wait_for_end(api, job)["queued"] == 40


@pytest.mark.parametrize("select, table", [("pending", "queue"), ("dead", "closed_deliveries")])
def test_a_purge_passes_a_locked_row_and_comes_back(api, receiver, database, select, table):
    endpoint = api.create_endpoint(receiver.url, status="paused")
    events = make_dead(api, endpoint, 600) if select == "dead" else api.publish_many(600)
    with database.connect() as outsider:
        outsider.execute(f"SELECT FROM hookd.{table} WHERE event_id = %s FOR UPDATE", events[:1])
        job = start(api, endpoint, "purges", select=select)
        wait_until(lambda: read(api, job)["queued"] == 599)
    assert wait_for_end(api, job)["queued"] == 600


def test_unknown_outcomes_are_woken_and_cancelled_outside_the_call(api, start_receiver, database):
    oracle = start_receiver(Reply(body={"status": "processed"}))
    endpoint = api.create_endpoint(start_receiver(RESET).url, guarantee="reconcile")
    fill_queue(database, endpoint, 1500, due=None, unresolved=True)
    with database.connect() as outsider:
        outsider.execute("SELECT FROM hookd.queue ORDER BY event_id LIMIT 1 FOR UPDATE")
        api.change_endpoint(endpoint, status="paused")
        api.change_endpoint(endpoint, status="active", reconcile_url=oracle.url, rate_limit=5)
        oracle.wait_for(1)
        wait_until(
            lambda: database.value("SELECT count(*) FROM hookd.queue WHERE due_at IS NULL") == 1
        )
        assert transactions_that_wrote(database, "queue", "true") > 5
        api.delete(f"/v1/endpoints/{endpoint['id']}").expect(204)
        wait_until(lambda: database.value("SELECT count(*) FROM hookd.queue") == 1)
    wait_until(lambda: not database.sql("SELECT 1 FROM hookd.queue"))


def test_a_large_tenant_is_deleted_in_slices_and_is_gone_at_the_answer(
    hookd, api, receiver, database
):
    clone(database, api.create_endpoint(receiver.url, status="paused"), 999)
    api.publish()
    own = hookd.key_client("admin", "acme")
    own.get("/v1/whoami").expect(200)
    database.sql("""SELECT hookd.add_key(md5(n::text), 'link', 'portal', 'acme', false, '1 hour')
                      FROM generate_series(1, 1500) n""")

    api.delete("/v1/tenants/acme").expect(204)

    own.get("/v1/whoami").problem(401)
    assert api.list("/v1/endpoints") == database.sql("SELECT 1 FROM hookd.keys") == []
    assert transactions_that_wrote(database, "endpoints", "secret IS NULL") > 1
    assert database.sql("SELECT tenant FROM hookd.deleted_tenants") == [("acme",)]
    assert len(api.list("/v1/audit", object="acme")) == 1
    api.create_endpoint(receiver.url)
    event = api.publish()
    api.wait_for_delivery(event, "delivered")
    assert receiver.event_ids == [event]


def test_a_deletion_that_is_broken_off_is_finished(hookd, api, receiver, database):
    locked, free = (api.create_endpoint(receiver.url) for _ in range(2))
    with database.connect() as outsider:
        outsider.execute(
            "SELECT FROM hookd.endpoints WHERE id = %s FOR UPDATE", [number_of(locked)]
        )
        database.sql("SELECT hookd.delete_tenant('acme')")
        wait_until(lambda: api.get(f"/v1/endpoints/{free['id']}").status == 404)
        later = api.create_endpoint(receiver.url)
    wait_until(lambda: [endpoint["id"] for endpoint in api.list("/v1/endpoints")] == [later["id"]])


def test_an_event_with_many_deliveries_is_erased_whole_at_the_answer(api, receiver, database):
    receiver.script(Reply(400, "personal"))
    clone(database, api.create_endpoint(receiver.url, retry_schedule=["1h"]), 249)
    event = api.publish()
    api.wait_for_attempts(250)

    api.delete(f"/v1/events/{event}/data").expect(204)

    assert {attempt["response_body"] for attempt in api.attempts(event_id=event)} == {None}
    assert {delivery["reason"] for delivery in api.deliveries(event_id=event)} == {"erased"}
    assert database.value("SELECT count(DISTINCT closed_at) FROM hookd.closed_deliveries") == 3


def add_notices(database, tenant, type="endpoint.failing"):
    database.sql(
        """INSERT INTO hookd.notices (endpoint_id, type)
           SELECT id, %s FROM hookd.endpoints WHERE tenant = %s""",
        [type, tenant],
    )


def test_a_tenants_alert_passes_anothers_flood(hookd, api, receiver, database):
    clone(database, api.create_endpoint(receiver.url, tenant="loud"), 399)
    quiet = api.create_endpoint(receiver.url)
    hookd.stop()
    for tenant in ["loud", "loud", "loud", "acme"]:
        add_notices(database, tenant)
    hookd.start()
    wait_until(lambda: not database.sql("SELECT 1 FROM hookd.notices"))
    references = [event["reference"] for event in api.list("/v1/events", tenant="hookd")[::-1]]
    assert len(references) == 1201 and references.index(quiet["id"]) < 500


@pytest.fixture
def smtp():
    with contextlib.closing(MailServer()) as server:
        yield server


def test_a_tenants_mail_passes_anothers_flood(start_hookd, smtp, receiver, database):
    api = start_hookd(smtp_url=smtp.url).api
    clone(database, api.create_endpoint(receiver.url, tenant="loud"), 99)
    database.sql("UPDATE hookd.endpoints SET email = id || '@loud.test'")
    api.create_endpoint(receiver.url, email="ops@acme.test")
    smtp.stalling = True
    add_notices(database, "loud")
    wait_until(lambda: database.value("SELECT count(*) FROM hookd.outbox") == 100)
    add_notices(database, "acme")
    wait_until(lambda: database.value("SELECT count(*) FROM hookd.outbox") == 101)
    smtp.stalling = False
    assert "ops@acme.test" in [mail["To"] for mail in smtp.wait_for(3)[:3]]


@pytest.mark.parametrize("table", ["untold", "outbox"])
def test_a_bad_alert_or_mail_stops_no_other(start_hookd, smtp, receiver, database, table):
    hookd = start_hookd(smtp_url=smtp.url)
    for name in ["a", "bad", "c"]:
        hookd.api.create_endpoint(receiver.url, email=f"{name}@acme.test")
    refuse_rows(database, table, "recipient = 'bad@acme.test'")
    add_notices(database, "acme")

    assert sorted(mail["To"] for mail in smtp.wait_for(2)) == ["a@acme.test", "c@acme.test"]
    hookd.wait_for_log("is put off")
    assert database.sql("SELECT 1 FROM hookd.notices UNION ALL SELECT 1 FROM hookd.untold") == [
        (1,)
    ]


def test_a_locked_inbox_stops_no_other(start_hookd, smtp, receiver, database):
    api = start_hookd(smtp_url=smtp.url).api
    for name in ["locked", "free"]:
        api.create_endpoint(receiver.url, email=f"{name}@acme.test")
    add_notices(database, "acme")
    smtp.wait_for(2)
    with database.connect() as outsider:
        outsider.execute("SELECT FROM hookd.inboxes WHERE recipient LIKE 'locked@%' FOR UPDATE")
        add_notices(database, "acme", "endpoint.recovered")
        assert smtp.wait_for(3)[2]["To"] == "free@acme.test"
    assert smtp.wait_for(4)[3]["To"] == "locked@acme.test"


def test_secrets_that_do_not_open_keep_no_others_from_being_sealed(hookd, api, receiver, database):
    damaged = api.create_endpoint(receiver.url, tenant="damaged")
    clone(database, damaged, 110)
    sound = api.create_endpoint(receiver.url)
    database.sql("UPDATE hookd.endpoints SET secret = 'damaged' WHERE tenant = 'damaged'")
    hookd.restart(encryption_key=base64.b64encode(os.urandom(32)).decode())
    assert sound["secret"] not in str(database.sql("SELECT secret FROM hookd.endpoints"))
    hookd.wait_for_log("encryption: endpoint ep_")


def test_a_slow_job_holds_up_no_replay(api, receiver, database):
    endpoint = api.create_endpoint(receiver.url)
    with database.connect() as outsider:
        outsider.execute("LOCK hookd.rollups, hookd.gathered")
        make_missed(api, endpoint, 20)
        database.wait_for_a_blocked_session()
        assert run(api, endpoint) == (20, 20, 0)
