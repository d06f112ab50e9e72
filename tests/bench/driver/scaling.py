"""Comparing the cost of some work at two sizes. It goes by CPU time, so the machine may be busy."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable
from typing import NamedTuple

from harness.processes import spawn

from . import usage
from .figures import under
from .rig import Rig

# Prepares work of a size. The cost is the daemon's and the database's, unless the work gives one.
Case = Callable[[int], Callable[[], object]]

_MOST_GROWTH = 25  # 10 is in step, and 100 is quadratic
_MEMORY_SLACK_MIB = 32  # sessions open meanwhile
_TRIES = 5
_ENOUGH_SECONDS = 0.2
_SESSIONS = "SELECT pid FROM pg_stat_activity WHERE usename = %s"


class Cost(NamedTuple):
    seconds: float
    mib: float


def compare(rig: Rig, name: str, case: Case, size: int) -> None:
    """Reports on ten times `size`. Memory counts from the peak of a warm-up at a tenth of it."""
    floor = _measure(rig, case(max(1, size // 10))).mib
    small, large = _best(rig, case, size), _best(rig, case, 10 * size)
    most_mib = _MOST_GROWTH * max(0, small.mib - floor) + _MEMORY_SLACK_MIB
    rig.report(f"{name}: CPU", large.seconds * 1000, "ms")
    rig.report(f"{name}: CPU grew", large.seconds / small.seconds, "times", under(_MOST_GROWTH))
    rig.report(f"{name}: memory", max(0, large.mib - floor), "MiB", under(most_mib))


def cost_of_command(command: list[object], env: dict[str, str], status: int) -> Cost:
    """Its memory is watched, since the peak that wait4 gives includes that of its parent."""
    mib = 0.0
    with spawn(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            with contextlib.suppress(OSError, IndexError):
                mib = usage.peak_private_mib(process.pid)
            time.sleep(0.001)
    _, how, used = ended
    if os.waitstatus_to_exitcode(how) != status:
        raise RuntimeError(f"hookd {command[1]} did not exit with {status}")
    return Cost(used.ru_utime + used.ru_stime, mib)


def _best(rig: Rig, case: Case, size: int) -> Cost:
    """The least time of several tries, and the memory of the first."""
    costs: list[Cost] = []
    while len(costs) < _TRIES and sum(cost.seconds for cost in costs) < _ENOUGH_SECONDS:
        costs.append(_measure(rig, case(size)))
    return Cost(min(cost.seconds for cost in costs), costs[0].mib)


def _measure(rig: Rig, work: Callable[[], object]) -> Cost:
    before = _read(rig)
    if isinstance(own := work(), Cost):
        return own
    after = _read(rig)
    seconds = sum(cost.seconds - before.get(pid, Cost(0, 0)).seconds for pid, cost in after.items())
    return Cost(seconds, sum(cost.mib for cost in after.values()))


def _read(rig: Rig) -> dict[int, Cost]:
    sessions = [pid for (pid,) in rig.cluster.sql(_SESSIONS, [rig.database.name])]
    readings = {}
    for pid in [rig.senders[0].process.pid, *sessions]:
        with contextlib.suppress(OSError, IndexError):  # a session may end meanwhile
            readings[pid] = Cost(usage.own_cpu_seconds(pid), usage.peak_private_mib(pid))
    return readings
