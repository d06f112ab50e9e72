"""The neighbour has the dearest templates."""

from ...bystander import Bystander, Clients
from ...figures import at_least
from ...rig import Rig
from ..registry import scenario
from .neighbour import STAMPED, add_neighbour, encode, event_of, keep_doing


def _shape_repeatedly(rig: Rig, endpoints: int, data: object, **fields: object) -> None:
    bystander = Bystander(rig, max_event_size="16MiB")
    neighbour = add_neighbour(rig, endpoints, **fields)
    body = encode(event_of(neighbour, data=data))
    clients = Clients(rig, lambda api: api.post("/v1/events", body), 2, gap=0.1)
    keep_doing(rig, bystander, clients, memory=768 if len(body) > 1 << 20 else 400)
    shaped = neighbour.ledger.succeeded + neighbour.ledger.malformed
    rig.report("neighbour's requests sent", shaped, "", at_least(1))


@scenario()
def growing_templates(rig: Rig) -> None:
    """100 endpoints have a template of 60 KiB that makes a body of 1 MiB from 4 KiB of data."""
    template = STAMPED | {"copies": ["={/a}"] * 256, "padding": [0] * 19_000}
    _shape_repeatedly(rig, 100, {"a": [0] * 1900}, format="template", template=template)


@scenario()
def searching_templates(rig: Rig) -> None:
    """20 endpoints have a template with 256 long pointers into events of 16 MiB."""
    template = STAMPED | {"found": [f"{{/{n:0200}}}" for n in range(256)]}
    data = {f"{n:x}": 0 for n in range(1_400_000)}
    _shape_repeatedly(rig, 20, data, format="template", template=template)


@scenario()
def long_messages(rig: Rig) -> None:
    """100 endpoints get the longest chat message, made of 256 copies of a small event."""
    # A message has no stamp, so the receiver refuses each.
    _shape_repeatedly(rig, 100, ":." * 20, format="teams", template="{data}" * 256)
