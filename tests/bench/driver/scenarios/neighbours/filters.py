"""The neighbour has the dearest filters, and previews filters and templates."""

import itertools

from ...bystander import Bystander, Clients
from ...figures import under
from ...ledger import now
from ...rig import Rig
from ..registry import scenario
from .neighbour import (
    STAMPED,
    add_neighbour,
    change_all,
    encode,
    event_of,
    keep_doing,
    post_repeatedly,
)


def _dearest_filter(number: int) -> list[dict[str, object]]:
    """Each limit is used up, and every condition is tried and fails. It differs for each number."""
    searches = [{f"/list{n}": {"contains": number + 1}} for n in range(8)]
    bounds = [{"/list0" + "/a" * 15: {"gt": n}} for n in range(55)]
    return [*searches, *bounds, {"/stamp": {"in": [f"{n:015}" for n in range(256)]}}]


def _with_slow_numbers(body: dict[str, object], size: int) -> bytes:
    """Gives the body data of about `size` bytes, in numbers that filters must rewrite first."""
    numbers = b"[" + b"1e9999," * (size // 7) + b"0]"
    return encode(body | {"data": STAMPED | {"list0": "NUMBERS"}}).replace(b'"NUMBERS"', numbers)


def _filter_repeatedly(rig: Rig, items: int, clients: int) -> None:
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, 1000)
    for number, endpoint in enumerate(neighbour.endpoint_ids):
        change = encode({"filter": _dearest_filter(number)})
        bystander.hookd.api.patch(f"/v1/endpoints/{endpoint}", change).expect(200)
    event = event_of(neighbour, data=STAMPED | {f"list{n}": [0] * items for n in range(8)})
    keep_doing(rig, bystander, post_repeatedly(rig, "/v1/events", event, clients))


@scenario()
def large_filters(rig: Rig) -> None:
    """1,000 endpoints have the largest filter, and 20 clients publish events that pass none."""
    _filter_repeatedly(rig, items=24, clients=20)


@scenario()
def searching_filters(rig: Rig) -> None:
    """The same filters search the arrays of events that have 480,000 items."""
    _filter_repeatedly(rig, items=60_000, clients=4)


@scenario()
def slow_to_filter(rig: Rig) -> None:
    """20 clients publish events of 1 KiB to 1 MiB that are the slowest for a filter to read."""
    bystander = Bystander(rig)
    event = event_of(add_neighbour(rig, filter={"/never": 1}))
    turn = itertools.cycle([_with_slow_numbers(event, 1000 << n) for n in range(11)])
    keep_doing(rig, bystander, Clients(rig, lambda api: api.post("/v1/events", next(turn)), 20))


@scenario()
def filtered_replay(rig: Rig) -> None:
    """100 filters read missed events of the slowest kind, while a third tenant replays 500."""
    bystander = Bystander(rig)
    api = bystander.hookd.api
    neighbour, third = (
        add_neighbour(rig, 100, status="disabled"),
        add_neighbour(rig, status="disabled"),
    )
    for _ in range(10):
        api.post("/v1/events", _with_slow_numbers(event_of(neighbour), 1_000_000)).expect(202)
    rig.publish(third, 500)
    change_all(rig, neighbour, status="active", filter={"/never": 1})
    change_all(rig, third, status="active")
    with bystander.watching():
        api.post("/v1/replays", {"tenant": neighbour.tenant(0)}).expect(202)
        started = now()
        api.post("/v1/replays", {"tenant": third.tenant(0)}).expect(202)
        rig.wait(60, until=lambda: third.owed <= 0)
        rig.report("the third tenant's replay", now() - started, "s", under(5))


def _preview_repeatedly(rig: Rig, body: bytes) -> None:
    bystander = Bystander(rig)
    key = bystander.hookd.key_client("read", add_neighbour(rig).tenant(0)).key
    clients = Clients(rig, lambda api: api.post("/v1/preview", body), 20, key=key)
    keep_doing(rig, bystander, clients)


@scenario()
def filter_previews(rig: Rig) -> None:
    """20 clients preview the largest filter on the event that is slowest to read."""
    _preview_repeatedly(rig, _with_slow_numbers({"filter": _dearest_filter(0)}, 1_000_000))


@scenario()
def template_previews(rig: Rig) -> None:
    """20 clients preview a template of 60 KiB that makes a body of 1 MiB from 4 KiB of data."""
    template = {"copies": ["={/a}"] * 256, "padding": [0] * 28_000}
    fields = {"format": "template", "template": template, "data": {"a": [""] * 720}}
    _preview_repeatedly(rig, encode(fields))
