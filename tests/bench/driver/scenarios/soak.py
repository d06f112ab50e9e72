"""One daemon lives through a long run of mixed traffic and faults."""

import contextlib
import itertools
import signal
import statistics
from collections.abc import Callable, Iterator
from typing import NamedTuple

from harness import Daemon, Reply, Request
from harness.archive import Archive

from .. import gateways, reports
from ..customers import PATIENCE_SECONDS, STEP_SECONDS, Customers, Session
from ..figures import NONE, at_least, under
from ..ledger import MICROSECONDS, now
from ..mix import AT_LEAST_ONCE, Mix
from ..rig import Rig
from ..usage import MIB
from .registry import scenario

_FAULTS = 80  # one each --seconds, which makes 20 minutes
_SHORTEST_GAP = 2
_MOST_QUEUED_SECONDS = 60  # of all the traffic

# Each holds the same faults.
_EARLY, _LAST = (0.2, 0.4), (0.8, 1.0)

_QUEUE = "SELECT count(*), pg_total_relation_size('hookd.queue') FROM hookd.queue"
_CUT = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
     WHERE usename = current_user AND pid <> pg_backend_pid()"""


class Sample(NamedTuple):
    progress: float  # from 0 to 1
    resident_mib: float
    descriptors: int
    queue_rows: int
    queue_mib: float


class Collector:
    """Counts the spans that it is sent."""

    def __init__(self, rig: Rig) -> None:
        self.spans = 0
        self._receiver = gateways.start_receiver(rig, self._count)
        self.url = self._receiver.url

    def _count(self, request: Request) -> Reply:
        self.spans += request.body.count(b'"spanId"')
        self._receiver.requests.clear()
        return Reply(body={})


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


def _report_levels(rig: Rig, samples: list[Sample], rate: float) -> None:
    for name, unit, member, factor, slack in [
        ("resident memory", "MiB", "resident_mib", 1.1, 1),
        ("descriptors", "", "descriptors", 1.1, 16),
        ("queue table", "MiB", "queue_mib", 2, 16),
    ]:
        values = [(sample.progress, getattr(sample, member)) for sample in samples]
        _report_level(rig, name, unit, values, factor, slack)
    most_rows = max(sample.queue_rows for sample in samples)
    rig.report("queue rows, most", most_rows, "", under(_MOST_QUEUED_SECONDS * rate))


def _archived(archive: Archive) -> int:
    [(count,)] = archive.sql("SELECT count(*) FROM hookd_archive.events")
    return count


def _report_events(rig: Rig, archive: Archive) -> None:
    ledgers = [group.ledger for group in rig.groups]
    accepted = sum(ledger.accepted for ledger in ledgers)
    share = 100 * accepted / sum(ledger.published for ledger in ledgers)
    stored = _archived(archive) + rig.database.value("SELECT count(*) FROM hookd.events")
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


def _report_chores(rig: Rig, customers: Customers) -> None:
    longest = max(each.latency for each in customers.flapping.ledger.arrivals())
    rig.report("longest wait for a flapping receiver", longest / MICROSECONDS, "s")
    limited = customers.limited.ledger
    share = 100 * limited.accepted / limited.published
    rig.report("share accepted of a tenant at twice its limit", share, "%", under(60))
    for name in ("deliveries withdrawn", "old events read", "tenants erased"):
        rig.report(name, customers.done[name], target=at_least(1))
    rig.report("erasures unfinished", len(customers.erasures), target=NONE)
    rig.report("events that erasures left", customers.events_left_by_erasures, target=NONE)
    statuses = customers.statuses
    rig.note("other API calls, by status", dict(sorted(statuses.items())))
    odd = sum(count for status, count in statuses.items() if status // 100 != 2 and status != 503)
    rig.report("those with no answer, or not 2xx or 503", odd, target=NONE)


@scenario(by_default=False)
def soak(rig: Rig) -> None:
    """20 minutes (80 times --seconds) of mixed traffic and faults. It runs only when named."""
    length = _FAULTS * rig.options.seconds
    gap = max(_SHORTEST_GAP, rig.options.seconds)
    archive = rig.enter_context(contextlib.closing(Archive(rig.database, rig.cluster)))
    collector = Collector(rig)
    settings = {
        "retry_schedule": ",".join(["1s"] * 5 + [f"{round(gap)}s"] * 95),
        "retention": f"{round(8 * gap)}s",
        "archive_url": archive.url,
        "archive_after": f"{round(2 * gap)}s",
        "otlp_url": collector.url,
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
    mix = Mix(rig, [hookd, guest], [AT_LEAST_ONCE])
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
        mix.forget_requests()
        if now() >= next_fault:
            next(faults)()
            customers.flap()
            next_fault += gap
        rig.wait(started + elapsed + STEP_SECONDS - now())

    for group in rig.groups:
        if group.generator:
            group.finish_publishing(early=True)
    hookd.wait_until_ready()
    rig.report("events in the archive at the end", _archived(archive), target=at_least(1))
    ended = now()
    mix.finish(PATIENCE_SECONDS)
    customers.recover()
    for group in rig.groups:
        rig.wait(PATIENCE_SECONDS, until=lambda group=group: not reports.tally_of(group).missing)
    rig.report("catching up, once every receiver works", now() - ended, "s")
    _report_levels(rig, samples, customers.rate + mix.deliveries_a_second)
    _report_events(rig, archive)
    _report_chores(rig, customers)
    rig.report("spans exported", collector.spans, target=at_least(1))
    mix.report_arrivals()
    mix.report_losses()
