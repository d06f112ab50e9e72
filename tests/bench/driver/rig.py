"""What a scenario works with: a fresh database, senders, groups of customers, and a meter."""

import contextlib
import io
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import ADMIN_KEY, Authority, Cluster, Daemon
from harness.processes import scratch_directory

from . import usage
from .baseline import Baseline
from .figures import Figure, Target
from .group import Group, Load, Shape
from .ledger import now
from .results import Results
from .svix_server import SvixServer

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Options:
    seconds: float
    scale: float
    seed: int
    kills: int | None
    settings: dict[str, str]
    hook: str | None
    keep: bool
    output: Path
    program: Path  # the hookd to measure
    server: SvixServer | None


@dataclass(frozen=True)
class Window:
    """What happened during a measurement. The group is the one that was measured."""

    seconds: float
    cpu: dict[str, float]  # seconds, by who spent them
    wal_bytes: int
    events: range  # sequence numbers published
    delivered: int


class Rig(contextlib.ExitStack):
    """Everything that it starts ends when it is closed, the newest first."""

    def __init__(self, name: str, cluster: Cluster, options: Options, results: Results) -> None:
        super().__init__()
        self.name = name
        self.cluster = cluster
        self.options = options
        self.results = results
        self.database = self.enter_context(contextlib.closing(cluster.create_database()))
        self.senders: list[Daemon | Baseline] = []
        self.groups: list[Group] = []
        self._authority = Authority(scratch_directory())
        self._hook: subprocess.Popen[bytes] | None = None
        self._postmaster_pid = 0

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.options.scale))

    def start_hookd(self, **settings: object) -> Daemon:
        defaults = {
            "database_url": self.database.url,
            "allow_networks": "127.0.0.0/8",
            "ca_file": self._authority.file,
        }
        daemon = Daemon(
            program=self.options.program, **{**defaults, **settings, **self.options.settings}
        )
        self.callback(self._close_daemon, daemon, f"{self.name}-{len(self.senders)}.log")
        self.senders.append(daemon.start())
        return daemon

    def start_baseline(self) -> None:
        self.senders.append(self.enter_context(contextlib.closing(Baseline(self.database.url))))

    def start_group(self, shape: Shape, name: str = "group") -> Group:
        """Its receiver listens, and no sender knows of it yet."""
        group = Group(name, len(self.groups) + 1, shape, self._authority)
        self.groups.append(self.enter_context(contextlib.closing(group)))
        return group

    def add_group(self, shape: Shape, **endpoint_fields: object) -> Group:
        group = self.start_group(shape)
        group.register(self.senders[0].api, self.database, endpoint_fields)
        return group

    def ports(self) -> list[int]:
        return [int(sender.url.rpartition(":")[2]) for sender in self.senders]

    def start_load(self, group: Group, load: Load) -> None:
        group.start_publishing(load, ADMIN_KEY, self.ports())

    def publish(self, group: Group, events: int) -> None:
        """Returns once that many are accepted."""
        self.start_load(group, bulk_load(group, count=events))
        group.finish_publishing(early=False)

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Tells whether the condition came true in time. Fails as soon as a process has died."""
        deadline = now() + seconds
        while not until():
            self._check_alive()
            if now() >= deadline:
                return False
            time.sleep(max(0, min(_POLL_SECONDS, deadline - now())))
        return True

    def warm_up(self) -> None:
        self.wait(max(2, self.options.seconds / 3))

    def measure(self, group: Group, activity: Callable[[], object] | None = None) -> Window:
        """Meters an activity; by default, waiting for --seconds."""
        self.start_hook()
        wal, cpu = self._wal_position(), self.cpu()
        started, published, succeeded = now(), group.ledger.published, group.ledger.succeeded
        if activity:
            activity()
        else:
            self.wait(self.options.seconds)
        return Window(
            seconds=now() - started,
            events=range(published, group.ledger.published),
            delivered=group.ledger.succeeded - succeeded,
            cpu={name: seconds - cpu[name] for name, seconds in self.cpu().items()},
            wal_bytes=self._wal_position() - wal,
        )

    def report(self, name: str, value: float, unit: str = "", target: Target | None = None) -> None:
        figure = self.results[self.name].figures[name] = Figure(name, value, unit, target)
        print(figure.as_row(), flush=True)

    def note(self, name: str, value: object) -> None:
        self.results[self.name].notes[name] = value
        print(f"  {name}: {value}", flush=True)

    def describe(self) -> dict[str, str]:
        """What someone needs in order to look into the run."""
        return {
            "BENCH_SCENARIO": self.name,
            "BENCH_SECONDS": str(self.options.seconds),
            "BENCH_SENDER_PIDS": ",".join(str(sender.process.pid) for sender in self.senders),
            "BENCH_API_URL": self.senders[0].url if self.senders else "",
            "BENCH_API_KEY": ADMIN_KEY,
            "BENCH_DATABASE_URL": self.database.superuser_url,
        }

    def start_hook(self) -> None:
        if self.options.hook and not self._hook:
            hook = subprocess.Popen(self.options.hook, shell=True, env=os.environ | self.describe())
            self._hook = self.enter_context(hook)

    def cpu(self) -> dict[str, float]:
        generators = [group.generator for group in self.groups if group.generator]
        pids = {
            "sender": [sender.process.pid for sender in self.senders],
            "database": [self._postmaster()],
            "generator": [generator.pid for generator in generators],
            "receiver": [group.receiver.pid for group in self.groups],
        }
        cpu = {name: sum(map(usage.cpu_seconds, each)) for name, each in pids.items()}
        return cpu | {"all else": usage.machine_busy_seconds() - sum(cpu.values())}

    def _postmaster(self) -> int:
        """Asked for only after a restart, since opening a session would add to the load's cost."""
        if not Path(f"/proc/{self._postmaster_pid}").exists():
            [(lock_file,)] = self.cluster.sql("SELECT pg_read_file('postmaster.pid')")
            self._postmaster_pid = int(lock_file.split()[0])
        return self._postmaster_pid

    def _wal_position(self) -> int:
        return int(self.database.value("SELECT pg_current_wal_insert_lsn() - '0/0'"))

    def _check_alive(self) -> None:
        for group in self.groups:
            group.check_alive()
        for sender in self.senders:
            if sender.process.poll() is not None:
                raise RuntimeError(f"the sender ended with status {sender.process.returncode}")

    def _close_daemon(self, daemon: Daemon, log_name: str) -> None:
        (self.options.output / log_name).write_text(daemon.log)
        with contextlib.redirect_stdout(io.StringIO()):  # closing prints the log
            daemon.close()


def bulk_load(group: Group, *, count: int = 0, ahead: int = 0) -> Load:
    """For setting up: batches that each make about 1,000 deliveries."""
    return Load(count=count, ahead=ahead, batch=max(1, 1000 // group.shape.fanout), connections=2)
