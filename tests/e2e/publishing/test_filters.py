"""Filters on an event's data, held against a model of the rule."""

import json
import random

import psycopg
import pytest

from harness import run_hookd, wait_until
from harness.filter_model import OPERATORS, passes

URL = "https://here.test/a"  # nothing is sent to it

NUMBERS = [
    *["0", "-0.0", "0e99999", "1", "1.0", "10E-1", "-1", "0.1", "100", "1e+0002"],
    *["9007199254740992", "9007199254740993", "1e400", "1" + "0" * 400, "1e1999", "1e2000"],
    *["1e999999", "10e999998", "2e999999", "-1e999999", "1e-999999", "2e-999999", "-1e-99999"],
    *["1e-2001", "1e-2002", "1e" + "9" * 30, "1e-" + "9" * 30, "1." + "0" * 900 + "1"],
]
STRINGS = [
    *['""', '"a"', r'"\u0061"', '"ab"', '"B"', '"1"', '"é"', r'"\u00e9"', '"😀"'],
    *[r'"\ud83d\uDE00"', r'"a\u0000"', r'"a\u0000b"', r'"a\u0001"', r'"a\u0001\u0001"'],
    *[r'"a\\u0000"', r'"a\"\\"', r'"a\n"', '"a#"', '" 1e999999"', r'"\":1e999999"'],
    *['"' + "7" * 70 + '"', '"$ || @"'],
]
SCALARS = [*NUMBERS, *STRINGS, "true", "false", "null"]
ONLY_IN_EVENTS = ["1" + "0" * 140000, "1." + "0" * 20000 + "1", "1e" + "9" * 2000, "{}", "[1]"]
KEYS = ["a", "0", "1", "01", "", "a/b~", '"\\', "\x00é"]


