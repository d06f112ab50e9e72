"""A bystander publishes steadily, while a neighbour does its worst within the stated limits."""

from . import (
    backlogs,
    credentials,
    endpoints,
    filters,
    leaving,
    publishing,
    pulls,
    reading,
    templates,
)

__all__ = [
    "backlogs",
    "credentials",
    "endpoints",
    "filters",
    "leaving",
    "publishing",
    "pulls",
    "reading",
    "templates",
]
