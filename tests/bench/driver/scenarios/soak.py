"""One daemon lives through a long run of mixed traffic and faults."""

import contextlib
import http.client
import itertools
import signal
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import psycopg

from harness import ADMIN_KEY, Daemon, time_from_now

from .. import reports
from ..figures import NONE, at_least, under
from ..group import Group, Load, Shape
from ..ledger import now
from ..rig import Rig
from ..usage import MIB
from .registry import scenario

_FAULTS = 80  # one each --seconds, which makes 20 minutes
_SHORTEST_GAP = 2
_STEP_SECONDS = 0.5
_EVENTS_A_TRANSACTION = 10
_MOST_QUEUED_SECONDS = 60  # of all the traffic
_PATIENCE_SECONDS = 300

# Each holds the same faults.
_EARLY, _LAST = (0.2, 0.4), (0.8, 1.0)

_QUEUE = "SELECT count(*), pg_total_relation_size('hookd.queue') FROM hookd.queue"
_PUBLISH = """
    SELECT hookd.publish(tenant, 'soak', data)
      FROM unnest(%s::text[], %s::text[]) AS events (tenant, data)"""
_CUT = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
     WHERE usename = current_user AND pid <> pg_backend_pid()"""


class Sample(NamedTuple):
    progress: float  # from 0 to 1
    resident_mib: float
    descriptors: int
    queue_rows: int
    queue_mib: float


class Session:
    """An application's connection. A new one each time would cost more than the traffic."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._connection = psycopg.connect(url, autocommit=True)

    def run(self, query: str, params: list[object] | None = None) -> list[Any]:
        """Gives no rows if a fault has cut it off."""
        try:
            if self._connection.closed:
                self._connection = psycopg.connect(self._url, autocommit=True)
            return self._connection.execute(query, params).fetchall()
        except psycopg.OperationalError:
            return []

    def close(self) -> None:
        self._connection.close()


