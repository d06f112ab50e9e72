"""Erasing a tenant, judged by what a dump of the database still has."""

import contextlib
import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from harness import HOLD, MailServer, Reply, run_hookd, stays, wait_until
from harness.erasing import SETTINGS, erase, fill, progress_of, tables_with, wait_until_erased
from harness.svix import Svix

GONE, KEPT = "zqgone", "zqkept"

# Every table is in one of these four. When you add one, extend the erasure to suit.

# `fill` marks these, and the erasure must clear them.
MARKED = {
    *["attempts", "audit", "closed_deliveries", "drill_requests", "drills", "endpoint_health"],
    *["endpoint_revisions", "endpoints", "events", "former_subscriptions", "idempotency_keys"],
    *["inboxes", "keys", "outbox", "queue", "reconciliations", "replays", "routes", "tenants"],
    "applications",
}
# These hold a tenant's text only in passing. The test of what is under way stops it there.
IN_PASSING = {"changed_keys", "gathered", "notices", "untold"}
# This holds it sealed, so its test repeats a request.
SEALED = {"answers"}
# These hold none. Each has its columns that could hold text, all of them hookd's or the operator's.
HARMLESS = {
    "archive": "trouble",
    "archived_days": "",
    "archived_endpoints": "",
    "archived_tenants": "tenant",
    "closed_days": "stage",
    "copies": "",
    "days": "",
    "deleted_tenants": "tenant",
    "dry_run_slices": "",
    "encryption": "key_ids",
    "erasures": "tenant stage reached writers",
    "event_type_details": "name schemas group_name feature_flags",
    "event_types": "name description example schema key_fields guarantee",
    "follow_ups": "tenant kind",
    "former_key_fields": "name key_fields",
    "gaps": "tenant",
    "lags": "",
    "loans": "tenant",
    "migrations": "name checksum",
    "open_ids": "",
    "outages": "",
    "pending_fences": "",
    "pull_leases": "tenant",
    "pull_usage": "",
    "releases": "name",
    "replay_outcomes": "outcome",
    "replay_parts": "tenant",
    "replayed_deliveries": "old_status old_reason",
    "rollups": "tenant step",
    "room_probe": "filler",
    "settings": "",
    "stale_copies": "",
    "tallies": "measure tenants",
    "tenant_limits": "tenant guarantee",
    "turns": "tenant",
    "versions": "code_checksum",
}

TEXT_COLUMNS = r"""
    SELECT relname, coalesce(string_agg(attname, ' ' ORDER BY attnum) FILTER (
               WHERE format_type(atttypid, NULL) ~ 'text|char|name|json|bytea|guarantee'), '')
      FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
     WHERE relnamespace = 'hookd'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition
     GROUP BY relname"""
PUBLISH = "SELECT hookd.publish(%s, 'order.paid', %s::text, idempotency_key => %s)::text"


@pytest.fixture
def smtp():
    with contextlib.closing(MailServer()) as server:
        server.down()
        yield server


@pytest.fixture
def hookd(smtp, start_hookd):
    return start_hookd(smtp_url=smtp.url, **SETTINGS)


def count(database, table, condition="true"):
    return database.value(f"SELECT count(*) FROM hookd.{table} WHERE {condition}")


def assert_erased(api, database, erasure):
    done = wait_until_erased(api, erasure)
    assert tables_with(database.dump(), GONE) == set()
    return done


def test_every_table_is_erased_or_known_to_be_harmless(database):
    assert run_hookd("migrate", database_url=database.url).returncode == 0
    tables = dict(database.sql(TEXT_COLUMNS))
    erased = MARKED | IN_PASSING | SEALED
    assert erased <= set(tables)
    assert {name: tables[name] for name in set(tables) - erased} == HARMLESS


