"""Outages and crashes."""

import contextlib
import random
import time
from collections import Counter

from harness import Cluster, Daemon
from harness.network import bind

from .. import reports
from ..figures import at_least, under
from ..group import Group, Load, Shape
from ..ledger import MICROSECONDS, now
from ..mix import GUARANTEES, Mix
from ..rig import Rig
from .registry import scenario

_BREAKER_THRESHOLD = 10
_REPLY_SECONDS = 0.1
_RAMP_STEPS = 10
_KILLS = 50
_PATIENCE_SECONDS = 300


def _report_ramp(rig: Rig, group: Group, recovered: float) -> None:
    """Each step is one reply long, so its count is about the number in flight."""
    times = [each.at / MICROSECONDS for each in group.ledger.arrivals() if each.status == 200]
    if not times:
        return
    steps = Counter(int((at - times[0]) / _REPLY_SECONDS) for at in times)
    rig.report("first success after recovery", times[0] - recovered, "s")
    rig.report("last success after recovery", times[-1] - recovered, "s")
    rig.note(
        "requests in each 100 ms from the first success", [steps[n] for n in range(_RAMP_STEPS)]
    )
    rig.report("requests in the first 200 ms", steps[0] + steps[1], target=under(20))
    rig.report("most in flight", 1 + max(each.held for each in group.ledger.arrivals()))


@scenario()
def outage(rig: Rig) -> None:
    """A receiver answers 503 for a minute, with 10,000 deliveries waiting, then recovers."""
    hookd = rig.start_hookd(breaker_threshold=_BREAKER_THRESHOLD)
    group = rig.add_group(Shape(tenants=1))
    group.answer(status=503)
    rig.start_hook()
    rig.publish(group, rig.scaled(10_000))
    rig.wait(4 * rig.options.seconds)

    health = hookd.api.endpoint({"id": group.endpoint_ids[0]})["health"]
    rig.report("breakers open", int(health["state"] == "breaker_open"), target=at_least(1))
    since_opening = group.ledger.arrived - _BREAKER_THRESHOLD
    rig.report("requests after the breaker opened", since_opening, target=under(20))

    group.answer(after=_REPLY_SECONDS)
    recovered = now()
    rig.wait(180, until=lambda: group.owed == 0)
    _report_ramp(rig, group, recovered)
    reports.report_integrity(rig, group)


def _start_on_lasting_port(rig: Rig) -> Daemon:
    reservation = rig.enter_context(contextlib.closing(bind()))
    return rig.start_hookd(
        listen=f"127.0.0.1:{reservation.getsockname()[1]}",
        request_timeout="2s",
        lease_margin="2s",
        reconcile_delay="250ms",
        retry_schedule=",".join(["1s"] * 50),
    )


def _crash(victims: list[Cluster | Daemon], downtime: float) -> None:
    for victim in victims:
        victim.kill()
    time.sleep(downtime)
    for victim in sorted(victims, key=lambda victim: isinstance(victim, Daemon)):
        victim.start()


@scenario()
def crashes(rig: Rig) -> None:
    """50 kills, at random, of two daemons and of PostgreSQL, under 870 a second and the mix."""
    daemons = [_start_on_lasting_port(rig) for _ in range(2)]
    group = rig.add_group(Shape(tenants=100))
    group.answer(after=_REPLY_SECONDS)
    rig.start_load(group, Load(rate=rig.scaled(870), connections=64))
    mix = Mix(rig, daemons, GUARANTEES)
    rig.start_hook()

    chance = random.Random(rig.options.seed)
    servers: list[Cluster | Daemon] = [rig.cluster, *daemons]
    kills: Counter[str] = Counter()
    while kills.total() < (rig.options.kills or rig.scaled(_KILLS)):
        rig.wait(chance.uniform(0.2, 1.5))
        victims = chance.sample(servers, chance.choice([1, 1, 1, 2]))
        _crash(victims, downtime=chance.uniform(0, 0.5))
        kills.update("PostgreSQL" if victim is rig.cluster else "hookd" for victim in victims)
        mix.forget_requests()
    rig.wait(2)

    group.finish_publishing(early=True)
    mix.finish(_PATIENCE_SECONDS)
    # Repeats, and events whose 202 was lost, count as successes: only the tally can tell the end.
    rig.wait(120, until=lambda: group.owed <= 0 and reports.tally_of(group).missing == 0)
    for name, count in sorted(kills.items()):
        rig.report(f"kills of {name}", count)
    accepted = 100 * group.ledger.accepted / max(1, group.ledger.published)
    rig.report("share of events accepted", accepted, "%", at_least(25))
    reports.report_integrity(rig, group, crashes=True)
    mix.report_arrivals()
    mix.report_records()