class Customers:
    """Groups of every kind, and what their operator does meanwhile."""

    def __init__(self, rig: Rig, hookd: Daemon, gap: float) -> None:
        self._rig = rig
        self._api = hookd.api
        self.statuses: Counter[int] = Counter()
        self.rate = _EVENTS_A_TRANSACTION / _STEP_SECONDS

        def add(shape: Shape, load: Load, **fields: object) -> Group:
            group = rig.add_group(shape, **fields)
            group.start_publishing(load, ADMIN_KEY, [int(hookd.url.rpartition(":")[2])])
            self.rate += load.rate
            return group

        def load(rate: int, **more: Any) -> Load:
            return Load(rate=rig.scaled(rate), connections=4, **more)

        giving_up = {"retry_schedule": ["1s"], "retry_window": f"{round(gap)}s"}
        self._healthy = add(Shape(tenants=10), load(10))
        add(Shape(tenants=10, fanout=2), load(60, batch=30))
        add(Shape(tenants=10, https=True), load(120, batch=40, keyed=True))
        self._flapping = add(Shape(tenants=4, https=True), load(4, keyed=True))
        self._failing = add(Shape(tenants=2), load(2), **giving_up)
        self._hanging = add(Shape(tenants=2, https=True), load(2), timeout="1s", **giving_up)
        self._in_sql = rig.add_group(Shape(tenants=2))
        self._failing.answer(status=500)
        self._hanging.hang()

    def publish_in_sql(self, session: Session) -> None:
        """Keeps the ledger as the generator does."""
        group, ledger = self._in_sql, self._in_sql.ledger
        sequences = range(ledger.published, ledger.published + _EVENTS_A_TRANSACTION)
        ledger.published = sequences.stop
        tenants = [group.tenant(n % group.shape.tenants) for n in sequences]
        stamps = [f'{{"stamp":"{n:08x}{0:016x}"}}' for n in sequences]
        if session.run(_PUBLISH, [tenants, stamps]):
            ledger.accept_latency[sequences.start : sequences.stop] = [1] * len(sequences)
            ledger.accepted += len(sequences)

    def chores(self) -> Iterator[Callable[[], object]]:
        tenant = self._healthy.tenant(0)
        return itertools.cycle(
            [
                lambda: self._call("GET", "/v1/events", tenant=tenant),
                lambda: self._call("GET", "/v1/deliveries", status="pending"),
                lambda: self._call("GET", "/v1/attempts", tenant=tenant),
                lambda: self._call("GET", "/v1/dead-letters"),
                lambda: self._call("GET", "/v1/stats"),
                lambda: self._call("GET", "/metrics"),
                self._churn,
            ]
        )

    def flap(self) -> None:
        self._flapping.answer(status=503 if self._flapping.ledger.reply_status == 200 else 200)

    def replay(self) -> None:
        """One that ends at once, and one that has to wait for a failing receiver."""
        running = self._call("GET", "/v1/replays", status="running")
        for earlier in running["data"] if running else []:
            self._call("DELETE", f"/v1/replays/{earlier['id']}")
        recent = {"select": "all", "since": time_from_now(-5)}
        self._call("POST", "/v1/replays", {"tenant": self._healthy.tenant(0)} | recent)
        self._call("POST", "/v1/replays", {"tenant": self._failing.tenant(0)})

    def recover(self) -> None:
        """Mends every receiver, and has the dead letters sent again."""
        for group in (self._flapping, self._failing, self._hanging):
            group.answer()
            for endpoint in group.endpoint_ids:
                mended = {"retry_schedule": None, "retry_window": None, "timeout": None}
                self._api.change_endpoint({"id": endpoint}, status="active", **mended)
        self._rig.wait(_PATIENCE_SECONDS, until=self._is_queue_empty)
        for group in (self._failing, self._hanging):
            for endpoint in group.endpoint_ids:
                self._api.post("/v1/replays", {"endpoint_id": endpoint}).expect(202)

    def _is_queue_empty(self) -> bool:
        return not self._rig.database.sql("SELECT FROM hookd.queue LIMIT 1")

    def _churn(self) -> None:
        """A new tenant's endpoint fails, is changed, and goes. hookd itself is its receiver."""
        tenant = f"passing-{self.statuses.total()}"
        fields = {"url": f"{self._rig.senders[0].url}/nowhere", "retry_schedule": ["1s"]}
        if made := self._call("POST", "/v1/endpoints", {"tenant": tenant} | fields):
            path = f"/v1/endpoints/{made['id']}"
            self._call("POST", f"{path}/test")
            self._call("POST", f"{path}/secret/rotate")
            self._call("PATCH", path, {"headers": {"x-tenant": tenant}, "rate_limit": 5})
            self._call("DELETE", f"/v1/tenants/{tenant}")

    def _call(self, method: str, path: str, body: object = None, **query: str) -> Any:
        """Gives the JSON of a success."""
        try:
            response = self._api.request(method, path, body, **query)
        except (OSError, http.client.HTTPException):
            self.statuses[0] += 1
            return None
        self.statuses[response.status] += 1
        return response.json if response.status < 300 and path != "/metrics" else None


def _faults(rig: Rig, hookd: Daemon, guest: Daemon, customers: Customers) -> Iterator[Callable]:
    """Rounds of eight. One, between the windows that are compared, has PostgreSQL crash."""

    def crash_database() -> None:
        rig.cluster.kill()
        rig.cluster.start()

    for round_number in itertools.count():
        yield guest.start
        yield lambda: rig.database.sql(_CUT)
        yield guest.kill
        yield customers.replay
        yield crash_database if round_number == 5 else rig.cluster.restart
        yield guest.start
        yield lambda: hookd.process.send_signal(signal.SIGHUP)
        yield guest.stop


