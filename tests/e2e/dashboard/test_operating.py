"""An operator's views, in Chromium. Each states only what it knows, offers only what can work, and
does exactly what it showed. The tests share one daemon, and each has a tenant of its own."""

import contextlib
import re

import psycopg
import pytest
from playwright.sync_api import expect

from harness import ADMIN_KEY, HOLD, RESET, Reply, replays, stays, wait_until
from harness.browser import Dashboard


@pytest.fixture(scope="module")
def shared_settings():
    return {"retry_schedule": "10ms", "breaker_threshold": 100}


@pytest.fixture
def api(shared_api):
    return shared_api


@pytest.fixture
def ui(browser, shared_hookd):
    with contextlib.closing(Dashboard(browser, shared_hookd)) as dashboard:
        dashboard.sign_in(ADMIN_KEY)
        yield dashboard


@pytest.fixture
def visit(ui, api):
    """Opens a view of the test's own tenant."""
    return lambda route, query="": ui.open(f"{route}?tenant={api.tenant}&{query}".rstrip("&"))


@pytest.fixture
def sql(shared_hookd):
    """For times that a test cannot wait for."""
    with psycopg.connect(shared_hookd.settings["database_url"], autocommit=True) as connection:
        yield connection.execute


def lacks(ui, text):
    __tracebackhide__ = True
    expect(ui.page.locator("main")).not_to_contain_text(text, use_inner_text=True)


def offers_no(ui, name):
    __tracebackhide__ = True
    expect(ui.page.get_by_role("button", name=name)).to_have_count(0)


def follow(ui, name):
    ui.page.get_by_role("link", name=name).first.click()


def dry_run(ui, button="Replay in bulk"):
    ui.open_dialog(button)
    ui.press("Start dry run")
    expect(ui.page.locator("h1")).to_have_text("Dry run")


def statuses(api, events):
    found = {row["event_id"]: row["status"] for row in api.deliveries(tenant=api.tenant)}
    return [found[event] for event in events]


def test_the_overview_has_true_times_and_counts_alerts_apart(ui, api, sql, receiver):
    endpoint = api.create_endpoint(receiver.url)
    sql(
        """INSERT INTO hookd.tallies (measure, tenants, endpoint_ids, durations)
           VALUES ('succeeded', NULL, %s::bigint[], '{1050, 10000}'),
                  ('accepted', %s::text[], NULL, NULL)""",
        [[replays.number_of(endpoint)] * 2, [api.tenant] * 4 + ["hookd"] * 2],
    )
    ui.open(f"/?tenant={api.tenant}")
    ui.shows("Median 1 s", "95th percentile 10 s", "Events accepted 4 sent or not")
    ui.open("/")
    totals = api.get("/v1/stats").expect(200)["totals"]
    assert totals["alerts"] >= 2
    ui.shows(f"Events accepted {totals['accepted']} and {totals['alerts']} alerts from hookd")


def test_the_overview_is_not_calm_about_a_paused_or_a_late_endpoint(ui, api, visit, sql, receiver):
    endpoint = api.create_endpoint(receiver.url, status="paused", rate_limit=0.001)
    api.publish_many(3)
    sql("UPDATE hookd.queue SET due_at = now() - interval '1 hour' WHERE tenant = %s", [api.tenant])
    visit("/")
    ui.shows("1 paused endpoint", "Backlog 3")
    lacks(ui, "Nothing needs attention")
    api.change_endpoint(endpoint, status="active")
    ui.shows("Deliveries are late", "Rate limit", "due 1 hour ago")


def test_a_tenant_that_is_mistyped_or_out_of_reach_is_not_shown_as_empty(ui, api, shared_hookd):
    for route in ["/", "/events", "/dead-letters"]:
        ui.open(f"{route}?tenant={api.tenant}")
        ui.shows(f"There is no tenant “{api.tenant}”")
    api.publish()
    ui.shows("No dead letters")

    ui.sign_in(shared_hookd.key_client("read", api.tenant).key, "/events?tenant=globex")
    ui.shows("This key cannot see the tenant “globex”")
    follow(ui, f"Show {api.tenant}")
    ui.has_rows(1)


