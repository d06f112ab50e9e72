"""Applications, endpoints and event types, which both APIs see."""

import base64
import json

import nacl.signing
import pytest
from svix.webhooks import Webhook

from harness import in_parallel
from harness.svix import Svix, invalid, new_name, refusal

URL = "https://receiver.test/hook"


def imported_id(prefix):
    return f"{prefix}_2{new_name()[2:28]}"


def secret_of(size, prefix="whsec_"):
    return prefix + base64.b64encode(bytes(range(size))).decode()


def svix_headers(request):
    return {name: value for name, value in request.headers.items() if name.startswith("svix-")}


def test_an_application_is_the_tenant_that_its_uid_names(svix):
    app = svix.new_app(metadata={"plan": "pro"}, throttleRate=7)
    assert app["id"].startswith("app_") and len(app["id"]) == 31
    assert app.read() == svix.read(f"/app/{app['uid']}/") == app.row
    tenant = svix.api.get(f"/v1/tenants/{app['uid']}").expect(200)
    assert (tenant["name"], tenant["metadata"]) == ("Acme", {"plan": "pro"})
    assert svix.api.get(f"/v1/tenants/{app['uid']}/limits").json["rate_limit"] == 7

    again = {"name": "Other", "uid": app["uid"]}
    refusal(svix.post("/app", again), 409, "conflict")
    assert svix.post("/app", again, get_if_exists="true").expect(200) == app.row

    app.new_message()
    app.delete().expect(204)
    refusal(app.get(), 404, "not_found")
    refusal(app.post("/msg", {"eventType": "a", "payload": {}}), 404, "not_found")
    later = svix.new_app(uid=app["uid"])
    assert later["id"] != app["id"] and later.rows("/msg") == []


def test_racing_creations_make_one_application(svix):
    body = {"name": "Acme", "uid": new_name()}
    answers = in_parallel(lambda _: svix.post("/app", body, get_if_exists="true"), range(8))
    assert sorted(answer.status for answer in answers) == [200] * 7 + [201]
    assert len({answer.json["id"] for answer in answers}) == 1


def test_a_uid_may_be_absent_changed_and_used_again(svix):
    unnamed = svix.new_app(uid=None)
    assert (unnamed["uid"], unnamed["tenant"]) == (None, unnamed["id"])

    app, renamed = svix.new_app(metadata={"a": "b"}), new_name()
    app.new_message()
    patched = app.patch("", {"uid": renamed}).expect(200)
    assert patched == app.row | {"uid": renamed, "updatedAt": patched["updatedAt"]}
    assert len(svix.rows(f"/app/{renamed}/msg")) == 1
    refusal(
        svix.post(f"/app/{app['uid']}/msg", {"eventType": "a", "payload": {}}), 404, "not_found"
    )
    refusal(unnamed.patch("", {"uid": renamed}), 409, "conflict")

    heir = svix.new_app(uid=app["uid"])
    assert heir["tenant"] == heir["id"] and heir.rows("/msg") == []
    replaced = app.put("", {"name": "New"}).expect(200)
    assert (replaced["name"], replaced["uid"], replaced["metadata"]) == ("New", None, {})
    assert svix.put(f"/app/{new_name()}", {"name": "Made"}).expect(201)["uid"] is None


def test_a_bound_key_takes_no_other_name_and_sets_no_limit(shared_hookd, svix, app):
    bound = shared_hookd.key_client("admin", app["uid"])
    for change in [{"uid": new_name()}, {"uid": None}, {"throttleRate": 5}]:
        refusal(app.by(bound).patch("", change), 403, "insufficient access")
    for fields in [{}, {"uid": new_name()}, {"uid": app["uid"], "id": imported_id("app")}]:
        refusal(svix.by(bound).post("/app", {"name": "A"} | fields), 403, "insufficient access")
    app.patch("", {"throttleRate": 5}).expect(200)
    kept = app.by(bound).put("", {"name": "Mine"}).expect(200)
    assert (kept["uid"], kept["throttleRate"]) == (app["uid"], 5)


def test_what_is_made_under_v1_reads_well(svix):
    name, api = f"Müller & Söhne {new_name()}", svix.api
    metadata = {"n": 1, "list": [True], "text": "t"}
    made = api.create_endpoint(
        URL,
        tenant=name,
        event_types=["order.*"],
        metadata=metadata,
        rate_limit=0.5,
        status="paused",
    )
    [listed] = [row for row in svix.rows("/app", order="descending") if row["uid"] == name]
    assert (listed["name"], listed["metadata"]) == (name, {})

    endpoint = Svix(api, f"/api/v1/app/{listed['id']}/endpoint/{made['id']}")
    shown = endpoint.read()
    assert shown["metadata"] == {"n": "1", "list": "[true]", "text": "t"}
    assert (shown["description"], shown["throttleRate"], shown["disabled"]) == ("", 1, False)
    endpoint.put("", shown).expect(200)
    after = api.endpoint(made)
    assert (after["status"], after["format"]) == ("paused", "envelope")