def test_nothing_of_the_tenant_is_left_and_all_of_another_is(hookd, api, database, start_receiver):
    operator = start_receiver(lambda request: Reply(200, request.body))
    api.create_endpoint(operator.url, tenant="hookd")
    fill(hookd, "acme", GONE, start_receiver())
    fill(hookd, "other", KEPT, start_receiver())
    wait_until(lambda: tables_with(database.dump(), KEPT) >= MARKED)
    assert tables_with(database.dump(), GONE) >= MARKED
    alerts = f"tenant = 'hookd' AND position('{GONE}' IN data) > 0"
    assert count(database, "events", alerts) > 0
    trail = api.list("/v1/audit", tenant="acme")
    others = [api.list(f"/v1/{name}", tenant="other") for name in ["events", "audit", "replays"]]

    erasure = erase(api)
    assert (erasure["tenant"], erasure["status"]) == ("acme", "running")
    assert api.get("/v1/tenants/acme").status == 404
    assert assert_erased(api, database, erasure)["events"] == 7

    assert tables_with(database.dump(), KEPT) >= MARKED
    assert others == [api.list(f"/v1/{n}", tenant="other") for n in ["events", "audit", "replays"]]
    for name in ["events", "deliveries", "attempts", "endpoints", "replays", "keys"]:
        assert api.list(f"/v1/{name}", tenant="acme") == []
    [entry, *older] = api.list("/v1/audit", tenant="acme")
    assert (entry["action"], entry["object"]) == ("DELETE /v1/tenants/{tenant}", "acme")
    assert entry["fields"] == {"erase": True, "erasure_id": erasure["id"]}
    assert [(e["id"], e["action"], e["object"], e["actor"]["key_id"]) for e in older] == [
        (e["id"], e["action"], e["object"], e["actor"]["key_id"]) for e in trail
    ]
    assert {e["actor"]["name"] for e in older} == {"********", trail[0]["actor"]["name"]}
    assert [each["id"] for each in api.list("/v1/erasures", tenant="acme")] == [erasure["id"]]

    def levels(**query):
        stats = api.get("/v1/stats", **query).expect(200)
        return stats["dead_letters"], stats["backlog"]["count"], stats["totals"]["delivered"]

    wait_until(lambda: levels(tenant="acme") == (0, 0, 1) and levels(tenant="other") == (1, 4, 1))
    assert "missing from the database" not in hookd.log


def test_alerts_and_notes_that_are_under_way_go_too(api, database, receiver):
    endpoint = api.create_endpoint(receiver.url)
    database.sql(f"""
        INSERT INTO hookd.notices (endpoint_id, type, last_error, held_until)
        SELECT id, 'endpoint.failing', '{GONE}', 'infinity' FROM hookd.endpoints;
        INSERT INTO hookd.gathered (endpoint_id, type, due_at, count, event_ids, last_error)
        SELECT id, 'delivery.dead', 'infinity', 1, '{{}}', '{GONE}' FROM hookd.endpoints;
        INSERT INTO hookd.inboxes (recipient, next_at) VALUES ('{GONE}@a.test', 'infinity');
        INSERT INTO hookd.untold (recipient, endpoint_id, type, notice_id, times)
        SELECT '{GONE}@a.test', id, 'endpoint.failing', 1, 1 FROM hookd.endpoints""")
    api.change_endpoint(endpoint, ordered=True, status="paused")
    with database.connect() as obstacle:
        # Holds the tenant's notes of ordering keys where they are.
        wait_until(lambda: obstacle.execute("SELECT hookd.try_to_lock_keys('acme')").fetchone()[0])
        api.publish(ordering_key=GONE)
        assert tables_with(database.dump(), GONE) >= IN_PASSING
        erasure = erase(api)
        wait_until(lambda: tables_with(database.dump(), GONE) == {"changed_keys"})
        assert progress_of(api, erasure)["status"] == "running"
    assert_erased(api, database, erasure)


def test_a_mail_to_a_shared_address_keeps_the_other_tenants_news(api, database, receiver, smtp):
    for tenant, marker in [("acme", GONE), ("other", KEPT)]:
        api.create_endpoint(receiver.url, tenant=tenant, description=marker)
    database.sql("""
        SELECT hookd.write_mail(array_agg(('agency@a.test', id, 'endpoint.failing', id, 1, now(),
                                           'refused', NULL)::hookd.untold), NULL, 'the link')
          FROM hookd.endpoints""")
    assert_erased(api, database, erase(api))
    smtp.up()
    [mail] = smtp.wait_for(1)
    assert mail.get_content().count("This endpoint is failing") == 1 and KEPT in mail.get_content()


