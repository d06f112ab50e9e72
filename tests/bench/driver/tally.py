"""The arithmetic on a ledger."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .group import Shape
from .ledger import Arrival


@dataclass(frozen=True)
class Tally:
    missing: int  # deliveries of accepted events that were never answered with 200
    repeated: int  # requests for a delivery beyond its first, refused ones aside
    misrouted: int  # requests to another tenant's endpoint


def tally(arrivals: Iterable[Arrival], accepted: Sequence[int], shape: Shape) -> Tally:
    """`accepted` is true at the sequence number of each accepted event."""
    seen = bytearray(len(accepted) * shape.fanout)
    delivered = bytearray(len(seen))
    repeated = misrouted = 0
    for arrival in arrivals:
        tenant, copy = divmod(arrival.endpoint, shape.fanout)
        if arrival.sequence >= len(accepted) or tenant != arrival.sequence % shape.tenants:
            misrouted += 1
        elif arrival.status in (0, 200):
            delivery = arrival.sequence * shape.fanout + copy
            repeated += seen[delivery]
            seen[delivery] = True
            delivered[delivery] |= arrival.status == 200
    missing = sum(
        delivered.count(False, sequence * shape.fanout, (sequence + 1) * shape.fanout)
        for sequence, was_accepted in enumerate(accepted)
        if was_accepted
    )
    return Tally(missing, repeated, misrouted)


def first_attempt_latencies(arrivals: Iterable[Arrival], events: range, fanout: int) -> list[float]:
    """Milliseconds for each delivery of these events, sorted. One that never came is infinite."""
    first: dict[tuple[int, int], float] = {}
    for arrival in arrivals:
        if arrival.sequence in events:
            first.setdefault((arrival.sequence, arrival.endpoint), arrival.latency / 1000)
    return sorted(first.values()) + [math.inf] * (len(events) * fanout - len(first))


def percentile(ordered: Sequence[float], percent: float) -> float:
    """By nearest rank. Of nothing it is infinite, so that no target is met by doing nothing."""
    return ordered[math.ceil(len(ordered) * percent / 100) - 1] if ordered else math.inf