def test_an_endpoint_has_both_generations_names(svix, app):
    first, second = svix.new_type()["name"], svix.new_type()["name"]
    endpoint = app.new_endpoint(URL, uid="main", filterTypes=[first], rateLimit=3, version=1)
    assert endpoint["eventTypes"] == endpoint["filterTypes"] == [first]
    assert endpoint["throttleRate"] == endpoint["rateLimit"] == 3
    assert app.read("/endpoint/main") == endpoint.row == app.rows("/endpoint")[0]
    stored = svix.api.endpoint(endpoint.row)
    assert (stored["format"], stored["signature"], stored["external_id"]) == (
        "data",
        "svix",
        "main",
    )
    refusal(app.post("/endpoint", {"url": URL, "uid": "main"}), 409, "conflict")

    patched = endpoint.patch("", {"eventTypes": [second], "disabled": True}).expect(200)
    assert (patched["filterTypes"], patched["disabled"], patched["uid"]) == ([second], True, "main")
    both = {"eventTypes": [first], "filterTypes": [second]}
    invalid(endpoint.patch("", both), "body", "filterTypes")
    replaced = endpoint.put("", {"url": URL}).expect(200)
    assert [replaced[name] for name in ["eventTypes", "uid", "throttleRate"]] == [None] * 3
    assert replaced["disabled"] is False

    assert app.put("/endpoint/other", {"url": URL, "uid": "other"}).expect(201)["uid"] == "other"
    endpoint.delete().expect(204)
    refusal(endpoint.get(), 404, "not_found")


def test_imported_ids_are_kept_and_found_on_every_route(shared_hookd, svix, receiver):
    app_id, endpoint_id, secret = imported_id("app"), imported_id("ep"), secret_of(24)
    app = svix.new_app(id=app_id)
    archived = svix.new_type(archived=True)["name"]
    endpoint = app.new_endpoint(receiver.url, id=endpoint_id, secret=secret, eventTypes=[archived])
    assert endpoint.path == f"/api/v1/app/{app_id}/endpoint/{endpoint_id}"
    assert endpoint.read("/secret") == {"key": secret}

    message = app.new_message(eventType=archived)
    svix.api.wait_for_delivery(message["id"], "delivered")
    attempts = message.rows("/attempt", endpoint_id=endpoint_id) + message.rows("/attempt")
    attempts += app.rows(f"/attempt/endpoint/{endpoint_id}")
    attempts.append(message.read(f"/attempt/{attempts[0]['id']}"))
    assert [attempt["endpointId"] for attempt in attempts] == [endpoint_id] * 4
    assert [row["id"] for row in message.rows("/endpoint") + app.rows("/endpoint")] == [
        endpoint_id
    ] * 2

    refusal(svix.post("/app", {"name": "A", "id": app_id}), 409, "conflict")
    refusal(app.post("/endpoint", {"url": URL, "id": endpoint_id}), 409, "conflict")
    invalid(app.post("/endpoint", {"url": URL, "id": "ep_1"}), "body", "id")
    portal = app.by(shared_hookd.key_client("portal", app["uid"]))
    response = portal.post("/endpoint", {"url": URL, "id": imported_id("ep")})
    refusal(response, 403, "insufficient access")


def test_both_secrets_sign_during_a_rotation(app, receiver):
    old, new = secret_of(75), secret_of(24)
    endpoint = app.new_endpoint(receiver.url, secret=old.removeprefix("whsec_"))
    endpoint.post("/secret/rotate", {"key": new}).expect(204)
    app.new_message()
    [request] = receiver.wait_for(1)
    for secret in [old, new]:
        Webhook(secret).verify(request.body, svix_headers(request))

    endpoint.post("/secret/rotate", {"gracePeriodSeconds": 0}).expect(204)
    app.new_message()
    request = receiver.wait_for(2)[1]
    assert len(request.headers["svix-signature"].split()) == 1
    Webhook(endpoint.read("/secret")["key"]).verify(request.body, svix_headers(request))
    invalid(endpoint.post("/secret/rotate", {"key": secret_of(76)}), "body", "key")
    for _ in range(9):
        endpoint.post("/secret/rotate").expect(204)
    refusal(endpoint.post("/secret/rotate"), 400, "limit_reached")