def _report_level(
    rig: Rig, name: str, unit: str, values: list[tuple[float, float]], factor: float, slack: float
) -> None:
    early, last = (
        statistics.median(value for progress, value in values if low <= progress <= high)
        for low, high in (_EARLY, _LAST)
    )
    rig.report(f"{name}, early median", early, unit)
    rig.report(f"{name}, last median", last, unit, under(early * factor + slack))
    step = max(1, len(values) // 20)
    rig.note(f"{name}, through the run", [round(value, 1) for _, value in values[::step]])


def _report(rig: Rig, customers: Customers, samples: list[Sample]) -> None:
    for name, unit, member, factor, slack in [
        ("resident memory", "MiB", "resident_mib", 1.1, 1),
        ("descriptors", "", "descriptors", 1.1, 16),
        ("queue table", "MiB", "queue_mib", 2, 16),
    ]:
        values = [(sample.progress, getattr(sample, member)) for sample in samples]
        _report_level(rig, name, unit, values, factor, slack)
    most_rows = max(sample.queue_rows for sample in samples)
    rig.report("queue rows, most", most_rows, "", under(_MOST_QUEUED_SECONDS * customers.rate))

    ledgers = [group.ledger for group in rig.groups]
    accepted = sum(ledger.accepted for ledger in ledgers)
    share = 100 * accepted / sum(ledger.published for ledger in ledgers)
    stored = rig.database.value("SELECT count(*) FROM hookd.events")
    rig.report("events accepted", accepted)
    rig.report("share of events accepted", share, "%", at_least(75))
    rig.report(
        "share of those that retention removed", 100 - 100 * stored / accepted, "%", at_least(25)
    )

    tallies = [reports.tally_of(group) for group in rig.groups]
    strays = sum(each.misrouted for each in tallies) + sum(each.malformed for each in ledgers)
    rig.report("deliveries missing", sum(each.missing for each in tallies), target=NONE)
    rig.report("deliveries repeated", sum(each.repeated for each in tallies))
    rig.report("requests misrouted or malformed", strays, target=NONE)

    statuses = customers.statuses
    rig.note("other API calls, by status", dict(sorted(statuses.items())))
    odd = sum(count for status, count in statuses.items() if status // 100 != 2 and status != 503)
    rig.report("those with no answer, or not 2xx or 503", odd, target=NONE)


@scenario(by_default=False)
def soak(rig: Rig) -> None:
    """20 minutes (80 times --seconds) of mixed traffic and faults. It runs only when named."""
    length = _FAULTS * rig.options.seconds
    gap = max(_SHORTEST_GAP, rig.options.seconds)
    settings = {
        "retry_schedule": ",".join(["1s"] * 5 + [f"{round(gap)}s"] * 95),
        "retention": f"{round(2 * gap)}s",
        "idempotency_retention": f"{round(2 * gap)}s",
        "request_timeout": "5s",
        "lease_margin": f"{min(5, round(gap))}s",
        "endpoint_concurrency": 4,
    }
    hookd = rig.start_hookd(**settings)
    guest = rig.start_hookd(**settings)
    rig.senders.remove(guest)  # it is meant to end
    guest.stop()
    customers = Customers(rig, hookd, gap)
    faults, chores = _faults(rig, hookd, guest, customers), customers.chores()
    session = rig.enter_context(contextlib.closing(Session(rig.database.url)))
    rig.start_hook()

    samples: list[Sample] = []
    started = now()
    next_fault = started + gap / 2
    while (elapsed := now() - started) < length:
        customers.publish_in_sql(session)
        for rows, size in session.run(_QUEUE):
            held = hookd.resident_bytes() / MIB, hookd.open_descriptors()
            samples.append(Sample(elapsed / length, *held, rows, size / MIB))
        next(chores)()
        if now() >= next_fault:
            next(faults)()
            customers.flap()
            next_fault += gap
        rig.wait(started + elapsed + _STEP_SECONDS - now())

    for group in rig.groups:
        if group.generator:
            group.finish_publishing(early=True)
    hookd.wait_until_ready()
    ended = now()
    customers.recover()
    for group in rig.groups:
        rig.wait(_PATIENCE_SECONDS, until=lambda group=group: not reports.tally_of(group).missing)
    rig.report("catching up, once every receiver works", now() - ended, "s")
    _report(rig, customers, samples)
