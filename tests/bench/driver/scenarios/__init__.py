"""One module for each family of scenarios. Importing one lists its scenarios."""

from . import dashboard, footprint, isolation, survival, throughput
from .registry import SCENARIOS, Scenario

__all__ = ["SCENARIOS", "Scenario", "dashboard", "footprint", "isolation", "survival", "throughput"]
