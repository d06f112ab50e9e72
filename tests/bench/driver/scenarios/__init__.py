"""One module or package for each family of scenarios. Importing one lists its scenarios."""

from . import (
    archive,
    dashboard,
    everyday,
    footprint,
    growth,
    isolation,
    neighbours,
    ordering,
    pulling,
    server,
    soak,
    survival,
    throughput,
)
from .registry import SCENARIOS, Scenario

__all__ = [
    "SCENARIOS",
    "Scenario",
    "archive",
    "dashboard",
    "everyday",
    "footprint",
    "growth",
    "isolation",
    "neighbours",
    "ordering",
    "pulling",
    "server",
    "soak",
    "survival",
    "throughput",
]
