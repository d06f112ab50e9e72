"""The neighbour has the dearest client certificates and token servers."""

import contextlib
import itertools

from harness import HOLD, Reply
from harness.gateways import Nginx

from ... import gateways
from ...bystander import Bystander, Clients
from ...figures import at_least
from ...group import Group
from ...rig import Rig
from ..registry import scenario
from .neighbour import (
    add_neighbour,
    encode,
    event_of,
    keep_doing,
)


def _publish_steadily(rig: Rig, bystander: Bystander, neighbour: Group) -> None:
    body = encode(event_of(neighbour))
    keep_doing(rig, bystander, Clients(rig, lambda api: api.post("/v1/events", body), gap=0.5), 400)


@scenario()
def many_identities(rig: Rig) -> None:
    """1,000 endpoints show nginx the largest key and chain, and have 16 authorities each."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, 1000)
    authority, tls = gateways.dearest_tls()
    behind = gateways.start_receiver(rig, Reply())
    nginx = rig.enter_context(contextlib.closing(Nginx(authority.issue(), authority, behind)))
    gateways.give_all(rig, neighbour, url=nginx.url, tls=tls)
    _publish_steadily(rig, bystander, neighbour)
    rig.report("neighbour's requests sent", len(behind.requests), "", at_least(1))


@scenario()
def saved_certificates(rig: Rig) -> None:
    """20 clients save the largest key and the most certificates, or twice too many authorities."""
    bystander = Bystander(rig)
    path = f"/v1/endpoints/{add_neighbour(rig).endpoint_ids[0]}"
    _, tls = gateways.dearest_tls()
    turn = itertools.cycle([encode({"tls": tls | {"ca": tls["ca"] * n}}) for n in (1, 2)])
    keep_doing(rig, bystander, Clients(rig, lambda api: api.patch(path, next(turn)), 20))


@scenario()
def hung_token_servers(rig: Rig) -> None:
    """1,000 endpoints ask for tokens at a server that never answers."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, 1000)
    tokens = gateways.start_receiver(rig, HOLD)
    gateways.give_all(rig, neighbour, oauth2=gateways.client_of(tokens))
    _publish_steadily(rig, bystander, neighbour)
    rig.report("requests for tokens held", tokens.peak, "", at_least(1))


@scenario()
def brief_tokens(rig: Rig) -> None:
    """1,000 endpoints get tokens of 8 KiB that expire at once, each over a new TLS connection."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, 1000)
    authority, tls = gateways.dearest_tls()
    answer = {"access_token": "t" * 8192, "expires_in": 0.001, "more": [0] * 18_000}
    tokens = gateways.start_receiver(
        rig, Reply(200, answer, {"Connection": "close"}, close=True), authority.issue()
    )
    gateways.give_all(rig, neighbour, oauth2=gateways.client_of(tokens), tls=tls)
    _publish_steadily(rig, bystander, neighbour)
    rig.report("neighbour's requests sent", neighbour.ledger.succeeded, "", at_least(1))
