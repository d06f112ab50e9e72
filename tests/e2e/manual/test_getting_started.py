"""Types the commands of README.md and docs/getting-started.md into shells.

Only the ports are changed, and the program under test stands in for the release build.
"""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import textwrap
import uuid

import pytest

from harness import BINARY, ROOT, Api, environment, wait_until
from harness.network import bind
from harness.processes import spawn
from harness.waiting import TIMEOUT

PAGE = (ROOT / "docs/getting-started.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


def with_ports(text, ports):
    """A port that the test does not own is an error, and never contacted."""
    return re.sub(r"(?:(?<=127\.0\.0\.1:)|(?<=--port ))\d+", lambda m: str(ports[int(m[0])]), text)


class Terminal:
    def __init__(self, folder, ports, env):
        self.ports = ports
        self.log = folder / f"{uuid.uuid4().hex}.log"
        with self.log.open("wb") as log:
            options = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log, "bufsize": 0}
            env = env | {"no_proxy": "*"}
            self.shell = spawn(["bash", "-eo", "pipefail"], cwd=folder, env=env, **options)

    def type(self, commands, until):
        """Gives what is printed up to the text `until`."""
        earlier = len(self.log.read_text())
        self.shell.stdin.write(with_ports(commands, self.ports).encode())
        wait_until(lambda: until in self.log.read_text()[earlier:] or self.shell.poll() is not None)
        assert self.shell.poll() is None, self.log.read_text()
        return self.log.read_text()[earlier:].partition(until)[0]

    def run(self, commands):
        return self.type(f"{commands}\necho '[done]'\n", until="[done]")

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.shell.pid, signal.SIGINT)
        self.shell.stdin.close()
        self.shell.wait(TIMEOUT)
        print(self.log.read_text())


@pytest.fixture
def clone(tmp_path):
    """The program stops with the shell that started it."""
    program = tmp_path / "build/release/hookd"
    program.parent.mkdir(parents=True)
    program.write_text(
        f'#!/bin/sh\nexec setpriv --pdeathsig TERM {shlex.quote(str(BINARY))} "$@"\n'
    )
    program.chmod(0o755)
    return tmp_path


def test_the_build_is_the_one_that_the_demo_runs():
    demo = (ROOT / "scripts/demo").read_text()
    assert all(command in demo for command in blocks("sh")[0].splitlines())


def test_the_page_works_from_top_to_bottom(clone, start_cluster, dns):
    _, dev, point, register, deliver, history, dashboard, serve = blocks("sh")
    cluster = start_cluster()
    # A server that was installed with no locale, as in a container, defaults to SQL_ASCII.
    cluster.sql("ALTER DATABASE template1 IS_TEMPLATE false")
    cluster.sql("DROP DATABASE template1")
    cluster.sql("CREATE DATABASE template1 ENCODING 'SQL_ASCII' TEMPLATE template0")
    with contextlib.ExitStack() as stack:
        ports = {port: stack.enter_context(bind()).getsockname()[1] for port in (8470, 8471)}
        ports[5432] = cluster.port
        address = f"127.0.0.1:{ports[8470]}"
        env = environment(listen=address, dns_servers=dns.address)
        first = Terminal(clone, ports, env | {"HOOKD_RETRY_SCHEDULE": "2s,1s,1s"})
        stack.callback(first.close)
        second = stack.enter_context(contextlib.closing(Terminal(clone, ports, env)))

        welcome = first.type(dev, until="  curl ")
        second.run(point + register)
        # The event waits until the receiver listens, as it does for someone who types.
        listen, publish = deliver.split("\n", 1)
        second.type(listen + "\n", until="Listening on")
        heard = re.findall(r"(\d+ \w+)  signature verified", second.run(publish))
        assert heard == ["500 refused", "200 accepted"]
        wait_until(lambda: second.run(history).startswith(blocks("json")[0]))
        assert f"Dashboard  {second.run(dashboard)}" in welcome
        with contextlib.closing(Api(f"http://{address}", key=None)) as browser:
            assert browser.get("/").headers.get_content_type() == "text/html"
        first.close()

        for statement in blocks("sql")[0].splitlines():
            cluster.sql(statement)
        [key] = re.findall(r"\bhk_\S+", second.type(serve, until="listening on"))
        api = stack.enter_context(contextlib.closing(Api(f"http://{address}", key)))
        wait_until(lambda: api.get("/readyz").status == 200)
        api.publish()
        assert (clone / "hookd.conf").stat().st_mode & 0o077 == 0


def test_the_readmes_commands_work(hookd, api, receiver, tmp_path):
    readme = (ROOT / "README.md").read_text()
    scripts, requests = map(textwrap.dedent, re.findall(r"(?m)(?:^    .*\n)+", readme))
    assert "```" not in readme, "only indented commands are run"
    for script in re.findall(r"(?m)^\S+", scripts):
        assert os.access(ROOT / script, os.X_OK)
        assert script in (ROOT / ".ci/run").read_text()

    env = environment(url=hookd.url, key=api.key)
    with contextlib.closing(Terminal(tmp_path, {8471: receiver.port}, env)) as terminal:
        terminal.run(requests)
    [request] = receiver.wait_for(1)
    [endpoint] = api.list("/v1/endpoints")
    request.verify(api.get(f"/v1/endpoints/{endpoint['id']}/secret").json["secret"])