def pointer_to(*keys):
    return json.dumps("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))


def random_data(rng, values, depth=2):
    kind = rng.choice(["object", "object", "array", "scalar"]) if depth else "scalar"
    if kind == "scalar":
        return rng.choice(values)
    parts = [random_data(rng, values, depth - 1) for _ in range(rng.randint(1, 6))]
    if kind == "array":
        padding = ["[]"] * rng.choice([0, 250])  # a long array is searched in another way
        return f"[{','.join(parts + padding)}]"
    return "{" + ", ".join(f"{json.dumps(rng.choice(KEYS))}: {part}" for part in parts) + "}"


def random_filter(rng, values):
    def operand(operator):
        if operator == "in":
            return f"[{','.join(rng.sample(values, 3))}]"
        choices = {"exists": ["true", "false"], "prefix": STRINGS[:4], "contains": values}
        return rng.choice(choices.get(operator, [v for v in values if v[0] not in "tfn"]))

    def member(pointer):
        operators = rng.sample(list(OPERATORS), rng.choice([1, 1, 2]))
        condition = "{" + ",".join(f'"{name}":{operand(name)}' for name in operators) + "}"
        return f"{pointer}:{rng.choice([condition] * 4 + [rng.choice(values)])}"

    def alternative():
        lengths = rng.choice([[0], [1], [1], [2], [0, 1]])
        return "{" + ",".join(member(pointer_to(*rng.choices(KEYS, k=k))) for k in lengths) + "}"

    return rng.choice([alternative(), f"[{alternative()},{alternative()}]"])


def body(api, **texts):
    """A request whose members are given as JSON text."""
    members = {"tenant": json.dumps(api.tenant)} | texts
    return "{" + ",".join(f'"{name}":{text}' for name, text in members.items()) + "}"


def create(api, filter):
    return api.post("/v1/endpoints", body(api, url=f'"{URL}"', status='"paused"', filter=filter))


def check_routing(api, url, filters, events):
    """Publishes the events over HTTP and in SQL by turns, and holds the deliveries to the model."""
    endpoints = {create(api, filter).expect(201)["id"]: filter for filter in filters}
    lines = "\n".join(body(api, type='"t"', data=data) for data in events[::2])
    receipts = api.post("/v1/events/batch", lines).expect(202)["data"]
    published = {each["event_id"]: data for each, data in zip(receipts, events[::2], strict=True)}
    with psycopg.connect(url, client_encoding="UTF8") as app:
        for data in events[1::2]:
            [(event,)] = app.execute("SELECT hookd.publish(%s, 't', %s::text)", [api.tenant, data])
            published[str(event)] = data
    routed = {(each["event_id"], each["endpoint_id"]) for each in api.deliveries(tenant=api.tenant)}
    for event, data in published.items():
        for endpoint, filter in endpoints.items():
            assert ((event, endpoint) in routed) == passes(filter, data), (filter, data[:500])
    assert 0 < len(routed) < len(events) * len(filters)


@pytest.fixture
def api(shared_api):
    return shared_api


@pytest.fixture
def url(shared_hookd):
    return shared_hookd.settings["database_url"]


def test_each_value_compares_rightly_with_each_other(api, url):
    filters = [f'{{"/v":{value}}}' for value in SCALARS]
    filters += [f'{{"/v":{{"gt":{value}}}}}' for value in NUMBERS + STRINGS]
    filters += [f'{{"/v":{{"prefix":{value}}}}}' for value in STRINGS]
    check_routing(api, url, filters, [f'{{"v":{value}}}' for value in SCALARS + ONLY_IN_EVENTS])


def test_a_preview_says_what_the_rule_says(api):
    rng = random.Random(2)
    values = ["1", "1.0", "2e999999", '"a"', r'"a\u0000"', "true", "null"]
    outcomes = set()
    for _ in range(150):
        filter, data = random_filter(rng, values), random_data(rng, values + ONLY_IN_EVENTS[1:])
        shown = api.post("/v1/preview", body(api, filter=filter, data=data)).expect(200)
        assert shown["matches"] == passes(filter, data) == (not shown["reasons"]), (filter, data)
        assert None not in shown["reasons"]
        outcomes.add(shown["matches"])
    assert outcomes == {True, False}


def test_random_filters_route_as_the_rule_says(api, url):
    rng = random.Random(1)
    values = ["1", "1.0", "2e999999", "20e999998", '"a"', r'"a\u0000"', "true", "null"]
    filters = [random_filter(rng, values) for _ in range(70)]
    filters += [f'{{{pointer_to(*keys)}:{{"contains":{v}}}}}' for v in values for keys in ([], "0")]
    check_routing(api, url, filters, [random_data(rng, values) for _ in range(60)])


def test_no_payload_makes_routing_fail(api, url):
    odd = [r'"\ud800"', r'"\udc00\ud800"', r'{"\uD800\u0000":"\\\ud83d\ude00\ude00"}', "1e999999"]
    odd += ["[" * 255 + "]" * 255, "[" + "1e-9999," * 500 + "0]", '"' + "1" * 200000 + '"']
    events = [f'{{"n":1,"odd":{value},"n":{n}}}' for value in odd for n in (2, 2, 0)] + odd[:4]
    filters = ['{"/n":2}', r'{"/odd":"\ufffd"}', '{"/odd":{"contains":0}}', '{"":{"gt":1}}']
    check_routing(api, url, filters, events)


def test_a_sql_ascii_database_filters_alike(start_hookd, database):
    start_hookd().stop()  # hookd no longer installs itself in such a database
    database.cluster.sql(
        "UPDATE pg_database SET encoding = pg_char_to_encoding('SQL_ASCII') WHERE datname = %s",
        [database.name],
    )
    filters = [f'{{"/é":{{"{name}":{value}}}}}' for value in STRINGS[6:11] for name in ("eq", "gt")]
    events = [rf'{{"\u00e9":{value},"b":"\ud800"}}' for value in STRINGS]
    check_routing(start_hookd().api, database.url, filters, events)


def test_a_bad_filter_is_refused_with_its_place(api):
    for filter, words in [
        ('{"total":1}', '"total": is not a JSON Pointer'),
        ('[{"/a":1},{"/b":{"nin":[1]}}]', 'item 1: "/b": "nin": unknown operator; there are eq'),
        ('{"/a":"' + "x" * 8200 + '"}', "must be at most 8192 bytes"),
    ]:
        assert words in create(api, filter).problem(422, field="filter")


def test_a_filter_reads_back_as_written_and_can_be_changed_or_cleared(api):
    written = '{"/n": {"gte": 1.50e0}}'
    created = create(api, written)
    assert written.encode() in created.body
    endpoint = created.expect(201)

    def deliveries(n):
        return api.post("/v1/events", api.event({"n": n})).expect(202)["deliveries"]

    assert (deliveries(1), deliveries(2)) == (0, 1)
    api.change_endpoint(endpoint, description="keeps the filter")
    assert deliveries(1) == 0
    test = api.post(f"/v1/endpoints/{endpoint['id']}/test").json
    assert api.delivery(test["event_id"])
    api.change_endpoint(endpoint, filter={"/n": 1}, event_types=[*"abcdefghijklmnopq", "order.*"])
    assert (deliveries(1), deliveries(2)) == (1, 0)
    for nothing in ({}, None):
        assert api.change_endpoint(endpoint, filter=nothing)["filter"] == nothing
        assert deliveries(2) == 1


def test_a_replay_of_missed_events_obeys_the_filter(api, receiver):
    endpoint = api.create_endpoint(receiver.url, status="disabled", filter={"/n": {"in": [1, 3]}})
    events = api.publish_many(5)
    api.change_endpoint(endpoint, status="active")

    replay = api.post("/v1/replays", {"endpoint_id": endpoint["id"], "select": "undelivered"}).json
    wait_until(lambda: api.get(f"/v1/replays/{replay['id']}").json["status"] == "done")
    wanted = [events[1], events[3]]
    assert sorted(each["event_id"] for each in api.deliveries(tenant=api.tenant)) == wanted
    assert sorted(each.event_id for each in receiver.wait_for(2)) == wanted


def test_a_portal_link_sets_a_filter_unless_it_is_locked(api, shared_hookd):
    portal = shared_hookd.key_client("portal", api.tenant)
    endpoint = portal.create_endpoint(URL, tenant=api.tenant, filter={"/n": 1})
    portal.change_endpoint(endpoint, filter={"/n": {"gt": 0.5}})
    api.change_endpoint(endpoint, locked=["filter"])
    path = f"/v1/endpoints/{endpoint['id']}"

    for other in (None, {"/n": 1}):
        portal.patch(path, {"filter": other}).problem(403, field="filter")
    # A double cannot tell this bound from the locked one.
    portal.patch(path, '{"filter":{"/n":{"gt":0.49999999999999999999}}}')
    assert b'{"gt": 0.5}' in api.get(path).body


def test_filtering_takes_no_transaction_id_for_each_event(api, url):
    create(api, '{"/a":{"contains":1}}').expect(201)
    publish = "SELECT hookd.publish(%s, 't', %s::text) FROM generate_series(1, 70)"
    writers = "SELECT count(DISTINCT xmin::text), count(*) FROM hookd.queue WHERE tenant = %s"
    with psycopg.connect(url) as app:
        app.execute(publish, [api.tenant, r'{"a":[1],"b":"\u0000"}'])
        assert app.execute(writers, [api.tenant]).fetchone() == (1, 70)


def test_hookd_publish_filters_and_carries_content_and_a_trace(api, shared_hookd, receiver):
    api.create_endpoint(receiver.url, format="data", filter={"": {"prefix": "id,"}})
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    fields = {"content_type": "text/csv", "traceparent": f"00-{trace}-00f067aa0ba902b7-01"}
    lines = "\n".join(json.dumps(api.event(text, **fields)) for text in ["no,id", "id,é\n1,2\n"])

    done = run_hookd("publish", "--url", shared_hookd.url, "--key", api.key, stdin=lines)
    assert done.stdout == "Accepted 2 events, making 1 delivery.\n", done.stderr
    [request] = receiver.wait_for(1)
    assert (request.body.decode(), request.headers["content-type"]) == ("id,é\n1,2\n", "text/csv")
    assert request.headers["traceparent"].startswith(f"00-{trace}-")


def test_an_automatic_replay_and_a_dry_run_obey_the_filter(api, receiver):
    endpoint = api.create_endpoint(receiver.url, auto_replay=True, filter={"/n": {"ne": 1}})
    api.change_endpoint(endpoint, status="disabled")
    wanted, _, erased = api.publish_many(3)
    api.delete(f"/v1/events/{erased}/data").expect(204)

    dry_run = api.post("/v1/replays", {"endpoint_id": endpoint["id"], "dry_run": True}).json
    assert dry_run["total"] == 1
    api.change_endpoint(endpoint, status="active")
    api.wait_for_delivery(wanted, "delivered")
    assert [each["event_id"] for each in api.deliveries(tenant=api.tenant)] == [wanted]
