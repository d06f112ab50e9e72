"""Sets the mix up, runs it, and reports on it."""

import contextlib
import random
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from harness import Daemon
from harness.gateways import TokenServer

from .. import gateways
from ..figures import NONE, at_least
from ..rig import Rig
from . import audit, receivers
from .journal import RECONCILE, Endpoint, Record
from .publishers import Daemons, Publishers

_PUBLISHERS = 3
_EVENTS_A_SECOND = 24
_TOKEN_SECONDS = 20
_EXAMPLES = 5

# Each guarantee has a tenant, with an endpoint of each kind. Look-ups, and a person who resolves,
# come into play under `reconcile` only. Without either, unknown outcomes stay for the audit to see.
_KINDS = [
    {"filter"},
    {"ordered", "look-ups"},
    {"ordered", "filter", "template", "oauth2", "tls", "look-ups"},
    {"svix", "look-ups"},
    {"pull", "template"},
    {"pull", "ordered", "filter", "resolved"},
]

_RECORDS = """
    SELECT (convert_from(e.data, 'UTF8')::json->>'n')::integer,
           'dlv_' || replace(d.event_id::text, '-', '') || lpad(to_hex(d.endpoint_id), 16, '0'),
           d.status, coalesce(a.numbers, '{}'), coalesce(a.outcomes, '{}')
      FROM hookd.deliveries d JOIN hookd.events e USING (event_id),
           LATERAL (SELECT array_agg(number) AS numbers, array_agg(outcome) AS outcomes
                      FROM hookd.attempts
                     WHERE event_id = d.event_id AND endpoint_id = d.endpoint_id) a
     WHERE hookd.show_id('ep', d.endpoint_id) = %s"""
_STORED_TWICE = """
    SELECT count(*) - count(DISTINCT convert_from(data, 'UTF8')::json->>'n')
      FROM hookd.events WHERE tenant = ANY(%s)"""
_UNFINISHED = """
    SELECT count(*) FROM hookd.queue
     WHERE tenant = ANY(%s) AND (NOT unresolved OR hookd.show_id('ep', endpoint_id) = ANY(%s))"""


