"""What the scenarios of this family share: the neighbour, its events and its clients."""

import contextlib
import json

from harness import Api

from ...bystander import Bystander, Clients
from ...group import Group, Shape
from ...rig import Rig

STAMPED = {"stamp": "0" * 24}  # the receiver refuses data without it: see tools/ledger.h


def add_neighbour(rig: Rig, endpoints: int = 1, **fields: object) -> Group:
    return rig.add_group(Shape(tenants=1, fanout=min(1000, rig.scaled(endpoints))), **fields)


def event_of(neighbour: Group, **fields: object) -> dict[str, object]:
    return {"tenant": neighbour.tenant(0), "type": "order.paid", "data": STAMPED} | fields


def encode(body: object) -> bytes:
    return json.dumps(body, separators=(",", ":")).encode()


def post_repeatedly(rig: Rig, path: str, body: object, clients: int) -> Clients:
    encoded = body if isinstance(body, bytes) else encode(body)
    return Clients(rig, lambda api: api.post(path, encoded), clients)


def keep_doing(rig: Rig, bystander: Bystander, clients: Clients, memory: int = 256) -> None:
    with bystander.watching(memory), clients:
        rig.wait(rig.options.seconds)


def change_all(rig: Rig, neighbour: Group, key: str | None = None, **fields: object) -> None:
    with contextlib.closing(Api(rig.senders[0].url, *filter(None, [key]))) as api:
        for endpoint in neighbour.endpoint_ids:
            api.patch(f"/v1/endpoints/{endpoint}", fields).expect(200)