def test_missed_events_are_noticed_and_replayed_with_their_own_dates(ui, api, visit, receiver):
    endpoint = api.create_endpoint(receiver.url, event_types=["other"])
    api.publish_many(30)
    api.change_endpoint(endpoint, event_types=None)
    missed = replays.make_missed(api, endpoint, 4)
    visit("/")
    follow(ui, "4 missed events")
    dry_run(ui, "Replay")
    ui.shows("The dry run found 4 deliveries")

    visit("/replays", f"endpoint_id={endpoint['id']}")
    dry_run(ui)
    ui.press("Start the replay")
    ui.shows("All delivered", "4 of 4 delivered")
    assert sorted(receiver.event_ids) == sorted(missed)
    wait_until(lambda: not api.list("/v1/gaps", tenant=api.tenant))
    visit("/")
    ui.shows("Nothing needs attention")


def test_a_chart_opens_the_deliveries_of_a_step(ui, api, visit, receiver):
    receiver.script(500, 200)
    api.create_endpoint(receiver.url)
    api.wait_for_delivery(api.publish(reference="order 7"), "delivered")
    visit("/", "range=30d")
    ui.shows("of 2 attempts")
    plot = ui.page.get_by_role("group", name="Attempts")
    box = plot.bounding_box()
    plot.click(position={"x": box["width"] - 2, "y": 20})
    ui.has_rows(2)
    ui.shows("HTTP 500", "order 7")

    ui.page.go_back()
    ui.page.mouse.move(0, 0)
    flow = ui.page.get_by_role("group", name="Accepted and delivered")
    flow.press("Enter")
    ui.shows("Each is one event", "order 7")
    ui.page.go_back()
    flow.press("ArrowLeft")
    flow.press("Enter")
    ui.shows("No deliveries match")


def test_an_event_says_why_not_as_things_were_at_the_time(ui, api, receiver):
    api.create_endpoint(receiver.url)
    edited = api.create_endpoint(receiver.url, event_types=["invoice.*"])
    deleted = api.create_endpoint(receiver.url, channels=["eu"])
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    fields = {"ordering_key": "cart-9", "content_type": "text/csv"}
    event_id = api.publish("a,b", traceparent=f"00-{trace}-00f067aa0ba902b7-01", **fields)
    api.change_endpoint(edited, event_types=["refund.*"])
    api.delete(f"/v1/endpoints/{deleted['id']}").expect(204)

    ui.open(f"/events/{event_id}")
    ui.shows("Delivered", "it listened only to invoice.*", "channels eu", "Deleted since")
    ui.shows("Ordering key cart-9", "Content type text/csv", f"Trace {trace}")
    lacks(ui, re.compile("refund|No endpoint matched"))


def test_an_attempt_shows_its_request_as_sent_and_its_replys_headers(ui, api, receiver):
    receiver.script(Reply(400, "no", {"x-request-id": "req-41"}))
    api.create_endpoint(receiver.url, headers={"x-token": "hunter2"}, retry_schedule=[])
    event_id = api.publish({"total": 19.9})
    ui.open(f"/deliveries/{api.wait_for_delivery(event_id, 'dead')['id']}")
    ui.page.get_by_text("Request, and the reply's headers").click()
    [request] = receiver.requests
    ui.shows(request.headers["webhook-signature"], "x-token: ********", "x-request-id: req-41")
    assert ui.field("Request body").text_content() == request.body.decode()

    api.delete(f"/v1/events/{event_id}/data").expect(204)
    ui.shows("cannot be resent, because its data has been erased")
    offers_no(ui, "Resend")
    ui.shows("The body: The event's data has been erased")
    lacks(ui, "19.9")


def test_a_replay_takes_the_lists_filters_and_sends_what_it_counted_once(ui, api, visit, receiver):
    endpoint = api.create_endpoint(receiver.url, retry_schedule=[])
    replays.make_dead(api, endpoint, 20)
    receiver.script(400)
    chosen = api.publish_many(3)
    api.wait_for_deliveries(23, "dead", tenant=api.tenant)
    visit("/dead-letters", "reason=exhausted")
    ui.has_rows(3)
    dry_run(ui)
    ui.shows("The dry run found 3 deliveries", "Nothing has been sent yet")

    api.publish_many(4)
    api.wait_for_deliveries(27, "dead", tenant=api.tenant)
    receiver.script(200)
    ui.press("Start the replay")
    ui.shows("All delivered", "3 of 3 delivered")
    ui.page.go_back()
    ui.shows("This dry run has been started")
    offers_no(ui, "Start the replay")
    assert sorted(receiver.event_ids[7:]) == sorted(chosen)

    visit("/replays")
    expect(ui.page.get_by_role("row", name="rpl_")).to_have_count(1)
    follow(ui, "Dead letters rpl_")
    follow(ui, "See the deliveries")
    ui.shows("Only the deliveries of one replay")
    ui.has_rows(3)


