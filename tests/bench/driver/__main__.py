"""Runs benchmark scenarios, prints each figure beside its target, and saves them as JSON."""

import argparse
import contextlib
import itertools
import os
import platform
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness import BINARY, ROOT, Cluster

from . import svix_server
from .results import Result, Results, combine_rounds, compare, save, show, summarise
from .rig import Options, Rig
from .scenarios import SCENARIOS, Scenario

_ROUNDS_HELP = "runs them all in turn this often, and judges the medians (1)"
_SERVER_HELP = "measure a running server that speaks Svix's API, with $SVIX_AUTH_TOKEN"
_POSTGRES = {
    "fsync": "on",
    "synchronous_commit": "on",
    "full_page_writes": "on",
    "shared_buffers": "1GB",
    "max_wal_size": "8GB",
}


@dataclass
class _Build:
    """One hookd, and what has been measured of it."""

    label: str
    options: Options
    rounds: list[Results] = field(default_factory=list)

    @property
    def results(self) -> Results:
        return combine_rounds(self.rounds)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


def _positive(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= 600:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number above 0 and at most 600, not {text!r}")


def _count(text: str) -> int:
    if text.isdecimal() and 0 < int(text) <= 10_000:
        return int(text)
    raise argparse.ArgumentTypeError(f"expected a whole number from 1 to 10000, not {text!r}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="SCENARIO",
        help="a scenario or a family (all but soak)",
    )
    add("--list", action="store_true", help="list the scenarios")
    add("--alone", action="store_true", help="leave out the runs that these are compared with")
    add("--against", metavar="COMMIT", help="also run that commit, and compare; implies --alone")
    add("--server", type=svix_server.from_argument, metavar="URL", help=_SERVER_HELP)
    add("--seconds", type=_positive, default=15, help="how long to measure (15)")
    add("--scale", type=_positive, default=1, help="multiplies sizes and fixed rates (1)")
    add("--rounds", type=int, choices=range(1, 100), default=1, metavar="N", help=_ROUNDS_HELP)
    add("--seed", type=int, default=1, help="for the choice of kills (1)")
    add("--kills", type=_count, metavar="N", help="how many there are in crashes (50, scaled)")
    for flag, whose in [("--set", "hookd"), ("--postgres", "PostgreSQL")]:
        text = f"a setting for {whose}"
        add(flag, type=_assignment, action="append", default=[], metavar="NAME=VALUE", help=text)
    add("--hook", metavar="COMMAND", help="a shell command to start with each measurement")
    add("--keep", action="store_true", help="wait for Enter before taking each scenario down")
    add("--output", type=Path, default=ROOT / "build/bench", help="for results.json and the logs")
    return parser


def _select(names: list[str], *, alone: bool) -> list[Scenario]:
    """Each comes after the one that it is compared with."""
    chosen: dict[str, Scenario] = {}

    def choose(scenario: Scenario) -> None:
        if scenario.needs and not alone:
            choose(SCENARIOS[scenario.needs])
        chosen.setdefault(scenario.name, scenario)

    for name in names or [each.name for each in SCENARIOS.values() if each.by_default]:
        matching = [each for each in SCENARIOS.values() if name in (each.name, each.family)]
        if not matching:
            sys.exit(f"scripts/bench: there is no scenario {name!r}; --list shows them")
        for scenario in matching:
            choose(scenario)
    return list(chosen.values())


def _conditions(cluster: Cluster, options: Options) -> dict[str, object]:
    [(version, directory)] = cluster.sql(
        "SELECT current_setting('server_version'), current_setting('data_directory')"
    )
    mount = ["findmnt", "--noheadings", "--first-only", "--output=FSTYPE", "--target", directory]
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    return {
        "processor": model.strip("\t :") or platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "memory_gib": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
        "kernel": platform.release(),
        "file_system": subprocess.check_output(mount, text=True).strip(),
        "postgresql": version,
        "postgresql_settings": cluster.settings,
        "hookd_settings": options.settings,
        "seconds": options.seconds,
        "scale": options.scale,
        "seed": options.seed,
    }


def _build_commit(commit: str, options: Options) -> _Build:
    print(f"Building {commit}", file=sys.stderr)
    command = [ROOT / "scripts/build-commit", commit, "release"]
    built = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if built.returncode != 0:
        sys.exit(built.returncode)  # it has said why
    program = Path(built.stdout.strip())
    return _Build(commit, replace(options, program=program, output=options.output / "against"))


def _run(scenario: Scenario, cluster: Cluster, build: _Build) -> None:
    options, results = build.options, build.rounds[-1]
    label = f" ({build.label})" if build.label else ""
    print(f"\n{scenario.name}{label}: {scenario.summary}", flush=True)
    result = results[scenario.name] = Result()
    try:
        with Rig(scenario.name, cluster, options, results) as rig:
            scenario.run(rig)
            if options.keep:
                print(*(f"{name}={value}" for name, value in rig.describe().items()), sep="\n")
                print("Press Enter to go on.", flush=True)
                sys.stdin.readline()
    except Exception as error:  # one broken scenario must not cost the figures of the others
        result.error = f"{type(error).__name__}: {error}"
        print(f"  FAILED: {result.error}", flush=True)


def _run_rounds(
    count: int, scenarios: list[Scenario], cluster: Cluster, builds: list[_Build]
) -> None:
    options = builds[0].options
    conditions = _conditions(cluster, options)
    print(*(f"{name}: {value}" for name, value in conditions.items()), sep="\n")
    for number in range(count):
        for build in builds:
            build.options.output.mkdir(parents=True, exist_ok=True)
            build.rounds.append({})
        # The builds take turns to go first, so that a machine that drifts favours neither.
        order = builds[::-1] if number % 2 else builds
        for scenario, build in itertools.product(scenarios, order):
            _run(scenario, cluster, build)
            save(build.options.output, conditions, build.results)
            (options.output / "postgresql.log").write_text(cluster.log)


def main() -> int:
    arguments = _parser().parse_intermixed_args()
    names = arguments.names or (list(SCENARIOS) if arguments.list else [])
    if arguments.server and not names:
        names = ["server"]
    alone = arguments.alone or arguments.list or arguments.against is not None
    scenarios = _select(names, alone=alone)
    if arguments.list:
        for scenario in scenarios:
            print(f"{scenario.family:<12}{scenario.name:<18}{scenario.summary}")
        return 0

    options = Options(
        seconds=arguments.seconds,
        scale=arguments.scale,
        seed=arguments.seed,
        kills=arguments.kills,
        settings=dict(arguments.set),
        hook=arguments.hook,
        keep=arguments.keep,
        output=arguments.output,
        program=BINARY,
        server=arguments.server,
    )
    present = _Build("", options)
    earlier = None if arguments.against is None else _build_commit(arguments.against, options)
    builds = [present, earlier] if earlier else [present]
    with contextlib.closing(Cluster(**_POSTGRES | dict(arguments.postgres))) as cluster:
        _run_rounds(arguments.rounds, scenarios, cluster.start(), builds)
    if arguments.rounds > 1:
        print(f"\nMedians of {arguments.rounds} rounds")
        show(present.results)
    compared = not earlier or compare(present.results, earlier.results, earlier.label)
    return 0 if summarise(present.results) and compared else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
