"""Running the Node sender in ../baseline."""

import os
import shutil
import subprocess

from harness import ADMIN_KEY, ROOT, Api
from harness.processes import spawn

from .group import read_port

_DIRECTORY = ROOT / "tests/bench/baseline"


class Baseline:
    """Has as much of the harness's `Daemon` as a throughput run uses."""

    def __init__(self, database_url: str) -> None:
        _install()
        environment = os.environ | {"API_KEY": ADMIN_KEY, "NODE_ENV": "production"}
        command = ["node", _DIRECTORY / "sender.js", database_url]
        self.process = spawn(command, stdout=subprocess.PIPE, env=environment)
        self.url = f"http://127.0.0.1:{read_port(self.process)}"
        self.api = Api(self.url)

    def close(self) -> None:
        self.api.close()
        self.process.kill()
        self.process.communicate()


def _install() -> None:
    if not (shutil.which("node") and shutil.which("npm")):
        raise RuntimeError("the baseline needs Node.js 18.17 or later, and npm")
    installed = _DIRECTORY / "node_modules/.package-lock.json"
    wanted = _DIRECTORY / "package-lock.json"
    if not installed.exists() or installed.stat().st_mtime < wanted.stat().st_mtime:
        subprocess.run(["npm", "ci", "--loglevel=error"], cwd=_DIRECTORY, check=True)
