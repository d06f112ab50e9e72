"""The list of scenarios."""

from collections.abc import Callable
from dataclasses import dataclass

from ..rig import Rig

Run = Callable[[Rig], None]


@dataclass(frozen=True)
class Scenario:
    name: str
    family: str
    summary: str
    run: Run
    needs: str | None  # the scenario that it is compared with
    by_default: bool  # or only when it is named


SCENARIOS: dict[str, Scenario] = {}


def scenario(needs: str | None = None, *, by_default: bool = True) -> Callable[[Run], Run]:
    """Lists a function under its name, with its module as family and its docstring as summary."""

    def register(run: Run) -> Run:
        name = run.__name__.replace("_", "-")
        family = run.__module__.rpartition(".")[2]
        summary = (run.__doc__ or "").splitlines()[0]
        SCENARIOS[name] = Scenario(name, family, summary, run, needs, by_default)
        return run

    return register
