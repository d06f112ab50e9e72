"""Holds one endpoint's journal against hookd's promises. Each check gives the events at fault."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

from .journal import AT_LEAST_ONCE, AT_MOST_ONCE, Effect, Endpoint, Event, Record, Visit

Events = Mapping[int, Event]
Records = Mapping[int, Record]


def _visits_by_event(endpoint: Endpoint) -> defaultdict[int, list[Visit]]:
    visits = defaultdict(list)
    for visit in list(endpoint.visits):
        visits[visit.number].append(visit)
    return visits


def lost(endpoint: Endpoint, events: Events, records: Records) -> Iterator[int]:
    """Accepted and never confirmed. A strict guarantee may give up, if hookd says that it has."""
    visits = _visits_by_event(endpoint)
    for number, event in events.items():
        if not (event.accepted and endpoint.takes(event)):
            continue
        if endpoint.guarantee == AT_LEAST_ONCE:
            kept = any(visit.effect is Effect.CONFIRMED for visit in visits[number])
        else:
            status = records[number].status if number in records else None
            processed = any(visit.processed for visit in visits[number])
            kept = processed if status == "delivered" else status in _ways_to_give_up(endpoint)
        if not kept:
            yield number


def _ways_to_give_up(endpoint: Endpoint) -> list[str]:
    if endpoint.guarantee == AT_MOST_ONCE:
        return ["dead"]
    return [] if endpoint.features & {"look-ups", "resolved"} else ["needs_reconciliation"]


def misreported(endpoint: Endpoint, records: Records) -> Iterator[int]:
    """Processed under a strict guarantee, while hookd's record denies it or lacks the attempt."""
    if endpoint.guarantee == AT_LEAST_ONCE:
        return
    for visit in endpoint.visits:
        record = records.get(visit.number, Record("absent", {}))
        admitted = record.outcomes.get(visit.attempt) in ("succeeded", "uncertain")
        if visit.processed and (not admitted or record.verdict == "safe"):
            yield visit.number


def repeated_unasked(endpoint: Endpoint) -> Iterator[int]:
    """`reconcile` may send again once it has been told that no earlier request was processed."""
    if endpoint.guarantee == AT_LEAST_ONCE:
        return
    for number, visits in _visits_by_event(endpoint).items():
        for earlier, later in zip(visits, visits[1:], strict=False):
            told = earlier.effect is Effect.REFUSED or earlier.disowned_at <= later.at
            if endpoint.guarantee == AT_MOST_ONCE or not told:
                yield number


def out_of_order(endpoint: Endpoint, events: Events) -> Iterator[int]:
    """Came after an event of its key that it should have preceded, or beside another request."""
    if "ordered" not in endpoint.features:
        return
    newest: dict[str, float] = defaultdict(lambda: -math.inf)  # the latest call seen, by key
    furthest: dict[tuple[str, float], int] = defaultdict(int)  # the last number, by key and call
    busy_until: dict[str, float] = defaultdict(float)
    for visit in endpoint.visits:
        event = events[visit.number]
        if not (key := event.key):
            continue
        overtaken = event.accepted_at < newest[key] or event.number < furthest[key, event.began]
        if overtaken or visit.at < busy_until[key]:
            yield event.number
        newest[key] = max(newest[key], event.began)
        furthest[key, event.began] = max(furthest[key, event.began], event.number)
        busy_until[key] = visit.busy_until


def strays(endpoint: Endpoint, events: Events) -> Iterator[int]:
    """Another tenant's, filtered out, or rolled back."""
    return (visit.number for visit in endpoint.visits if not endpoint.takes(events[visit.number]))
