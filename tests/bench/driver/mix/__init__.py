"""Traffic that uses every feature, slowly enough that each request can be accounted for.

Scenarios with faults run it beside the generator's load. journal.py has what is written down,
and audit.py the promises that are checked against that.
"""

from .journal import AT_LEAST_ONCE, GUARANTEES
from .traffic import Mix

__all__ = ["AT_LEAST_ONCE", "GUARANTEES", "Mix"]