def test_a_repeat_through_svixs_api_gets_no_stored_answer(api, database):
    def create(uid):
        body = {"uid": uid, "name": GONE if uid == "acme" else KEPT}
        return Svix(api).post("/app", body, key=uid).expect(201)["id"]

    def add_endpoint():
        return Svix(api).post("/app/acme/endpoint", {"url": f"https://{GONE}.test/"}, key="k")

    first, other = create("acme"), create("other")
    assert add_endpoint().expect(201) == add_endpoint().expect(201)
    assert_erased(api, database, erase(api))
    assert count(database, "answers") == 1
    assert add_endpoint().status == 404
    assert create("acme") != first and create("other") == other


def test_a_later_tenant_of_the_name_is_left_alone(hookd, api, database, start_receiver):
    fill(hookd, "acme", GONE, start_receiver())
    api.publish(GONE, idempotency_key="the-same")
    with database.connect() as obstacle:
        obstacle.execute("SELECT FROM hookd.replays FOR UPDATE")
        erasure = erase(api)
        fill(hookd, "acme", KEPT, start_receiver())
        later = api.publish(KEPT, idempotency_key="the-same")
        assert progress_of(api, erasure)["status"] == "running"
    assert assert_erased(api, database, erasure)["events"] == 8
    assert tables_with(database.dump(), KEPT) >= MARKED
    assert len(api.list("/v1/events", tenant="acme")) == 8
    repeat = api.event(KEPT, idempotency_key="the-same")
    assert api.post("/v1/events", repeat).expect(200)["event_id"] == later


def test_a_tenant_that_was_deleted_earlier_or_only_had_events(api, database, receiver):
    api.create_endpoint(f"{receiver.url}/{GONE}", description=GONE)
    api.wait_for_delivery(api.publish(GONE), "delivered")
    api.delete("/v1/tenants/acme", erase="false").expect(204)
    api.publish(GONE, tenant="un/listed")
    first = erase(api, "un%2Flisted")
    assert wait_until_erased(api, first)["events"] == 1
    assert assert_erased(api, database, erase(api))["events"] == 1
    assert wait_until_erased(api, erase(api))["events"] == 0

    api.delete("/v1/tenants/mistyped", erase="true").problem(404)
    api.delete("/v1/tenants/acme", erase="yes please").problem(422, field="erase")
    api.get("/v1/erasures/ers_0000000000000001").problem(404)
    assert api.list("/v1/audit", tenant="mistyped") == []


def test_a_tenants_own_key_erases_only_its_own_time(hookd, api, database):
    api.put("/v1/tenants/acme", {}).expect(200)
    former = api.publish(KEPT)
    api.delete("/v1/tenants/acme").expect(204)
    own = hookd.key_client("admin", "acme", name=GONE)
    own.publish(GONE)
    hookd.key_client("admin", "other").delete("/v1/tenants/acme", erase="true").problem(404)
    erasure = erase(own)
    assert own.get(f"/v1/erasures/{erasure['id']}").status == 401
    api.put("/v1/tenants/acme", {}).expect(200)  # which ends the wait for other daemons
    assert_erased(api, database, erasure)
    assert [event["event_id"] for event in api.list("/v1/events", tenant="acme")] == [former]


def test_a_key_that_another_daemon_still_trusts_leaves_nothing(hookd, api, database, start_hookd):
    elsewhere = start_hookd().key_client("admin", "acme")
    statuses = []

    def publish_until_refused():
        while 401 not in statuses:
            statuses.append(elsewhere.post("/v1/events", elsewhere.event(GONE)).status)

    publisher = threading.Thread(target=publish_until_refused)
    publisher.start()
    wait_until(lambda: statuses)
    erasure = erase(api)
    elsewhere.put("/v1/tenants/acme", {"name": GONE}).problem(401)
    publisher.join()
    assert assert_erased(api, database, erasure)["events"] == statuses.count(202)


def begin_upload(stack, hookd, key, path, body):
    """Sends the head, and waits until the key has passed. Gives a function that sends the rest."""
    data = json.dumps(body).encode()
    client = http.client.HTTPConnection(urlsplit(hookd.url).netloc, timeout=30)
    stack.callback(client.close)
    headers = {"Authorization": f"Bearer {key}", "Content-Length": len(data)}
    client.request("POST", path, headers=headers | {"Expect": "100-continue"})
    assert client.sock.recv(1000).startswith(b"HTTP/1.1 100")

    def finish():
        client.send(data)
        return client.getresponse().status

    return finish


