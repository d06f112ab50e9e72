"""Moves that meet retention, a change or a failover at the worst moment."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.archive import accept_old, make_endpoints_old, wait_for_empty_queue
from harness.replays import start

RETENTION, MOVING = 1, 2


@contextlib.contextmanager
def held_up(database, work):
    """Takes the turn at this work, as another daemon would, so that no daemon does any."""
    with database.connect() as other:
        other.execute("SELECT pg_advisory_xact_lock(1752132413, %s)", [work])
        yield


def copy_old_day(hookd, database):
    """While retention is held up, the day is then in both databases."""
    hookd.restart(archive_after="3d")
    wait_until(lambda: database.sql("SELECT 1 FROM hookd.closed_days WHERE copied = upper(ids)"))


def url_to_stall(archive, proxy):
    return archive.url_via(proxy.port) + " sslmode=disable"


def test_a_day_that_is_truncated_under_a_second_copy_keeps_its_first(
    hookd, database, archive, start_proxy
):
    proxy = start_proxy(archive.port)
    events = accept_old(database, 3, days=6)
    with held_up(database, RETENTION):
        copy_old_day(hookd, database)
        hookd.stop()
        events += accept_old(database, 1, days=6)  # which can only move row by row
        picked = proxy.stall("PARTITION OF")
        moving = {"archive_after": "1s", "idempotency_retention": "1s"}
        hookd.start(archive_url=url_to_stall(archive, proxy), **moving)
        wait_until(lambda: picked.link, "events to be picked")
    archive.run("prune", "--before", "30d", archive_url=None)
    assert archive.events_left() == events[3:]
    picked.resume()
    wait_until(lambda: not archive.events_left())
    assert archive.events() == events


@pytest.mark.parametrize("meanwhile", ["resent", "erased"])
def test_a_change_does_not_bring_back_a_copy_that_has_since_been_replaced(
    start_hookd, api, receiver, database, archive, start_proxy, meanwhile
):
    api.create_endpoint(receiver.url)
    event = api.publish()
    resend = f"/v1/deliveries/{api.wait_for_delivery(event, 'delivered')['id']}/resend"
    archive.move()
    proxy = start_proxy(archive.port)
    slow = start_hookd(archive_url=url_to_stall(archive, proxy)).api
    fetched = proxy.stall("AS lent_events")

    with ThreadPoolExecutor() as pool:
        late = pool.submit(slow.post, resend)
        wait_until(lambda: fetched.link, "the event to be fetched")
        if meanwhile == "resent":
            api.post(resend).expect(202)
            wait_for_empty_queue(database)
        else:
            api.delete(f"/v1/events/{event}/data").expect(204)
        archive.move()
        assert archive.events_left() == []
        fetched.resume()

    # A machine that is too busy runs into the archive's deadline, and a client then tries again.
    answer = slow.post(resend) if late.result().status == 503 else late.result()
    if meanwhile == "resent":
        answer.expect(202)
        wait_for_empty_queue(database)
        assert [attempt["number"] for attempt in api.attempts()] == [1, 2, 3]
    else:
        answer.problem(409, "wrong_state")
        assert api.get(f"/v1/events/{event}").expect(200)["data"] is None


def test_an_attempt_of_a_withdrawn_replay_stays_with_its_event(
    start_hookd, start_receiver, database, archive
):
    hookd = start_hookd(retry_schedule="1h")
    api = hookd.api
    [event] = accept_old(database, 1, days=6)
    endpoint = api.create_endpoint(start_receiver(500).url)
    make_endpoints_old(database)
    with held_up(database, RETENTION):
        copy_old_day(hookd, database)
        replay = start(api, endpoint, select="missed")
        attempts = api.wait_for_attempts(1, event_id=event)
        api.delete(f"/v1/replays/{replay['id']}", withdraw="true").expect(200)
        wait_for_empty_queue(database)
    archive.move()
    assert database.sql("SELECT 1 FROM hookd.attempts") == []
    assert api.attempts(event_id=event) == attempts


def test_retention_does_not_uncover_the_archives_copy_of_erased_data(
    start_hookd, database, archive
):
    api = start_hookd(retention="forever").api
    [event] = accept_old(database, 1, days=30)
    archive.move()
    with ThreadPoolExecutor() as pool, held_up(database, MOVING):
        pool.submit(api.delete, f"/v1/events/{event}/data")
        wait_until(lambda: database.sql("SELECT 1 FROM hookd.stale_copies"))
        database.sql(
            "INSERT INTO hookd.idempotency_keys VALUES (hookd.first_event_id('2001-01-01Z'),"
            " 'acme', 'removed after the events', '')"
        )
        start_hookd(retention="30d")
        wait_until(lambda: not database.sql("SELECT 1 FROM hookd.idempotency_keys"))
        assert api.get(f"/v1/events/{event}").expect(200)["data"] is None


def test_a_day_is_copied_again_if_the_archive_has_lost_it(hookd, database, archive):
    events = accept_old(database, 3, days=6)
    with held_up(database, RETENTION):
        copy_old_day(hookd, database)
        hookd.stop()
    archive.sql("DELETE FROM hookd_archive.events")
    archive.sql("UPDATE hookd_archive.source SET copies = 0")
    assert "has lost history" not in archive.move()
    assert (archive.events(), archive.events_left()) == (events, [])

    archive.sql("UPDATE hookd_archive.source SET copies = 0")
    assert "has lost history" in archive.move()
