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
    """Lists a function under its name, with its docstring as summary.

    Its family is its module, or the package that holds the module.
    """

    def register(run: Run) -> Run:
        name = run.__name__.replace("_", "-")
        family = run.__module__.removeprefix(f"{__package__}.").partition(".")[0]
        summary = (run.__doc__ or "").splitlines()[0]
        SCENARIOS[name] = Scenario(name, family, summary, run, needs, by_default)
        return run

    return register
