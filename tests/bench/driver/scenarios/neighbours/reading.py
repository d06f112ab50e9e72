"""The neighbour floods the API with reads, or never takes the answers."""

import contextlib
import itertools
import socket
from urllib.parse import urlsplit

from ...bystander import Bystander, Clients
from ...rig import Rig
from ..registry import scenario
from .neighbour import (
    add_neighbour,
    keep_doing,
)


@scenario()
def deaf_clients(rig: Rig) -> None:
    """1,000 clients ask for an event of 1 MiB, several times, and never read."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, status="paused")
    event = bystander.hookd.api.publish("x" * 1_000_000, tenant=neighbour.tenant(0))
    key = bystander.hookd.key_client("read", neighbour.tenant(0)).key
    request = f"GET /v1/events/{event} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {key}\r\n\r\n"
    address = urlsplit(bystander.hookd.url)
    with contextlib.ExitStack() as sockets, bystander.watching(memory=320):
        for _ in range(rig.scaled(1000)):
            client = sockets.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect((address.hostname, address.port))
            client.sendall(request.encode() * 8)


def _flood_with_reads(rig: Rig, paths: list[str]) -> None:
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, 100)
    rig.publish(neighbour, 200)
    rig.wait(60, until=lambda: neighbour.owed == 0)
    key = bystander.hookd.key_client("read", neighbour.tenant(0)).key
    turn = itertools.cycle(paths)
    keep_doing(rig, bystander, Clients(rig, lambda api: api.get(next(turn)), 100, key=key))


@scenario()
def list_flood(rig: Rig) -> None:
    """100 clients read pages of 500 rows."""
    lists = ["attempts?", "deliveries?", "deliveries?type=order.paid&", "endpoints?", "events?"]
    _flood_with_reads(rig, [f"/v1/{path}limit=500" for path in lists])


@scenario()
def stats_flood(rig: Rig) -> None:
    """100 clients read statistics."""
    _flood_with_reads(rig, [f"/v1/stats?step={step}" for step in ["minute", "hour", "day"]])
