"""A group of customers that behave alike: their endpoints, their receiver and their events."""

import os
import subprocess
from dataclasses import asdict, dataclass

from harness import BINARY, Api, Authority
from harness.postgres import Database
from harness.processes import spawn

from .ledger import MICROSECONDS, NEVER, create_ledger

_TOOLS = BINARY.parent / "tests/bench"
_HOSTS_PER_SUBNET = 250  # as in tools/receiver.c
_MOST_THROUGH_THE_API = 200
_LONGEST_RUN_SECONDS = 86_400
_COPY_ENDPOINT = """
    INSERT INTO hookd.endpoints
           (tenant, url, status, format, signature, secret, guarantee, retry_schedule, retry_window,
            timeout, max_concurrency, rate_limit, send_fingerprint, auto_replay, disable_on_410)
    SELECT c.tenant, c.url, status, format, signature, secret, guarantee, retry_schedule,
           retry_window, timeout, max_concurrency, rate_limit, send_fingerprint, auto_replay,
           disable_on_410
      FROM unnest(%s::text[], %s::text[]) c (tenant, url), hookd.endpoints e WHERE e.url = %s
    RETURNING hookd.show_id('ep', id)"""


@dataclass(frozen=True)
class Shape:
    tenants: int
    fanout: int = 1  # endpoints for each tenant
    hosts: int = 100  # at most; endpoints are dealt out among them
    https: bool = False

    @property
    def endpoints(self) -> int:
        return self.tenants * self.fanout


@dataclass(frozen=True)
class Load:
    """The generator's arguments, which tools/generator.c explains."""

    rate: int = 0
    count: int = 0
    ahead: int = 0
    batch: int = 1
    connections: int = 256
    size: int = 1024
    keyed: bool = False
    svix: bool = False
    ordering_keys: int = 0


class Group:
    """Each group has a receiver process of its own, so that no other's load delays its answers."""

    def __init__(self, name: str, number: int, shape: Shape, authority: Authority) -> None:
        self.shape = shape
        self.ledger, self._ledger_file = create_ledger()
        self.endpoint_ids: list[str] = []
        self.generator: subprocess.Popen[bytes] | None = None
        self._name = f"{name}{number}"
        self._hosts = [
            f"127.{number}.{host // _HOSTS_PER_SUBNET}.{host % _HOSTS_PER_SUBNET + 1}"
            for host in range(min(shape.hosts, shape.endpoints))
        ]
        arguments: dict[str, object] = {"network": number, "hosts": len(self._hosts)}
        if shape.https:
            certificate = authority.issue(*self._hosts)
            arguments |= {"certificate": certificate.file, "key": certificate.key_file}
        self.answer()
        self.receiver = self._start_tool("bench_receiver", arguments)
        self._port = read_port(self.receiver)

    def answer(self, *, status: int = 200, after: float = 0) -> None:
        """Sets how requests are answered from now on."""
        self.ledger.reply_status = status
        self.ledger.reply_delay = round(after * MICROSECONDS)

    def hang(self) -> None:
        self.ledger.reply_delay = NEVER

    def tenant(self, number: int) -> str:
        return f"{self._name}-{number}"

    def urls(self) -> list[str]:
        scheme = "https" if self.shape.https else "http"
        return [
            f"{scheme}://{self._hosts[n % len(self._hosts)]}:{self._port}/{n}"
            for n in range(self.shape.endpoints)
        ]

    def register(self, api: Api, database: Database, fields: dict[str, object]) -> None:
        """Large numbers would take the API minutes, so they are copies of the first."""
        numbers, urls = range(self.shape.endpoints), self.urls()
        tenants = [self.tenant(n // self.shape.fanout) for n in numbers]

        self.endpoint_ids = [
            str(api.create_endpoint(urls[n], tenant=tenants[n], **fields)["id"])
            for n in numbers[:_MOST_THROUGH_THE_API]
        ]
        api.close()
        if rest := urls[_MOST_THROUGH_THE_API:]:
            copies = [tenants[_MOST_THROUGH_THE_API:], rest, urls[0]]
            self.endpoint_ids += [name for (name,) in database.sql(_COPY_ENDPOINT, copies)]

    def start_publishing(self, load: Load, key: str, ports: list[int]) -> None:
        arguments: dict[str, object] = {name: int(value) for name, value in asdict(load).items()}
        arguments |= dict(zip(["port", "second_port"], ports, strict=False))
        arguments |= {"key": key, "group": self._name}
        arguments |= {"tenants": self.shape.tenants, "fanout": self.shape.fanout}
        self.generator = self._start_tool("bench_generator", arguments)

    def finish_publishing(self, *, early: bool) -> None:
        """Waits for the generator to reach its count, or else stops it."""
        assert self.generator
        if early:
            self.generator.terminate()
        self.generator.communicate()
        status, self.generator = self.generator.returncode, None
        if status != 0:
            raise RuntimeError(f"the generator ended with status {status}")

    @property
    def owed(self) -> int:
        """Deliveries of accepted events, less the requests answered with 200."""
        return int(self.ledger.accepted * self.shape.fanout - self.ledger.succeeded)

    def check_alive(self) -> None:
        for tool in (self.generator, self.receiver):
            if tool and tool.poll():
                raise RuntimeError(f"a generator or receiver ended with status {tool.returncode}")

    def close(self) -> None:
        for tool in (self.generator, self.receiver):
            if tool:
                tool.kill()
                tool.communicate()
        os.close(self._ledger_file)

    def _start_tool(self, name: str, arguments: dict[str, object]) -> subprocess.Popen[bytes]:
        arguments = arguments | {"ledger": self._ledger_file, "seconds": _LONGEST_RUN_SECONDS}
        command = [_TOOLS / name, *(f"{key}={value}" for key, value in arguments.items())]
        return spawn(command, stdout=subprocess.PIPE, pass_fds=[self._ledger_file])


def read_port(server: subprocess.Popen[bytes]) -> int:
    """The port that a server prints once it listens."""
    assert server.stdout
    if not (line := server.stdout.readline()):
        raise RuntimeError(f"a server ended with status {server.wait()} before it listened")
    return int(line)
