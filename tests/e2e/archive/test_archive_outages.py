"""An archive that is away, slow or full, and kills in the middle of a move."""

import contextlib
import os
import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import ADMIN_KEY, Publisher, SmallDisk, run_hookd, wait_until
from harness.archive import GIVEN_URL, Archive, accept_old, wait_for_empty_queue
from harness.replays import read, start, wait_for_end

SEED = int(os.environ.get("HOOKD_TEST_SEED", "1"))


def test_only_what_needs_an_absent_archive_fails(
    start_hookd, receiver, database, archive, start_proxy
):
    proxy = start_proxy(archive.port)
    hookd = start_hookd(archive_url=archive.url_via(proxy.port))
    api = hookd.api
    endpoint = api.create_endpoint(receiver.url)
    old = api.publish()
    wait_for_empty_queue(database)
    archive.move()
    proxy.cut()
    accept_old(database, 1, days=9, tenant="late")
    database.sql("UPDATE hookd.archive SET moved_before = now() - interval '9 days'")
    hookd.restart(archive_after="3d")

    new = api.publish_many(3)
    api.wait_for_delivery(new[0], "delivered")
    wait_for_empty_queue(database)
    for path in ("/v1/events", "/v1/deliveries", "/v1/attempts"):
        assert len(api.get(path, limit=2).expect(200)["data"]) == 2
        api.get(path, tenant="late").expect(200)
        api.get(path).problem(503, "archive_unavailable")
    for path in ("/v1/dead-letters", "/v1/deliveries?status=pending", "/readyz", "/v1/stats"):
        api.get(path).expect(200)
    api.delete(f"/v1/events/{new[0]}/data").expect(204)
    api.delete(f"/v1/events/{old}/data").problem(503, "archive_unavailable")
    replay = start(api, endpoint, select="all", dry_run=True)

    hookd.wait_for_log("archive: history stays in the first database for now")
    assert api.get("/v1/status").json["archive"]["behind_seconds"] > 4 * 86400
    assert "hookd_archive_behind_seconds 4" in api.get("/metrics").body.decode()
    status = run_hookd("status", url=hookd.url, key=ADMIN_KEY).stdout
    assert "Archive behind by     120.0h" in status and "in the archive: " in status
    assert read(api, replay)["counting"]

    proxy.restore()
    assert wait_for_end(api, replay)["total"] == 4
    wait_until(lambda: api.get(f"/v1/events/{old}").status == 200)
    wait_until(lambda: api.get("/v1/status").json["archive"]["behind_seconds"] == 0)
    assert api.get("/v1/status").json["archive"]["error"] is None


def test_an_archive_that_hangs_holds_up_nothing_else(
    start_hookd, receiver, database, archive, start_proxy
):
    proxy = start_proxy(archive.port)
    moving = {"archive_after": "1s", "idempotency_retention": "1s"}
    api = start_hookd(archive_url=archive.url_via(proxy.port), **moving).api
    api.create_endpoint(receiver.url)
    old = api.publish()
    wait_until(lambda: not archive.events_left())
    api.get(f"/v1/events/{old}").expect(200)
    proxy.hold()
    with ThreadPoolExecutor(12) as pool:
        reads = [pool.submit(api.get, f"/v1/events/{old}") for _ in range(12)]
        for _ in range(10):
            api.wait_for_delivery(api.publish(), "delivered")
        assert not any(each.done() for each in reads)
        proxy.restore()
        assert {each.result().status for each in reads} <= {200, 503}


def test_a_backup_of_the_archive_holds_up_moving_but_not_reading(hookd, api, database, archive):
    old = api.publish()
    archive.move()
    accept_old(database, 1, days=9)
    with psycopg.connect(archive.url) as backup:
        backup.execute("LOCK hookd_archive.events IN ACCESS SHARE MODE")
        hookd.restart(archive_after="3d")
        blocked = "SELECT 1 FROM pg_stat_activity WHERE %s = ANY (pg_blocking_pids(pid))"
        wait_until(lambda: archive.sql(blocked, [backup.info.backend_pid]))
        api.get(f"/v1/events/{old}").expect(200)
        hookd.wait_for_log("lock timeout")
    wait_until(lambda: not archive.events_left())