def test_no_request_starts_after_a_replay_says_that_it_has_stopped(ui, api, visit, receiver):
    endpoint = api.create_endpoint(receiver.url, max_concurrency=1)
    dead = replays.make_dead(api, endpoint, 30)
    receiver.script(HOLD, 200)
    visit("/dead-letters")
    dry_run(ui)
    ui.press("Start the replay")
    receiver.wait_for(1)
    ui.press("Stop")
    ui.shows("No further request starts")
    receiver.release()
    ui.shows("1 of 30 delivered", "as it was before")
    assert statuses(api, dead).count("dead") == 29
    stays(lambda: len(receiver.requests) == 1, 0.3)


def test_a_replay_that_delivers_nothing_is_not_called_a_success(ui, api, visit, receiver):
    endpoint = api.create_endpoint(receiver.url, retry_schedule=[])
    erased, _ = replays.make_dead(api, endpoint, 2)
    api.delete(f"/v1/events/{erased}/data").expect(204)
    receiver.script(400)
    visit("/dead-letters")
    ui.shows("Data erased: cannot be resent")
    dry_run(ui)
    ui.shows("1 would be skipped", "Because the event's data has been erased")
    ui.press("Start the replay")
    ui.shows("None delivered", "Failed again 1", "Skipped 1")
    expect(ui.page.locator("main .good")).to_have_count(0)

    api.change_endpoint(endpoint, status="disabled")
    ui.open(f"/replays/{replays.start(api, select='dead')['id']}")
    ui.shows("Nothing sent", "2 skipped Because the endpoint is disabled")
    ui.open(f"/replays/{replays.start(api, select='dead', dry_run=True)['id']}")
    ui.shows("None of them can be sent")
    offers_no(ui, "Start the replay")


def test_dead_letters_that_cannot_be_resent_say_so_and_are_discarded(ui, api, visit, receiver):
    endpoint = api.create_endpoint(receiver.url)
    events = replays.make_dead(api, endpoint, 5)
    api.delete(f"/v1/endpoints/{endpoint['id']}").expect(204)
    ui.open(f"/deliveries/{api.delivery(events[0])['id']}")
    ui.shows("cannot be resent, because its endpoint has been deleted")
    offers_no(ui, "Resend")
    ui.open_dialog("Discard")
    ui.press("Discard")
    ui.shows("It was discarded")

    visit("/dead-letters")
    ui.has_rows(4)
    ui.shows("Cannot be resent")
    ui.field("Select").first.press("Space")
    ui.open_dialog("Discard selected")
    ui.press("Discard")
    ui.has_rows(3)
    assert statuses(api, events) == ["cancelled", "dead", "dead", "dead", "cancelled"]

    dry_run(ui, "Discard in bulk")
    ui.press("Discard 3")
    ui.shows("3 of 3 discarded")
    visit("/replays", "show=discards")
    ui.has_rows(1)
    assert set(statuses(api, events)) == {"cancelled"}


def test_a_decision_on_a_stale_verdict_does_nothing(ui, api, visit, receiver):
    receiver.script(400, 400, RESET)
    endpoint = api.create_endpoint(receiver.url, retry_schedule=[], guarantee="reconcile")
    event_id = api.publish()
    path = f"/deliveries/{api.wait_for_delivery(event_id, 'dead')['id']}"
    ui.open(path)
    ui.open_dialog("Resend")
    api.post(f"/v1{path}/resend", {}).expect(202)
    api.wait_for_delivery(event_id, "dead", attempt_count=2)
    ui.press("Resend")
    ui.shows("It changed while you were looking", "after 2 attempts")
    expect(ui.page.locator("dialog")).to_have_count(1)
    assert api.delivery(event_id)["status"] == "dead" and len(receiver.requests) == 2
    ui.press("Resend")
    api.wait_for_delivery(event_id, "needs_reconciliation")

    visit("/review")
    ui.open_dialog("Resolve")
    ui.page.get_by_role("radio", name="It was not processed").check()
    api.post(f"/v1{path}/resolve", {"resolution": "resend"}).expect(200)
    api.wait_for_delivery(event_id, "needs_reconciliation", attempt_count=4)
    api.change_endpoint(endpoint, status="disabled")
    ui.press("Resolve")
    ui.shows("It changed while you were looking", "after 4 attempts")
    expect(ui.page.get_by_role("radio", name="Send again")).to_have_count(0)
    assert len(receiver.requests) == 4


