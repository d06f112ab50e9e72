"""An endpoint's own view says only what is so, and gets its owner out of an outage."""

import re

import pytest
from playwright.sync_api import expect

from harness import Reply, pulling, wait_until


@pytest.fixture(scope="module")
def shared_settings():
    return {"breaker_threshold": 3, "retry_schedule": "1h"}


@pytest.fixture
def api(shared_api):
    return shared_api


def view(customer, endpoint):
    return customer(f"/endpoints/{endpoint['id']}")


def test_it_says_why_deliveries_wait_and_claims_no_alert(customer, api, start_receiver):
    slow = api.create_endpoint(start_receiver().url, rate_limit=0.05)
    failing = api.create_endpoint(start_receiver(500).url)
    api.publish_many(3)
    ui = view(customer, slow)
    ui.shows("Held back", "2 deliveries are held back", "as fast as its rate limit allows")

    wait_until(lambda: api.endpoint(failing)["health"]["notified_at"])
    ui.open(f"/endpoints/{failing['id']}")
    ui.shows("attempts in a row failed")
    expect(ui.page.locator("main")).not_to_contain_text("alert")


def test_a_rotation_is_explained_by_its_scheme_and_stays_in_view(customer, api, receiver):
    ui = view(customer, api.create_endpoint(receiver.url, signature="github"))
    ui.open_dialog("Rotate")
    ui.shows("the new secret is not used until then")
    ui.press("Rotate")
    ui.shows("must accept both secrets", "(in 23 hours)", "x-hub-signature-256")
    ui.field("Go").check()
    ui.shows("func Verify(")
    ui.press("Close")
    ui.shows("Only the old secret signs until")

    endpoint = api.create_endpoint(receiver.url)
    api.post(f"/v1/endpoints/{endpoint['id']}/secret/rotate", {"overlap": "1h"}).expect(200)
    ui.open(f"/endpoints/{endpoint['id']}")
    ui.shows("The old secret stops")
    ui.open_dialog("Rotate")
    ui.field("Keep signing with the old secret for").select_option("0s")
    ui.press("Rotate")
    ui.shows("The old secret has stopped", "func Verify(")
    assert api.endpoint(endpoint)["old_secret_expires_at"] is None


def test_a_drill_blames_a_receiver_only_for_what_it_can_mend(customer, api, receiver):
    api.put("/v1/event-types/strict", {"guarantee": "reconcile"}).expect(200)
    receiver.script(200, 409, 409, 409, 200)
    ui = view(customer, api.create_endpoint(receiver.url, signature="github"))
    ui.open_dialog("Run a check")
    consent = ui.page.get_by_role("checkbox", name="I accept")
    expect(consent).to_be_hidden()
    ui.field("Event type").select_option("strict")
    ui.press("Run check")
    ui.shows("The receiver may process every copy. Tick the box to accept that.")
    consent.check()
    ui.press("Run check")
    ui.shows("Findings", "perhaps only as a repeat", "does not cover the time")
    expect(ui.page.locator(".notice.bad")).to_have_count(0)

    receiver.script(Reply(429, headers={"retry-after": "600"}))
    ui.page.go_back()
    ui.open_dialog("Run a check")
    ui.press("Run check")
    ui.shows("Running", "The endpoint asked for a break")


def test_one_button_sends_what_waits_behind_an_open_breaker(customer, api, receiver):
    receiver.script(503)
    endpoint = api.create_endpoint(receiver.url, max_concurrency=1)
    api.publish_many(8)
    ui = view(customer, endpoint)
    ui.shows("seems to be down", "8 waiting")
    receiver.script(Reply(503, headers={"retry-after": "600"}))
    wait_until(lambda: api.endpoint(endpoint)["health"]["held_until"])
    receiver.script(200)
    ui.open_dialog("Catch up")
    ui.press("Send 8 events")
    ui.shows("All arrived", "8 of 8 arrived")


def test_one_button_sends_what_died_or_was_missed_and_nothing_older(customer, api, receiver):
    receiver.script(400)
    endpoint = api.create_endpoint(receiver.url, event_types=["order.paid"], retry_schedule=[])
    api.publish_many(5, type="order.created")
    died = api.publish_many(2, type="order.paid")
    api.wait_for_deliveries(2, "dead", tenant=api.tenant)
    api.change_endpoint(endpoint, event_types=["order.*"])
    api.change_endpoint(endpoint, status="disabled")
    missed = api.publish_many(4, type="order.paid")
    receiver.script(lambda request: 400 if request.event_id == died[0] else 200)

    ui = view(customer, endpoint)
    ui.open_dialog("Enable and catch up")
    expect(ui.field("Failed or missed from")).to_have_value(re.compile(r"^\d{4}"))
    ui.shows("Failed deliveries 2", "Missed while disabled 4")
    ui.press("Send 6 events")
    ui.shows("Not all arrived", "5 of 6 arrived", "1 failed")
    assert set(receiver.event_ids) == {*died, *missed}


@pytest.mark.parametrize("status", [429, 503])
def test_it_stays_and_goes_on_refreshing_after_a_refusal_that_passes(
    customer, api, receiver, status
):
    ui = view(customer, api.create_endpoint(receiver.url, description="Shop"))
    ui.shows("Shop")
    ui.page.route("**/v1/**", lambda route: route.fulfill(status=status, json={"detail": "wait"}))
    ui.shows("What you see may be out of date", "Shop")

    ui.page.unroute("**/v1/**")
    api.publish(type="order.shipped")
    ui.shows("order.shipped")


def test_a_pulled_delivery_is_told_in_the_words_of_pulling(customer, api):
    endpoint = pulling.create(api)
    ui = customer(f"/deliveries/{api.delivery(api.publish())['id']}")
    ui.shows("It is waiting to be pulled")

    pulling.ack(api, endpoint, failed=[pulling.pull_one(api, endpoint)])
    ui.shows("did not acknowledge it as delivered")