@pytest.mark.skipif(bool(GIVEN_URL), reason="the disk of a given archive cannot be filled")
def test_a_full_archive_keeps_the_originals(start_hookd, start_cluster, receiver, database):
    disk = SmallDisk()
    cluster = start_cluster(env=disk.env)
    archive = Archive(database, cluster)
    hookd = start_hookd(archive_url=archive.url)
    hookd.api.create_endpoint(receiver.url)
    old = hookd.api.publish()
    wait_for_empty_queue(database)
    archive.move()
    disk.fill(cluster.directory_of(archive.scratch))
    events = accept_old(database, 2000, days=5, tenant="other")
    assert "No space left" in archive.move(status=1)

    assert archive.events_left() == events and hookd.is_ready()
    hookd.api.get(f"/v1/events/{old}").expect(200)
    hookd.api.wait_for_delivery(hookd.api.publish(), "delivered")
    disk.enlarge()
    archive.move()
    assert archive.events_left() == [] and len(archive.events()) == 2002


class TestKills:
    @pytest.fixture
    def database(self, start_cluster):
        return start_cluster().create_database()

    @pytest.fixture
    def archive(self, database, start_cluster):
        with contextlib.closing(Archive(database, start_cluster())) as archive:
            yield archive

    def test_kills_in_the_middle_of_moves_lose_and_double_nothing(
        self, start_hookd, receiver, database, archive, start_proxy
    ):
        proxy = start_proxy(archive.port)
        settings = {
            "archive_url": archive.url_via(proxy.port),
            "retry_schedule": "50ms," * 9 + "1s",
        }
        settings |= {"archive_after": "1s", "idempotency_retention": "1s"}
        settings |= {"request_timeout": "1s", "lease_margin": "200ms"}
        daemons = [start_hookd(**settings) for _ in range(2)]
        api = daemons[0].api
        api.create_endpoint(receiver.url)
        chance = random.Random(SEED)

        def kill_archive():
            # A given archive is not ours to kill, so it loses its connections instead.
            if GIVEN_URL:
                proxy.cut()
                proxy.restore()
            else:
                kill(archive.scratch.cluster)

        def kill(victim):
            victim.kill()
            victim.start()

        def copies():
            return database.value("SELECT coalesce(max(copies), 0) FROM hookd.archive")

        kills = [kill_archive, lambda: kill(database.cluster), lambda: kill(daemons[0])]
        kills += [lambda: kill(daemons[1])]
        old = []
        with Publisher(*(daemon.api for daemon in daemons), gap=0.03) as publisher:
            for turn, strike in enumerate(chance.sample(kills * 2, 8)):
                old += accept_old(database, 1200, days=2 + turn, tenant="filler")
                old += accept_old(database, 5, days=2 + turn)
                wanted = copies() + chance.randint(1, 2)
                wait_until(lambda wanted=wanted: copies() >= wanted, "the move to be under way")
                database.sql("SELECT pg_sleep(%s)", [chance.uniform(0, 0.1)])
                strike()
        wait_until(lambda: not archive.events_left(), "all to have moved")

        stored = archive.events()
        assert len(stored) == len(set(stored)) and set(stored) >= set(old + publisher.accepted)
        events = [event["event_id"] for event in api.list("/v1/events", tenant="acme")]
        deliveries = api.deliveries(tenant="acme")
        assert len(events) == len(stored) - 8 * 1200
        assert [(d["event_id"], d["status"]) for d in deliveries] == [
            (event, "delivered") for event in events
        ]
        attempts = sorted((each["event_id"], each["number"]) for each in api.attempts())
        assert attempts == sorted(
            (d["event_id"], number + 1) for d in deliveries for number in range(d["attempt_count"])
        )
