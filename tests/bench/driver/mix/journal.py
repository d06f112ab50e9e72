"""What the publishers and receivers of the mix write down, and what hookd has recorded."""

import math
from dataclasses import dataclass, field
from enum import Enum, auto

AT_LEAST_ONCE, AT_MOST_ONCE, RECONCILE = GUARANTEES = ("at_least_once", "at_most_once", "reconcile")


@dataclass
class Event:
    """Its data holds its number, by which the receivers know it."""

    number: int  # rises within a call, in the order written
    tenant: str
    key: str | None
    wanted: bool  # by the endpoints that have a filter
    began: float = 0  # when the call that published it began
    accepted_at: float = math.inf  # stays infinite if the publisher got no answer
    rolled_back: bool = False

    @property
    def accepted(self) -> bool:
        return self.accepted_at < math.inf


class Effect(Enum):
    """What a receiver did with a request."""

    CONFIRMED = auto()  # processed it, and said so
    PROCESSED = auto()  # processed it, and gave no clear answer
    DROPPED = auto()  # did not process it, and gave no clear answer
    REFUSED = auto()  # did not process it, and said so


@dataclass
class Visit:
    """One request, or one pulled delivery."""

    number: int
    attempt: int
    effect: Effect
    at: float
    busy_until: float
    disowned_at: float = math.inf  # when hookd was told afterwards that it was not processed

    @property
    def processed(self) -> bool:
        return self.effect in (Effect.CONFIRMED, Effect.PROCESSED)


@dataclass
class Endpoint:
    tenant: str
    guarantee: str
    features: frozenset[str]
    id: str = ""
    visits: list[Visit] = field(default_factory=list)  # oldest first

    def takes(self, event: Event) -> bool:
        passes = event.wanted or "filter" not in self.features
        return event.tenant == self.tenant and passes and not event.rolled_back


@dataclass(frozen=True)
class Record:
    """A delivery, as hookd tells it."""

    status: str
    outcomes: dict[int, str]  # by the attempt's number
    verdict: str | None = None  # asked for unless it is delivered