def test_an_ed25519_key_signs_and_stays_private(svix, app, receiver):
    pair = nacl.signing.SigningKey.generate()
    private = "whsk_" + base64.b64encode(bytes(pair) + bytes(pair.verify_key)).decode()
    endpoint = app.new_endpoint(receiver.url, secret=secret_of(24))
    endpoint.post("/secret/rotate", {"key": private}).expect(204)
    public = "whpk_" + base64.b64encode(bytes(pair.verify_key)).decode()
    assert endpoint.read("/secret") == {"key": public}

    app.new_message({"a": 1})
    [request] = receiver.wait_for(1)
    headers = request.headers
    asymmetric, symmetric = headers["svix-signature"].split()
    assert asymmetric.startswith("v1a,") and symmetric.startswith("v1,")
    signed = f"{headers['svix-id']}.{headers['svix-timestamp']}.".encode() + request.body
    pair.verify_key.verify(signed, base64.b64decode(asymmetric[4:]))

    endpoint.post("/secret/rotate").expect(204)
    assert endpoint.read("/secret")["key"].startswith("whpk_")
    for scheme in ["standard", "github"]:
        svix.api.change_endpoint(endpoint.row, signature=scheme)
        assert "whsk_" not in endpoint.read("/secret")["key"]
        count = len(receiver.requests)
        app.new_message()
        receiver.wait_for(count + 1)


def test_headers_are_merged_and_only_an_admin_reads_values(shared_hookd, app, receiver):
    headers = {"X-One": "1", "X-Two": "2", "Authorization": "Bearer t"}
    endpoint = app.new_endpoint(receiver.url, headers=headers)
    patch = {"headers": {"x-one": "one", "X-New": "n", "X-None": None}}
    patch["deleteHeaders"] = ["x-two", "X-ONE", "X-New"]
    endpoint.patch("/headers", patch).expect(204)
    assert endpoint.read("/headers") == {
        "headers": {"x-one": "one", "X-New": "n"},
        "sensitive": ["Authorization"],
    }
    for role in ["portal", "read"]:
        shown = endpoint.by(shared_hookd.key_client(role, app["uid"])).read("/headers")
        assert (shown["headers"], len(shown["sensitive"])) == ({}, 3)
    app.new_message()
    sent = receiver.wait_for(1)[0].headers
    assert (sent["x-one"], sent["authorization"], sent.get("x-two")) == ("one", "Bearer t", None)

    endpoint.put("/headers", {"headers": {}}).expect(204)
    names = [f"x-{n}" for n in range(6)]
    in_parallel(lambda name: endpoint.patch("/headers", {"headers": {name: ""}}).expect(204), names)
    assert sorted(endpoint.read("/headers")["headers"]) == names
    invalid(endpoint.put("/headers", {"headers": {"svix-id": "x"}}), "body", "headers")


def test_locks_ceilings_and_limits_hold(shared_hookd, svix, app):
    endpoint = app.new_endpoint(URL, throttleRate=5, headers={"X-Token": "t"})
    svix.api.change_endpoint(endpoint.row, locked=["status", "description", "metadata"])
    portal = endpoint.by(shared_hookd.key_client("portal", app["uid"]))
    portal.put("", portal.read()).expect(200)
    for change in [{"disabled": True}, {"throttleRate": 6}, {"url": "https://elsewhere.test/"}]:
        refusal(portal.patch("", change), 403, "insufficient access")
    refusal(portal.delete(), 403, "insufficient access")

    limits = {"max_endpoints": 1, "publish_rate": 0.001}
    svix.api.put(f"/v1/tenants/{app['uid']}/limits", limits).expect(200)
    refusal(app.post("/endpoint", {"url": URL}), 400, "limit_reached")
    endpoint.patch("", {"disabled": True}).expect(200)
    message = {"eventType": "a", "payload": {}}
    response = [app.post("/msg", message) for _ in range(3)][-1]
    refusal(response, 429, "rate_limited")
    assert int(response.headers["retry-after"]) > 0


