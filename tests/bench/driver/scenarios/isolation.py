"""Healthy customers beside hostile ones: 870 events a second, to receivers that take 300 ms."""

import math
from collections.abc import Callable

from .. import reports
from ..figures import Target, at_least, under
from ..group import Group, Load, Shape
from ..hostile import BUSY_DELAY, Watch, make_busy
from ..ledger import now
from ..rig import Rig, Window
from .registry import scenario

_RATE = 870
_SLOTS = 10_000
_ONSET = BUSY_DELAY + 1  # by then, hung requests have replaced all that were still being answered


def _start(rig: Rig) -> Group:
    """Starts hookd, and gives the healthy group."""
    rig.start_hookd(max_in_flight=rig.scaled(_SLOTS))
    healthy = rig.add_group(Shape(tenants=rig.scaled(100)))
    healthy.answer(after=0.3)
    return healthy


def _warm_up(rig: Rig, healthy: Group) -> None:
    rig.cluster.sql("CHECKPOINT")
    rig.start_load(healthy, Load(rate=rig.scaled(_RATE)))
    rig.warm_up()


def _judge(rig: Rig, healthy: Group, window: Window, p99: Target | None, onset: int | None) -> None:
    """`onset` is the first healthy event published after the trouble began."""
    reports.drain(rig, healthy)
    rate = len(window.events) / window.seconds
    rig.report("healthy events", rate, "/s", at_least(0.95 * rig.scaled(_RATE)))
    reports.report_latency(rig, "healthy first attempt", healthy, window.events, p99)
    if onset is not None:
        events = range(onset, healthy.ledger.published)
        reports.report_latency(rig, "from onset to end", healthy, events, p99)
    reports.report_acceptance(rig, healthy, window.events)
    reports.report_cpu_share(rig, window)
    reports.report_memory(rig)
    reports.report_integrity(rig, healthy)


def _busy_then_hung(rig: Rig, endpoints: int, each: int, backlog: int, p99: Target) -> None:
    """The timeout is set so that the requests hang all through the measurement."""
    healthy = _start(rig)
    timeout = min(120, math.ceil(2 * _ONSET + rig.options.seconds))
    shape = Shape(tenants=1, fanout=endpoints, hosts=endpoints)
    hostile = rig.add_group(shape, max_concurrency=each, timeout=f"{timeout}s")
    make_busy(rig, hostile, in_flight=endpoints * each, backlog=backlog)
    _warm_up(rig, healthy)

    onset = healthy.ledger.published
    hostile.hang()
    all_timed_out = now() + timeout + _ONSET
    rig.wait(_ONSET)
    rig.wait(_ONSET - 1, until=lambda: hostile.ledger.held >= endpoints * each)
    watch = Watch(rig, hostile)
    window = rig.measure(healthy, watch)
    rig.wait(all_timed_out - now())
    watch.report(expected=endpoints * each)
    _judge(rig, healthy, window, p99, onset)


def _crowd(rig: Rig, prepare: Callable[[Group], object], expected: float) -> None:
    healthy = _start(rig)
    hostile = rig.add_group(Shape(tenants=120, fanout=rig.scaled(100), hosts=rig.scaled(1000)))
    prepare(hostile)
    _warm_up(rig, healthy)

    onset = healthy.ledger.published
    hostile.hang()
    rig.publish(hostile, 10 * hostile.shape.tenants)
    rig.wait(_ONSET)
    watch = Watch(rig, hostile)
    window = rig.measure(healthy, watch)
    watch.report(expected)
    _judge(rig, healthy, window, under(1000), onset)


@scenario()
def calm(rig: Rig) -> None:
    """The healthy customers alone."""
    healthy = _start(rig)
    _warm_up(rig, healthy)
    _judge(rig, healthy, rig.measure(healthy), under(50), None)


@scenario()
def hung_backlog(rig: Rig) -> None:
    """Beside them, ten hung endpoints with a backlog of 1,000,000."""
    _busy_then_hung(rig, 10, rig.scaled(100), rig.scaled(1_000_000), under(100))


@scenario()
def hung_tenant(rig: Rig) -> None:
    """Beside them, 7,000 requests hang: one tenant's 1,000 busy endpoints stop answering."""
    _busy_then_hung(rig, min(1000, rig.scaled(1000)), 7, rig.scaled(30_000), under(250))


@scenario()
def hung_crowd(rig: Rig) -> None:
    """Beside them, 12,000 endpoints of 120 tenants, which used to answer, all hang."""

    def answer_once(hostile: Group) -> None:
        rig.publish(hostile, hostile.shape.tenants)
        if not rig.wait(60, until=lambda: hostile.owed == 0):
            raise RuntimeError(f"{hostile.owed} endpoints never got their first event")

    _crowd(rig, answer_once, expected=rig.scaled(_SLOTS) / 4)


@scenario()
def hung_strangers(rig: Rig) -> None:
    """Beside them, 12,000 endpoints of 120 tenants hang, and have never answered."""
    _crowd(rig, lambda _: None, expected=rig.scaled(_SLOTS) / 4)


@scenario()
def slow_tenant(rig: Rig) -> None:
    """Beside them, one tenant's 1,000 endpoints answer 200 after 9 s."""
    healthy = _start(rig)
    endpoints = min(1000, rig.scaled(1000))
    hostile = rig.add_group(Shape(tenants=1, fanout=endpoints, hosts=endpoints))
    make_busy(rig, hostile, in_flight=7 * endpoints, backlog=30 * endpoints)
    hostile.answer(after=9)
    _warm_up(rig, healthy)

    watch = Watch(rig, hostile)
    window = rig.measure(healthy, watch)
    watch.report(expected=7 * endpoints)
    _judge(rig, healthy, window, under(1000), None)


@scenario()
def handshakes(rig: Rig) -> None:
    """Beside them, 3,000 HTTPS endpoints with no connection get an event at one moment."""
    healthy = _start(rig)
    cold = rig.add_group(Shape(tenants=30, fanout=rig.scaled(100), https=True))
    cold.answer(after=9)  # so that no connection comes free for the next request
    _warm_up(rig, healthy)

    def burst() -> None:
        rig.publish(cold, cold.shape.tenants)
        rig.wait(60, until=lambda: cold.ledger.arrived >= cold.shape.endpoints)

    window = rig.measure(healthy, burst)
    rig.report("handshakes", cold.ledger.connections, target=at_least(cold.shape.endpoints / 2))
    rig.report("burst lasted", window.seconds, "s")
    rig.note("TLS key exchange", cold.ledger.tls_group.decode())
    _judge(rig, healthy, window, None, None)


@scenario()
def cold_crowd(rig: Rig) -> None:
    """Beside them, 50,000 HTTPS endpoints of 500 tenants wait for a connection each."""
    healthy = _start(rig)
    cold = rig.add_group(Shape(tenants=500, fanout=rig.scaled(100), https=True))
    cold.answer(after=9)
    _warm_up(rig, healthy)
    rig.publish(cold, cold.shape.tenants)
    rig.warm_up()
    connections = cold.ledger.connections
    window = rig.measure(healthy)
    rig.report("handshakes", (cold.ledger.connections - connections) / window.seconds, "/s")
    _judge(rig, healthy, window, under(1000), None)
