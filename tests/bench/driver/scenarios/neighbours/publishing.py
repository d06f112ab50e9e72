"""The neighbour publishes what is dearest to accept."""

import itertools
import json

from harness import Api, Response

from ...bystander import Bystander, Clients
from ...figures import at_least
from ...group import Group, Load, Shape
from ...rig import Rig
from ..ordering import publish_in_sql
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


def _send_batches(rig: Rig, endpoints: int, batch: int, clients: int) -> None:
    bystander = Bystander(rig)
    events = [event_of(add_neighbour(rig, endpoints))] * batch
    keep_doing(rig, bystander, post_repeatedly(rig, "/v1/events/batch", events, clients))


def _portal_key(bystander: Bystander, neighbour: Group) -> str:
    return bystander.hookd.key_client("portal", neighbour.tenant(0)).key


@scenario()
def wide_events(rig: Rig) -> None:
    """Single events on 50 connections, for a tenant with 1,000 endpoints."""
    bystander = Bystander(rig)
    event = event_of(add_neighbour(rig, 1000))
    keep_doing(rig, bystander, post_repeatedly(rig, "/v1/events", event, 50))


@scenario()
def wide_batches(rig: Rig) -> None:
    """Batches of 99 events, for a tenant with 500 endpoints."""
    _send_batches(rig, endpoints=500, batch=99, clients=4)


@scenario()
def million_batch(rig: Rig) -> None:
    """One batch of 1,000 events, for a tenant with 1,000 endpoints."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, 1000)
    with bystander.watching():
        rig.start_load(neighbour, Load(count=1000, batch=1000, connections=1, size=256))
        neighbour.finish_publishing(early=False)
        rig.wait(5)
    rig.report("neighbour's events accepted", neighbour.ledger.accepted, "", at_least(1000))


@scenario()
def batch_flood(rig: Rig) -> None:
    """40 clients of one tenant send batches of 1,000."""
    _send_batches(rig, endpoints=1, batch=1000, clients=40)


@scenario()
def patterns(rig: Rig) -> None:
    """A portal gives 1,000 endpoints 1,000 patterns each, and the tenant's events match none."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, 1000)
    unmatched = [f"order.n{n}{'.*' * (n % 2)}" for n in range(1000)]
    change_all(rig, neighbour, _portal_key(bystander, neighbour), event_types=unmatched)
    keep_doing(rig, bystander, post_repeatedly(rig, "/v1/events", event_of(neighbour), 20))


@scenario()
def large_events(rig: Rig) -> None:
    """8 clients publish events of 16 MiB."""
    bystander = Bystander(rig, max_event_size="16MiB")
    lines = [{"n": n, "text": "x" * 40} for n in range(260_000)]
    event = event_of(add_neighbour(rig), data=STAMPED | {"lines": lines})
    keep_doing(rig, bystander, post_repeatedly(rig, "/v1/events", event, 8), memory=768)


@scenario()
def respelt_repeats(rig: Rig) -> None:
    """10 clients repeat an event of 900 KiB under its key, with other spacing."""
    bystander = Bystander(rig)
    event = event_of(
        add_neighbour(rig), data=[{"n": n} for n in range(65_000)], idempotency_key="k"
    )
    bystander.hookd.api.post("/v1/events", encode(event)).expect(202)
    respelt = json.dumps(event).encode()
    keep_doing(rig, bystander, post_repeatedly(rig, "/v1/events", respelt, 10))


@scenario()
def held_key(rig: Rig) -> None:
    """50 clients publish under a key that an open transaction holds."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig)
    repeats = post_repeatedly(rig, "/v1/events", event_of(neighbour, idempotency_key="k"), 50)
    held = [neighbour.tenant(0), encode(STAMPED).decode()]
    with rig.database.connect() as holder:
        holder.execute("SELECT hookd.publish(%s, 'order.paid', %s::text, 'k')", held)
        with bystander.watching(), repeats:
            rig.wait(rig.options.seconds)
            holder.commit()


@scenario()
def ordering_key_flood(rig: Rig) -> None:
    """New ordering keys for 100 ordered endpoints, beside a bystander that uses order too."""
    bystander = Bystander(rig, ordered=True)
    neighbour = rig.add_group(Shape(tenants=1, fanout=100), ordered=True, status="paused")
    event = {"tenant": neighbour.tenant(0), "type": "order.paid", "data": STAMPED}
    numbers = itertools.count()

    def publish(api: Api) -> Response:
        keys = (f"{next(numbers):0255}" for _ in range(100))
        return api.post("/v1/events/batch", [event | {"ordering_key": key} for key in keys])

    with bystander.watching(), Clients(rig, publish, 4):
        publish_in_sql(rig, neighbour.tenant(0), rig.scaled(1000), keys=1000)