def test_review_is_filtered_and_decided_in_bulk(ui, api, visit, receiver):
    receiver.script(504)
    api.create_endpoint(receiver.url, guarantee="reconcile")
    other = api.publish(type="refund.issued")
    orders = api.publish_many(27)
    api.wait_for_deliveries(28, "needs_reconciliation", tenant=api.tenant)
    visit("/review", "type=order.*")
    ui.press("Select all that match")
    ui.shows("27 selected")
    path = f"/v1/deliveries/{api.delivery(orders[0])['id']}/resolve"
    api.post(path, {"resolution": "give_up"}).expect(200)

    ui.open_dialog("Resolve selected")
    ui.page.get_by_role("radio", name="They were processed").check()
    ui.press("Resolve")
    ui.shows("26 of 27 resolved", "1: The delivery is dead", "No unknown outcome matches")
    assert statuses(api, [other, *orders]) == ["needs_reconciliation", "dead"] + ["delivered"] * 26


def test_filters_outlast_the_choice_of_a_tenant_and_a_search_looks_again(ui, api, receiver):
    api.create_endpoint(receiver.url)
    api.publish(type="order.paid")
    api.publish(type="refund.issued")
    ui.open("/events?type=order.*&period=1h")
    ui.field("Tenant").fill(api.tenant)
    ui.page.keyboard.press("Enter")
    ui.page.wait_for_url(f"**tenant={api.tenant}**")
    ui.has_rows(1)
    ui.shows("order.paid", "Delivered")
    expect(ui.field("Time")).to_have_value("1h")

    search = ui.page.locator(".search input")
    for answer in ["Nothing found", "Events with this reference"]:
        search.fill("order 9")
        search.press("Enter")
        ui.shows(answer)
        api.publish(reference="order 9")


def test_paging_keeps_the_place_and_an_emptied_page_says_no_more(ui, api, receiver):
    endpoint = api.create_endpoint(receiver.url)
    events = replays.make_dead(api, endpoint, 51, reference="order 7")
    ui.page.set_viewport_size({"width": 375, "height": 700})
    ui.open(f"/dead-letters?endpoint_id={endpoint['id']}")
    ui.shows("order 7", events[-1][-8:], api.tenant)
    older = ui.page.get_by_role("link", name="Older")
    older.press("Enter")
    ui.shows(events[25][-8:])
    expect(older).to_be_focused()
    expect(older).to_be_in_viewport()

    older.press("Enter")
    ui.has_rows(1)
    api.post(f"/v1/deliveries/{api.delivery(events[0])['id']}/discard").expect(200)
    ui.page.reload()
    ui.shows("Nothing on this page")
    lacks(ui, "No dead letters")
    follow(ui, "Newer")
    ui.shows(events[25][-8:])


def test_a_tenant_shows_its_lag_and_its_limits_are_edited(ui, api, receiver):
    api.create_endpoint(receiver.url, status="paused")
    api.publish_many(2)
    limits = f"/v1/tenants/{api.tenant}/limits"
    follow(ui, "Tenants")
    expect(ui.page.get_by_role("row", name=api.tenant)).to_contain_text("due ")
    follow(ui, api.tenant)
    ui.shows("Paused 2 due")

    ui.open_dialog("Edit limits")
    api.put(limits, {"publish_rate": 50}).expect(200)
    ui.field("Endpoints").fill("1001")
    ui.press("Save")
    expect(ui.field("Endpoints")).to_have_attribute("aria-invalid", "true")
    ui.field("Endpoints").fill("0")
    ui.press("Save")
    ui.shows("Events a second 50 Endpoints 0")


