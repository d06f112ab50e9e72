"""Measured figures, their targets, and how they are shown."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    low: float
    high: float
    text: str


def at_least(bound: float) -> Target:
    return Target(bound, math.inf, f"at least {_show(bound)}")


def under(bound: float) -> Target:
    return Target(-math.inf, math.nextafter(bound, -math.inf), f"under {_show(bound)}")


NONE = Target(0, 0, "none")


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    target: Target | None = None

    @property
    def missed(self) -> bool:
        return self.target is not None and not self.target.low <= self.value <= self.target.high

    def as_row(self) -> str:
        verdict = "MISS" if self.missed else "pass"
        judgement = f"{verdict}  {self.target.text}" if self.target else ""
        return f"  {self.name:<48}{_show(self.value):>10} {self.unit:<8}{judgement}".rstrip()

    def as_json(self) -> dict[str, object]:
        """An infinite latency, of a delivery that never came, is null."""
        measured = {"value": self.value if math.isfinite(self.value) else None, "unit": self.unit}
        judged = {"target": self.target.text, "passed": not self.missed} if self.target else {}
        return {**measured, **judged}


def _show(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
