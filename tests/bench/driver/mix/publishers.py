"""An application that publishes in every way, and goes on through faults."""

import contextlib
import http.client
import itertools
import json
import random
import threading
import time
from collections import Counter

import psycopg

from harness import Daemon, Response

from ..ledger import now
from .journal import Event

_KEYS = 12  # for each tenant
_PATIENCE_SECONDS = 3  # less than the shortest idempotency_retention that a scenario sets
_PUBLISH = "SELECT hookd.publish(%s, 'order.paid', %s::text, ordering_key => %s)"


class Daemons:
    """Calls whichever daemon answers, as through a load balancer, and counts the statuses."""

    def __init__(self, daemons: list[Daemon]) -> None:
        self.statuses: Counter[int] = Counter()
        self._turns = itertools.cycle([daemon.api for daemon in daemons])

    def call(self, method: str, path: str, body: object = None, **more: object) -> Response | None:
        """Makes the call again for a while if it gets a 503, or no answer. Gives a success."""
        deadline = now() + _PATIENCE_SECONDS
        while now() < deadline:
            with contextlib.suppress(OSError, http.client.HTTPException):
                response = next(self._turns).request(method, path, body, **more)
                self.statuses[response.status] += 1
                if response.status != 503:
                    return response if response.status < 300 else None
            time.sleep(0.05)
        return None


def _data(event: Event) -> dict[str, object]:
    return {"n": event.number, "wanted": event.wanted}


def _body(event: Event) -> dict[str, object]:
    keys = {"idempotency_key": f"mix-{event.number}", "ordering_key": event.key}
    return {"tenant": event.tenant, "type": "order.paid", "data": _data(event)} | keys


class Publishers:
    """Several threads may `run` at once. They share the tenants and the ordering keys."""

    def __init__(self, daemons: Daemons, database_url: str, tenants: list[str]) -> None:
        self.events: dict[int, Event] = {}
        self.accepted: Counter[str] = Counter()  # by the way of publishing
        self._daemons = daemons
        self._database_url = database_url
        self._tenants = tenants
        self._numbers = itertools.count(1)
        self._local = threading.local()

    def run(self, chance: random.Random, stopping: threading.Event, rate: float) -> None:
        ways = [(self._singly, 1), (self._in_a_batch, 4), (self._in_sql, 4), (self._as_svix, 1)]
        self._local.session = None
        while not stopping.is_set():
            publish, most = chance.choice(ways)
            events = self._invent(chance, chance.randint(1, most), keyed=publish != self._as_svix)
            if publish(events, chance):
                self.accepted[publish.__name__.strip("_").replace("_", " ")] += len(events)
                for event in events:
                    event.accepted_at = now()
            stopping.wait(chance.uniform(0, 2 * len(events) / rate))
        if self._local.session:
            self._local.session.close()

    def _invent(self, chance: random.Random, count: int, *, keyed: bool) -> list[Event]:
        """Two keys at most, so that a call often has several events of one."""
        tenant, began = chance.choice(self._tenants), now()
        keys = [f"order-{chance.randrange(_KEYS)}" if keyed else None for _ in range(2)]
        events = [
            Event(next(self._numbers), tenant, chance.choice(keys), chance.random() < 0.7, began)
            for _ in range(count)
        ]
        self.events.update({event.number: event for event in events})
        return events

    def _singly(self, events: list[Event], _: random.Random) -> object:
        return self._daemons.call("POST", "/v1/events", _body(events[0]))

    def _in_a_batch(self, events: list[Event], _: random.Random) -> object:
        return self._daemons.call("POST", "/v1/events/batch", list(map(_body, events)))

    def _as_svix(self, events: list[Event], _: random.Random) -> object:
        [event] = events
        message = {"eventType": "order.paid", "payload": _data(event)}
        headers = {"idempotency-key": f"mix-{event.number}"}
        path = f"/api/v1/app/{event.tenant}/msg"
        return self._daemons.call("POST", path, message, headers=headers)

    def _in_sql(self, events: list[Event], chance: random.Random) -> object:
        """The transaction stays open for a moment, so that others overtake it."""
        try:
            if not self._local.session or self._local.session.closed:
                self._local.session = psycopg.connect(self._database_url)
            session = self._local.session
            for event in events:
                session.execute(_PUBLISH, [event.tenant, json.dumps(_data(event)), event.key])
            time.sleep(chance.uniform(0, 0.1))
            if chance.random() < 0.9:
                session.commit()
                return True
            for event in events:
                event.rolled_back = True
            session.rollback()
        except psycopg.OperationalError:
            if self._local.session:
                self._local.session.close()
        return False