def test_an_event_type_keeps_its_schemas_and_is_archived(svix, app):
    latest = '{"examples": [{"total": 0.5}], "maximum": 12345678901234567890}'
    name = new_name()
    text = f'{{"name": "{name}", "description": "d", "schemas": {{"10": {latest}, "9": {{}}}}}}'
    assert latest.encode() in svix.post("/event-type", text).body
    refusal(svix.post("/event-type", text), 409, "event_type_exists")
    own = svix.api.get(f"/v1/event-types/{name}").expect(200)
    assert (own["schema"], own["example"]) == (json.loads(latest), {"total": 0.5})

    svix.api.put(f"/v1/event-types/{name}", own | {"guarantee": "at_most_once"}).expect(200)
    kind = Svix(svix.api, f"/api/v1/event-type/{name}")
    patched = kind.patch("", {"deprecated": True, "groupName": "g"}).expect(200)
    assert (list(patched["schemas"]), patched["description"]) == (["10", "9"], "d")
    replaced = kind.put("", {"description": "e"}).expect(200)
    assert (replaced["schemas"], replaced["deprecated"], replaced["groupName"]) == (
        None,
        False,
        None,
    )
    assert svix.api.get(f"/v1/event-types/{name}").json["guarantee"] == "at_most_once"
    svix.api.put(f"/v1/event-types/{name}", {"schema": {"type": "object"}}).expect(200)
    assert kind.read()["schemas"] == {"1": {"type": "object"}}

    kind.delete().expect(204)
    assert kind.read()["archived"] is True
    assert name not in str(svix.rows("/event-type", limit=250))
    assert name in str(svix.rows("/event-type", limit=250, include_archived="true"))
    invalid(app.post("/endpoint", {"url": URL, "eventTypes": [name]}), "body", "eventTypes")
    assert svix.post("/event-type", text).expect(201)["archived"] is False
    kind.delete(expunge="true").expect(204)
    for response in [kind.get(), kind.patch("", {}), kind.delete()]:
        refusal(response, 404, "not_found")
    kind.put("", {"description": "d"}).expect(201)


@pytest.mark.parametrize(
    ("path", "body", "location"),
    [
        ("/app", "{", ["body"]),
        ("/app", "[]", ["body"]),
        ("/app", {}, ["body", "name"]),
        ("/app", {"name": "A", "uid": "a b"}, ["body", "uid"]),
        ("/app", {"name": "A", "uid": "app_1"}, ["body", "uid"]),
        ("/app", {"name": "A", "uid": "hookd"}, ["body", "uid"]),
        ("/app?get_if_exists=true", {"name": "A", "uid": "hookd"}, ["body", "uid"]),
        (
            "/auth/app-portal-access/hookd",
            {"application": {"name": "A", "uid": "hookd"}},
            ["body", "application", "uid"],
        ),
        ("/app", {"name": "A", "metadata": {"a": 1}}, ["body", "metadata"]),
        ("/app?get_if_exists=maybe", {"name": "A"}, ["query", "get_if_exists"]),
        ("/event-type", {"name": "a.*", "description": ""}, ["body", "name"]),
        ("{app}/endpoint", {"url": "ftp://a.test"}, ["body", "url"]),
        ("{app}/endpoint", {"url": URL, "eventTypes": []}, ["body", "eventTypes"]),
        ("{app}/endpoint", {"url": URL, "secret": "short"}, ["body", "secret"]),
        ("{app}/endpoint", {"url": URL, "throttleRate": 0}, ["body", "throttleRate"]),
        ("{app}/msg", {"eventType": "a"}, ["body", "payload"]),
        ("{app}/msg", {"eventType": "a", "payload": []}, ["body", "payload"]),
        ("{app}/msg", {"payload": {}}, ["body", "eventType"]),
        ("{app}/msg", {"eventType": "a", "payload": {}, "eventId": "a b"}, ["body", "eventId"]),
    ],
)
def test_bad_input_is_named_in_svixs_form(svix, app, path, body, location):
    invalid(svix.post(path.format(app=f"/app/{app['id']}"), body), *location)


def test_other_errors_are_in_svixs_form(shared_hookd, svix, app):
    for key in [None, "wrong"]:
        refusal(svix.by(shared_hookd.client(key)).get("/app"), 401, "authentication_failed")
    for method, path in [("GET", "/stream"), ("POST", f"/app/{app['id']}/msg/bulk-expunge")]:
        assert "not supported" in refusal(svix.request(method, path), 404, "not_supported")
    for path in ["/app/%ff", "/app/%", f"/app/{app['id']}/msg/none", "/background-task/qtask_1"]:
        refusal(svix.get(path), 404, "not_found")
    for size in [2**20, 2**21]:
        message = {"eventType": "a", "payload": {"text": "x" * size}}
        refusal(app.post("/msg", message), 413, "payload_too_large")
    assert svix.post("/app", {"name": "A", "unknown": 1}, unknown="1").status == 201