class Mix:
    """It publishes and pulls through all of `daemons`, of which the first must be running."""

    def __init__(self, rig: Rig, daemons: list[Daemon], guarantees: Iterable[str]) -> None:
        self.deliveries_a_second = _EVENTS_A_SECOND * len(_KINDS)  # at most
        self._rig = rig
        self._api = daemons[0].api
        self._daemons = Daemons(daemons)
        self._tokens = rig.enter_context(contextlib.closing(TokenServer(expires_in=_TOKEN_SECONDS)))
        self._pushed = receivers.Pushed(self._tokens, self._chance("replies"))
        self._plain = gateways.start_receiver(rig, self._pushed)
        self._guarded, self._tls = gateways.start_mutual_tls(rig, self._pushed)
        self._endpoints = [self._add(each, kind) for each in guarantees for kind in _KINDS]
        self._tenants = sorted({endpoint.tenant for endpoint in self._endpoints})
        self._publishers = Publishers(self._daemons, rig.database.url, self._tenants)

        pool = rig.enter_context(ThreadPoolExecutor(_PUBLISHERS + len(self._endpoints)))
        self._publishing, self._pulling = _Threads(rig, pool), _Threads(rig, pool)
        for number in range(_PUBLISHERS):
            chance, rate = self._chance(f"publisher {number}"), _EVENTS_A_SECOND / _PUBLISHERS
            self._publishing.start(self._publishers.run, chance=chance, rate=rate)
        for inbox in self._pushed.inboxes:
            if "pull" in inbox.endpoint.features:
                self._pulling.start(receivers.pull, inbox=inbox, daemons=self._daemons)

    def forget_requests(self) -> None:
        """The journal has what matters of them, and a long run would fill the memory."""
        for receiver in (self._plain, self._guarded, self._tokens):
            receiver.requests.clear()

    def finish(self, seconds: float) -> None:
        """Stops publishing, and waits that long at most for hookd to do all that it can."""
        self._publishing.stop()
        answered = [each.id for each in self._endpoints if each.features & {"look-ups", "resolved"}]
        given = [self._tenants, answered]
        self._rig.wait(seconds, until=lambda: not self._rig.database.value(_UNFINISHED, given))
        self._pulling.stop()

    def report_arrivals(self) -> None:
        """The checks that need only the journal."""
        rig, events = self._rig, self._publishers.events
        rig.note("mix: events accepted, by way", dict(sorted(self._publishers.accepted.items())))
        rig.report("mix: events accepted", self._publishers.accepted.total())
        rig.report("mix: requests and pulls", sum(len(each.visits) for each in self._endpoints))
        fewest = min(len(each.visits) for each in self._endpoints)
        rig.report("mix: the fewest at one endpoint", fewest, target=at_least(1))
        self._check("out of order", lambda each: audit.out_of_order(each, events))
        self._check("repeated unasked", audit.repeated_unasked)
        self._check("sent where they do not belong", lambda each: audit.strays(each, events))
        rig.report("mix: requests malformed", self._pushed.malformed, target=NONE)

        statuses = self._daemons.statuses
        rig.note("mix: API calls, by status", dict(sorted(statuses.items())))
        # A resolution gets a 409 when it is made again, because its first answer was lost.
        odd = sum(statuses[each] for each in statuses if each >= 300 and each not in (409, 503))
        rig.report("mix: those not 2xx, 409 or 503", odd, target=NONE)

    def report_losses(self, records: dict[str, audit.Records] | None = None) -> None:
        """Only the strict guarantees need hookd's records, by endpoint."""
        events, known = self._publishers.events, records or {}
        self._check("lost", lambda each: audit.lost(each, events, known.get(each.id, {})))

    def report_records(self) -> None:
        """The checks that need hookd's whole history."""
        records = {endpoint.id: self._read_records(endpoint) for endpoint in self._endpoints}
        endings = Counter(
            f"{endpoint.guarantee} {record.status}"
            for endpoint in self._endpoints
            for record in records[endpoint.id].values()
        )
        self._rig.note("mix: deliveries", dict(sorted(endings.items())))
        self.report_losses(records)
        self._check("processed, but recorded as not", lambda e: audit.misreported(e, records[e.id]))
        twice = self._rig.database.value(_STORED_TWICE, [self._tenants])
        self._rig.report("mix: events stored twice", twice, target=NONE)

    def _chance(self, purpose: str) -> random.Random:
        return random.Random(f"{self._rig.options.seed} {purpose}")

    def _add(self, guarantee: str, kind: set[str]) -> Endpoint:
        features = kind if guarantee == RECONCILE else kind - {"look-ups", "resolved"}
        endpoint = Endpoint(f"mix-{guarantee}", guarantee, frozenset(features))
        number = len(self._pushed.inboxes)
        self._pushed.inboxes.append(receivers.Inbox(endpoint, self._chance(f"inbox {number}")))
        url = (self._guarded if "tls" in kind else self._plain).url_for("127.0.0.1", f"/{number}")
        fields = {"guarantee": guarantee, "retry_schedule": ["250ms"] * 100}
        for feature in features:
            fields |= self._fields_for(feature, url)
        if "svix" in features:
            path = f"/api/v1/app/{endpoint.tenant}/endpoint"
            made = self._api.change_endpoint(
                self._api.post(path, {"url": url}).expect(201), **fields
            )
        else:
            place = {"tenant": endpoint.tenant} | ({} if "pull" in features else {"url": url})
            made = self._api.post("/v1/endpoints", place | fields).expect(201)
        endpoint.id = made["id"]
        return endpoint

    def _fields_for(self, feature: str, url: str) -> dict[str, object]:
        return {
            "filter": {"filter": {"/wanted": True, "/n": {"gte": 0}}},
            "template": {"format": "template", "template": {"order": {"number": "{/n}"}}},
            "ordered": {"ordered": True},
            "oauth2": {"oauth2": self._tokens.client()},
            "tls": {"tls": self._tls},
            "pull": {"pull": True},
            "look-ups": {"reconcile_url": url},
        }.get(feature, {})

    def _read_records(self, endpoint: Endpoint) -> audit.Records:
        records = {}
        for number, name, status, *attempts in self._rig.database.sql(_RECORDS, [endpoint.id]):
            verdict = None
            if status != "delivered":
                verdict = self._api.get(f"/v1/deliveries/{name}/verdict").expect(200)["verdict"]
            records[number] = Record(status, dict(zip(*attempts, strict=True)), verdict)
        return records

    def _check(self, fault: str, find: Callable[[Endpoint], Iterable[int]]) -> None:
        found = [(endpoint, number) for endpoint in self._endpoints for number in find(endpoint)]
        self._rig.report(f"mix: deliveries {fault}", len(found), target=NONE)
        for endpoint, number in found[:: max(1, len(found) // _EXAMPLES)]:
            visits = [visit for visit in endpoint.visits if visit.number == number]
            where = f"{endpoint.id} ({', '.join(sorted(endpoint.features))})"
            self._rig.note(f"{fault}: event {number} at {where}", str(visits))


class _Threads:
    """Each function gets `stopping`, and runs until that is set."""

    def __init__(self, rig: Rig, pool: ThreadPoolExecutor) -> None:
        self._pool = pool
        self._stopping = threading.Event()
        self._running: list[Future] = []
        rig.callback(self._stopping.set)

    def start(self, function: Callable, **arguments: object) -> None:
        self._running.append(self._pool.submit(function, stopping=self._stopping, **arguments))

    def stop(self) -> None:
        """Raises what any of them has raised."""
        self._stopping.set()
        for each in self._running:
            each.result()
