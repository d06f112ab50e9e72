"""Each check of the mix must notice the fault that it is for, and nothing else."""

import math

import pytest
from driver.mix import audit
from driver.mix.journal import (
    AT_LEAST_ONCE,
    AT_MOST_ONCE,
    RECONCILE,
    Effect,
    Endpoint,
    Event,
    Record,
    Visit,
)

CONFIRMED, PROCESSED, DROPPED, REFUSED = Effect


def event(number, began=0, accepted_at=None, key="k", **fields):
    accepted_at = began + 1 if accepted_at is None else accepted_at
    fields = {"tenant": "acme", "wanted": True} | fields
    return Event(number, key=key, began=began, accepted_at=accepted_at, **fields)


def by_number(*events):
    return {each.number: each for each in events}


def endpoint(guarantee, *features, effects=(), numbers=()):
    """It has had event 1 with each of `effects`, or else has confirmed each of `numbers`."""
    arrivals = [(1, effect) for effect in effects] + [(number, CONFIRMED) for number in numbers]
    visits = [Visit(n, at, effect, at, at + 0.5) for at, (n, effect) in enumerate(arrivals, 1)]
    return Endpoint("acme", guarantee, frozenset(features), visits=visits)


@pytest.mark.parametrize(
    ("guarantee", "features", "effects", "status", "is_lost"),
    [
        (AT_LEAST_ONCE, [], [DROPPED, CONFIRMED], "delivered", False),
        (AT_LEAST_ONCE, [], [], "delivered", True),
        (AT_LEAST_ONCE, [], [REFUSED], "dead", True),
        (AT_MOST_ONCE, [], [], "dead", False),
        (AT_MOST_ONCE, [], [], None, True),
        (AT_MOST_ONCE, [], [], "pending", True),
        (AT_MOST_ONCE, [], [DROPPED], "delivered", True),
        (RECONCILE, [], [DROPPED], "needs_reconciliation", False),
        (RECONCILE, [], [REFUSED], "dead", True),
        (RECONCILE, ["look-ups"], [PROCESSED], "delivered", False),
        (RECONCILE, ["look-ups"], [DROPPED], "needs_reconciliation", True),
    ],
)
def test_losses(guarantee, features, effects, status, is_lost):
    records = {1: Record(status, {})} if status else {}
    found = audit.lost(endpoint(guarantee, *features, effects=effects), {1: event(1)}, records)
    assert list(found) == [1] * is_lost


def test_nothing_is_owed_for_events_that_were_filtered_out_or_not_accepted():
    events = by_number(event(1, wanted=False), event(2, accepted_at=math.inf), event(3))
    assert list(audit.lost(endpoint(AT_LEAST_ONCE, "filter"), events, {})) == [3]


@pytest.mark.parametrize(
    ("effect", "record", "is_wrong"),
    [
        (PROCESSED, Record("dead", {1: "uncertain"}, "uncertain"), False),
        (REFUSED, Record("dead", {1: "failed"}, "safe"), False),
        (PROCESSED, Record("dead", {1: "failed"}, "uncertain"), True),
        (PROCESSED, Record("dead", {1: "uncertain"}, "safe"), True),
        (CONFIRMED, Record("dead", {}, "uncertain"), True),
    ],
)
def test_what_was_processed_may_not_be_called_failed_or_safe(effect, record, is_wrong):
    found = audit.misreported(endpoint(AT_MOST_ONCE, effects=[effect]), {1: record})
    assert list(found) == [1] * is_wrong


@pytest.mark.parametrize(
    ("guarantee", "first", "disowned_at", "is_unasked"),
    [
        (AT_LEAST_ONCE, CONFIRMED, math.inf, False),
        (AT_MOST_ONCE, REFUSED, math.inf, True),
        (RECONCILE, REFUSED, math.inf, False),
        (RECONCILE, CONFIRMED, math.inf, True),
        (RECONCILE, DROPPED, math.inf, True),
        (RECONCILE, DROPPED, 1.9, False),
        (RECONCILE, DROPPED, 2.1, True),
    ],
)
def test_repeats(guarantee, first, disowned_at, is_unasked):
    repeating = endpoint(guarantee, effects=[first, CONFIRMED])
    repeating.visits[0].disowned_at = disowned_at
    assert list(audit.repeated_unasked(repeating)) == [1] * is_unasked


@pytest.mark.parametrize(
    ("first", "second", "numbers", "late"),
    [
        pytest.param(event(1), event(2, 5), [1, 1, 2], [], id="a repeat in its place"),
        pytest.param(event(1), event(2, 5), [2, 1], [1], id="swapped"),
        pytest.param(event(1), event(2, 5), [1, 2, 1], [1], id="a late repeat"),
        pytest.param(event(1), event(2), [2, 1], [1], id="swapped within a call"),
        pytest.param(event(1), event(2, 0.5), [2, 1], [], id="published at the same time"),
        pytest.param(event(1, 0, math.inf), event(2, 5), [2, 1], [], id="never answered"),
        pytest.param(event(1), event(2, 5, key="other"), [2, 1], [], id="another key"),
    ],
)
def test_order(first, second, numbers, late):
    ordered = endpoint(AT_LEAST_ONCE, "ordered", numbers=numbers)
    assert list(audit.out_of_order(ordered, by_number(first, second))) == late


def test_two_of_a_key_at_once_are_out_of_order():
    ordered = endpoint(AT_LEAST_ONCE, "ordered", numbers=[1, 2])
    ordered.visits[0].busy_until = ordered.visits[1].at + 0.1
    assert list(audit.out_of_order(ordered, by_number(event(1), event(2, 5)))) == [2]


def test_strays():
    unwanted = [event(2, wanted=False), event(3, tenant="other"), event(4, rolled_back=True)]
    filtering = endpoint(AT_LEAST_ONCE, "filter", numbers=[1, 2, 3, 4])
    assert list(audit.strays(filtering, by_number(event(1), *unwanted))) == [2, 3, 4]
