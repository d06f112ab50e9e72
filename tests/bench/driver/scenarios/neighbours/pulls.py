"""The neighbour misuses pulling."""

import contextlib
import itertools
from collections.abc import Callable, Iterator

from harness import Api, Response, pulling

from ...bystander import Bystander, Clients
from ...puller import watching_a_puller
from ...rig import Rig
from ..registry import scenario
from .neighbour import (
    encode,
)

_PULLER = "pulling-neighbour"


def _pull_repeatedly(
    rig: Rig, bystander: Bystander, action: Callable[[Api], Response], count: int, memory: int = 256
) -> None:
    key = bystander.hookd.key_client("admin", _PULLER).key
    with bystander.watching(memory), watching_a_puller(rig), Clients(rig, action, count, key=key):
        rig.wait(rig.options.seconds)


def _pull_paths(bystander: Bystander, endpoints: int, **fields: object) -> Iterator[str]:
    """Makes pull endpoints that retry at once, and gives their paths in turn, without end."""
    api, fields = bystander.hookd.api, fields | {"tenant": _PULLER, "retry_schedule": ["1ms"] * 100}
    made = [pulling.create(api, **fields) for _ in range(endpoints)]
    return itertools.cycle(f"/v1/endpoints/{endpoint['id']}" for endpoint in made)


@scenario()
def abandoned_pulls(rig: Rig) -> None:
    """50 clients pull 1,000 deliveries at a time, and let each lease of 100 ms run out."""
    bystander = Bystander(rig)
    paths = _pull_paths(bystander, 20, max_concurrency=10_000)
    bystander.hookd.api.publish_many(rig.scaled(10_000), tenant=_PULLER)
    terms = {"limit": 1000, "lease": "100ms", "wait": "1s"}
    _pull_repeatedly(rig, bystander, lambda api: api.post(f"{next(paths)}/pull", terms), 50)


@scenario()
def large_pulls(rig: Rig) -> None:
    """20 clients pull events of 16 MiB that double when escaped, and let their leases run out."""
    bystander = Bystander(rig, max_event_size="16MiB")
    paths = _pull_paths(bystander, 20)
    for _ in range(4):
        bystander.hookd.api.publish('"' * 8_000_000, tenant=_PULLER)
    terms = {"lease": "5s", "wait": "1s"}
    _pull_repeatedly(rig, bystander, lambda api: api.post(f"{next(paths)}/pull", terms), 20, 768)


@scenario()
def made_up_receipts(rig: Rig) -> None:
    """20 clients acknowledge 3,000 receipts at a time that were never handed out."""
    bystander = Bystander(rig)
    api, path = bystander.hookd.api, next(_pull_paths(bystander, 1))
    api.publish_many(1000, tenant=_PULLER)
    pulled = api.post(f"{path}/pull", {"limit": 1000, "lease": "1h"}).expect(200)["data"]
    lists = {
        name: [f"{each['receipt'][:-8]}{number:08}" for each in pulled]
        for number, name in enumerate(["delivered", "failed", "uncertain"])
    }
    body = encode(lists)
    _pull_repeatedly(rig, bystander, lambda api: api.post(f"{path}/ack", body), 20)


@scenario()
def crowded_polls(rig: Rig) -> None:
    """3,000 long polls wait on 1,000 endpoints that are at their limits, while events arrive."""
    bystander = Bystander(rig)
    hookd, count = bystander.hookd, rig.scaled(1000)
    made = [pulling.create(hookd.api, tenant=_PULLER, max_concurrency=1) for _ in range(count)]
    hookd.api.publish_many(2, tenant=_PULLER)
    for endpoint in made:
        pulling.pull(hookd.api, endpoint, lease="1h")
    key = hookd.key_client("admin", _PULLER).key
    with contextlib.ExitStack() as polls:
        for endpoint in made * 3:
            polls.callback(pulling.LongPoll(hookd.url, key, endpoint).close)
        event = encode(hookd.api.event(tenant=_PULLER))
        _pull_repeatedly(rig, bystander, lambda api: api.post("/v1/events", event), 1)
