"""What hookd uses when it has nothing to do, and when it can do nothing."""

from .. import reports
from ..figures import Target, at_least, under
from ..group import Shape
from ..hostile import BUSY_DELAY, make_busy
from ..rig import Rig
from .registry import scenario

_HANGING_EACH = 10


def _idle(rig: Rig, shape: Shape, seconds: float, memory: Target | None) -> None:
    rig.start_hookd()
    group = rig.add_group(shape)
    rig.publish(group, shape.tenants)
    rig.wait(120, until=lambda: group.owed == 0)
    # Counting that traffic, and vacuuming after it, are not yet idleness.
    rig.wait(120, until=lambda: not rig.database.sql("SELECT 1 FROM hookd.tallies LIMIT 1"))
    rig.database.sql("VACUUM ANALYZE")
    rig.cluster.sql("CHECKPOINT")
    rig.wait(rig.options.seconds)

    window = rig.measure(group, lambda: rig.wait(seconds))
    reports.report_cpu_share(rig, window)
    share = 100 * (window.cpu["sender"] + window.cpu["database"]) / window.seconds
    rig.report("share of a core: sender and database", share, "%", under(2))
    reports.report_memory(rig, memory)
    reports.report_integrity(rig, group)


def _hanging(rig: Rig, shape: Shape, memory: Target | None) -> None:
    wanted = shape.endpoints * _HANGING_EACH
    rig.start_hookd(max_in_flight=wanted * 6 // 5)  # hookd never gives away its last slots
    group = rig.add_group(shape, max_concurrency=_HANGING_EACH, timeout="2m")
    make_busy(rig, group, in_flight=wanted, backlog=2 * wanted)
    group.hang()
    rig.wait(2 * BUSY_DELAY)
    rig.start_hook()
    rig.wait(30, until=lambda: group.ledger.held >= wanted)
    rig.report("requests hanging", group.ledger.held, target=at_least(wanted))
    reports.report_memory(rig, memory)


@scenario()
def idle(rig: Rig) -> None:
    """100 endpoints that have each had one event."""
    _idle(rig, Shape(tenants=100), rig.options.seconds, under(25))


@scenario()
def idle_many(rig: Rig) -> None:
    """100,000 endpoints that have each had one event; watched four times as long."""
    shape = Shape(tenants=rig.scaled(1000), fanout=100, hosts=rig.scaled(1000))
    _idle(rig, shape, 4 * rig.options.seconds, None)


@scenario()
def hanging(rig: Rig) -> None:
    """10,000 plain requests hang."""
    _hanging(rig, Shape(tenants=rig.scaled(1000), hosts=1000), under(300))


@scenario()
def hanging_https(rig: Rig) -> None:
    """10,000 HTTPS requests hang."""
    _hanging(rig, Shape(tenants=rig.scaled(1000), https=True), None)
