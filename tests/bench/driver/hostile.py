"""Bringing a group of endpoints into the state in which it can do most harm."""

from .figures import at_least
from .group import Group
from .rig import Rig, bulk_load

BUSY_DELAY = 4  # long, so that thousands in flight are not also thousands a second
_PATIENCE_SECONDS = 30


def make_busy(rig: Rig, group: Group, *, in_flight: int, backlog: int) -> None:
    """Keeps the group owed `backlog` deliveries, and waits until `in_flight` are under way.

    An endpoint that hangs from the start is given only a few requests. Its window grows only while
    it is both busy and successful, so the group first answers, slowly.
    """
    group.answer(after=BUSY_DELAY)
    rig.start_load(group, bulk_load(group, ahead=backlog))
    rig.wait(10 * _PATIENCE_SECONDS, until=lambda: group.owed >= backlog)
    rig.wait(_PATIENCE_SECONDS, until=lambda: group.ledger.held >= in_flight)


class Watch:
    """Samples how many of a group's requests are waiting for an answer."""

    def __init__(self, rig: Rig, group: Group) -> None:
        self._rig = rig
        self._group = group
        self._samples: list[int] = []

    def __call__(self) -> None:
        """Watches for --seconds."""
        self._rig.wait(self._rig.options.seconds, until=self._sample)

    def report(self, expected: float) -> None:
        """A run in which the hostile condition did not hold proves nothing, so this is a target."""
        held = sorted(self._samples)
        self._rig.report("hostile requests held, fewest", held[0])
        self._rig.report(
            "hostile requests held, median", held[len(held) // 2], "", at_least(expected)
        )
        self._rig.report("hostile backlog", self._group.owed)

    def _sample(self) -> None:
        self._samples.append(self._group.ledger.held)