def test_a_tenant_is_erased_once_its_id_is_typed(ui, api, visit, receiver):
    api.create_endpoint(receiver.url, status="paused")
    api.publish_many(2)
    visit("/tenants")
    ui.open_dialog("Erase")
    ui.field("Type the tenant's id to confirm").fill("another")
    ui.press("Erase tenant")
    expect(ui.page.get_by_role("alert")).to_contain_text("Nothing has been erased")
    assert api.list("/v1/erasures", tenant=api.tenant) == []
    ui.field("Type the tenant's id to confirm").fill(api.tenant)
    ui.press("Erase tenant")
    ui.shows("Erased 2 events")
    assert api.list("/v1/events", tenant=api.tenant) == []


def test_keys_and_links_are_revoked_and_the_trail_says_by_whom(ui, api, visit, shared_hookd):
    link = api.post(f"/v1/tenants/{api.tenant}/portal", {"name": "pat"}).expect(201)
    visit("/keys")
    ui.open_dialog("Make a key")
    ui.field("Name").fill("reports")
    ui.press("Make key")
    key = ui.page.locator(".secret code").inner_text()
    expect(ui.page.locator("dialog")).to_have_count(1)
    ui.press("Close")

    for secret, tab, name in [(key, "Keys", "reports"), (link["token"], "Portal links", "pat")]:
        client = shared_hookd.client(secret)
        assert client.get("/v1/whoami").expect(200)["tenant"] == api.tenant
        ui.page.get_by_label("Kind").get_by_role("link", name=tab).click()
        expect(ui.page.locator("tbody")).to_contain_text(name)
        ui.open_dialog("Revoke")
        ui.press("Revoke")
        ui.has_rows(0)
        client.get("/v1/whoami").problem(401)

    follow(ui, "Audit trail")
    ui.has_rows(4)
    ui.shows("Made a portal link", "Made a key", 'role: "read"', "Revoked a key or link")
    ui.field("Object id").fill(link["id"])
    ui.page.keyboard.press("Enter")
    ui.has_rows(2)


def test_past_drills_are_listed(ui, api, visit, receiver):
    endpoint = api.create_endpoint(receiver.url)
    drill = api.post(f"/v1/endpoints/{endpoint['id']}/drills", {"type": "a.b"}).expect(202)
    visit("/replays", "show=drills")
    ui.shows("3 copies")
    follow(ui, drill["id"])
    ui.shows("Findings")


def test_a_customer_reads_none_of_the_operators_words(ui, api, shared_hookd, start_receiver):
    endpoint = api.create_endpoint(start_receiver().url)
    replays.make_dead(api, endpoint, 1)
    api.create_endpoint(start_receiver(504).url, guarantee="reconcile")
    event_id = api.publish({"card": "4242"})
    unknown = api.wait_for_delivery(event_id, "needs_reconciliation")
    jobs = [replays.start(api, select="all", dry_run=True), replays.start(api, select="missed")]
    token = shared_hookd.key_client("portal", api.tenant, show_payloads=False).key
    ui.sign_in(token, kind="token")

    def read(dialog=None):
        expect(ui.page.locator("main .skeleton")).to_have_count(0)
        if dialog:
            ui.open_dialog(dialog)
        text = ui.page.locator("body").inner_text()
        assert not re.search("dead.letter|tenant|force|admin key|4242", text, re.I), text

    for route, title, dialog in [
        ("/", "Overview", None),
        ("/events", "Events", None),
        (f"/events/{event_id}", "order.paid", None),
        ("/deliveries", "Deliveries", None),
        (f"/deliveries/{unknown['id']}", "order.paid", "Resolve"),
        ("/dead-letters", "Failed deliveries", "Replay in bulk"),
        ("/review", "Unconfirmed", None),
        ("/replays", "Replays", None),
        (f"/replays/{jobs[0]['id']}", "Dry run", None),
        (f"/replays/{jobs[1]['id']}", "Replay", None),
        ("/keys", "Not found", None),
    ]:
        ui.open(route)
        expect(ui.page.locator("h1")).to_have_text(title)
        read(dialog)


@pytest.mark.parametrize("kind", ["replays", "purges"])
def test_a_search_finds_a_replay_or_a_discard_by_its_id(ui, api, receiver, kind):
    job = replays.start(api, api.create_endpoint(receiver.url), kind, select="dead")
    ui.open(f"/search?q={job['id']}")
    ui.page.wait_for_url(f"**/replays/{job['id']}")
