"""The last release knows no content types, traces or filters, and must not get them wrong."""

import psycopg

from harness import wait_until

PARENT = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


def test_a_new_field_of_an_event_fences_at_the_commit_and_holds_up_nobody(
    release, start_hookd, database, receiver
):
    old, new = start_hookd(program=release), start_hookd()
    new.api.create_endpoint(receiver.url, format="data")
    database.cluster.sql(f'CREATE ROLE "app {database.name}" LOGIN')
    database.sql("SELECT hookd.grant_publish(%s)", [f'"app {database.name}"'])
    publish = """SELECT hookd.publish('acme', 'a', '"text"', content_type => 'text/plain')"""
    with (
        psycopg.connect(database.url) as open_for_long,
        psycopg.connect(database.url, user=f"app {database.name}") as app,
    ):
        open_for_long.execute(publish)
        old.api.publish("still admitted")
        app.execute(publish)
        app.commit()
        old.api.post("/v1/events", old.api.event()).problem(503, "outdated_daemon")
        new.api.publish("traced", traceparent=PARENT)

    wait_until(lambda: len(receiver.requests) == 4)
    got = {request.body: request.headers for request in receiver.requests}
    assert got[b"text"]["content-type"] == "text/plain"
    assert "traceparent" in got[b'"traced"']
    assert len(got) == 3


def test_a_trace_that_a_library_adds_fences_nobody_off(release, start_hookd, receiver):
    old, new = start_hookd(program=release), start_hookd()
    new.api.create_endpoint(receiver.url)
    new.api.post("/v1/events", new.api.event(), {"traceparent": PARENT}).expect(202)
    old.api.publish("still admitted")
    assert len(receiver.wait_for(2)) == 2


def test_the_last_release_obeys_a_filter_and_keeps_it(release, start_hookd, receiver):
    old, new = start_hookd(program=release), start_hookd()
    endpoint = new.api.create_endpoint(receiver.url, filter={"/n": 1})
    old.api.change_endpoint(endpoint, description="still admitted", status="active")

    events = old.api.publish_many(3)
    assert [each["event_id"] for each in old.api.deliveries()] == [events[1]]
    assert new.api.endpoint(endpoint)["filter"] == {"/n": 1}


def test_what_an_endpoint_wanted_before_the_upgrade_is_not_guessed(release, start_hookd, receiver):
    old = start_hookd(program=release)
    changed = old.api.create_endpoint(receiver.url, event_types=["a"], status="disabled")
    unchanged = old.api.create_endpoint(receiver.url, event_types=["b"])
    event_id = old.api.publish(type="a")
    old.api.change_endpoint(changed, event_types=["b"])

    rows = start_hookd().api.list(f"/v1/events/{event_id}/unmatched")
    causes = {row["endpoint_id"]: row["cause"] for row in rows}
    assert causes == {changed["id"]: "unknown", unchanged["id"]: "type"}
