"""The neighbour's endpoints are many, large or always changing."""

import json

from harness import Api, Response

from ...bystander import Bystander, Clients
from ...figures import at_least
from ...group import Shape
from ...rig import Rig
from ..registry import scenario
from .neighbour import STAMPED, add_neighbour, change_all, encode, keep_doing


@scenario()
def large_headers(rig: Rig) -> None:
    """800 endpoints with 32 headers of 4 KiB hang."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, 800)
    change_all(rig, neighbour, headers={f"x-{n}": "v" * 4096 for n in range(32)})
    neighbour.hang()
    with bystander.watching(memory=400):
        rig.publish(neighbour, 20)
        rig.wait(rig.options.seconds / 2)
        rig.report("neighbour's requests held", neighbour.ledger.held, "", at_least(1))


@scenario()
def new_endpoints(rig: Rig) -> None:
    """The bystander's endpoints are all new, while 12,000 that have never answered hang."""
    bystander = Bystander(rig, newcomers=True, max_in_flight=rig.scaled(10_000))
    crowd = rig.add_group(Shape(tenants=120, fanout=rig.scaled(100), hosts=rig.scaled(1000)))
    crowd.hang()
    rig.publish(crowd, 10 * crowd.shape.tenants)
    rig.wait(3)
    with bystander.watching(memory=400):
        rig.report("hostile requests held", crowd.ledger.held, "", at_least(rig.scaled(2500)))


@scenario()
def endpoint_churn(rig: Rig) -> None:
    """20 clients make, test, change and delete endpoints with 1,000 patterns and large headers."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, 500)
    url = bystander.hookd.api.get(f"/v1/endpoints/{neighbour.endpoint_ids[0]}").json["url"]
    fields = {"tenant": neighbour.tenant(0), "url": url}
    fields |= {"event_types": [f"n{n}.*" for n in range(1000)], "headers": {"x-a": "v" * 4096}}
    body = json.dumps(fields).encode()

    def churn(api: Api) -> Response:
        made = api.post("/v1/endpoints", body)
        if made.status != 201:
            return made
        path = f"/v1/endpoints/{made.json['id']}"
        api.post(f"{path}/test", encode({"data": STAMPED}))
        api.patch(path, {"event_types": ["*"]})
        return api.delete(path)

    key = bystander.hookd.key_client("admin", neighbour.tenant(0)).key
    keep_doing(rig, bystander, Clients(rig, churn, 20, key=key))