def test_an_upload_that_outlasts_the_erasure_is_refused(hookd, api, database):
    Svix(api).new_app(uid="acme")
    own, other = hookd.key_client("admin", "acme"), hookd.key_client("publish", "other")
    uploads = [
        (own.key, "/v1/events", own.event(GONE)),
        (own.key, "/v1/events/batch", [own.event(GONE)]),
        (own.key, "/api/v1/app/acme/msg", {"eventType": "a.b", "payload": {"a": GONE}}),
        (other.key, "/v1/events", other.event(KEPT)),
    ]
    with contextlib.ExitStack() as stack:
        begun = [begin_upload(stack, hookd, *upload) for upload in uploads]
        wait_until_erased(api, erase(api))
        api.put("/v1/tenants/acme", {}).expect(200)
        Svix(api).get("/app/acme").expect(200)
        assert [finish() for finish in begun] == [401, 401, 401, 202]
    assert tables_with(database.dump(), GONE) == set()


def test_a_publish_that_waits_in_the_daemon_is_refused_too(hookd, api, database):
    own = hookd.key_client("publish", "acme")
    with ThreadPoolExecutor() as pool, database.connect() as application:
        application.execute(PUBLISH, ["acme", "{}", "held"])
        waiting = pool.submit(own.post, "/v1/events", own.event(GONE, idempotency_key="held"))
        database.wait_for_a_blocked_session()
        erase(api)
        waiting.result().problem(401)


def test_an_open_publish_is_waited_for_while_the_rest_goes(api, database, receiver):
    api.create_endpoint(receiver.url, status="paused")
    api.publish(GONE)
    with database.connect() as application:
        application.execute(PUBLISH, ["acme", json.dumps(GONE), GONE])
        erasure = erase(api)
        wait_until(lambda: progress_of(api, erasure)["waiting_for"] == "transaction")
        assert tables_with(database.dump(), GONE) == set()
        stays(lambda: progress_of(api, erasure)["status"] == "running")
    assert assert_erased(api, database, erasure)["events"] == 2
    assert count(database, "queue") == 0 and receiver.requests == []


def test_an_old_snapshot_routes_to_an_erased_endpoint_and_nothing_is_sent(api, database, receiver):
    api.create_endpoint(f"{receiver.url}/{GONE}")
    with database.connect() as application:
        application.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        assert_erased(api, database, erase(api))
        [(event,)] = application.execute(PUBLISH, ["acme", "{}", None])
    api.wait_for_delivery(event, "cancelled", reason="endpoint_deleted")
    assert receiver.requests == []


def test_a_reply_that_comes_afterwards_is_not_stored(hookd, api, database, start_receiver):
    late = Reply(302, GONE, {"location": f"https://{GONE}.test/"}, hold=True)
    receiver, healthy = start_receiver(late), start_receiver(HOLD)
    endpoint = api.create_endpoint(receiver.url, email=f"{GONE}@a.test")
    api.create_endpoint(healthy.url)
    api.publish(GONE)
    api.post(f"/v1/endpoints/{endpoint['id']}/drills", {"type": GONE, "force": True}).expect(202)
    receiver.wait_for(2)
    healthy.wait_for(1)
    assert_erased(api, database, erase(api))
    receiver.release()
    healthy.release()
    hookd.stop()  # which records the results of all requests first
    assert tables_with(database.dump(), GONE) == set()
    assert count(database, "attempts") == count(database, "notices") == 0
    assert count(database, "endpoint_health", "failures > 0") == 0


def test_another_daemon_finishes_a_large_erasure_after_a_crash(
    hookd, api, database, start_hookd, receiver
):
    api.create_endpoint(receiver.url, status="paused", description=GONE)
    api.publish_many(3000, data=GONE)
    database.clone_endpoint(699)
    wide = api.publish_many(3, data=GONE)
    with database.connect() as obstacle:
        obstacle.execute("SELECT FROM hookd.events WHERE event_id = %s FOR UPDATE", [wide[1]])
        erasure = erase(api)
        wait_until(lambda: progress_of(api, erasure)["events"] > 2000)
        hookd.kill()
    assert assert_erased(start_hookd().api, database, erasure)["events"] == 3003
    assert count(database, "deliveries") == 0
