"""A scratch Redis server."""

import shutil
import socket
import subprocess

from .processes import scratch_directory, spawn
from .waiting import TIMEOUT, wait_until


class Redis:
    """Listens on a Unix socket only, which `url` names, and saves nothing."""

    def __init__(self):
        assert shutil.which("redis-server"), "redis is not installed: run scripts/setup test"
        self._socket = scratch_directory() / "socket"
        self.url = f"unix://{self._socket}"
        command = ["redis-server", "--port", 0, "--unixsocket", self._socket, "--save", ""]
        self._process = spawn(command, cwd=self._socket.parent, stdout=subprocess.DEVNULL)
        wait_until(self._listens, "Redis to listen")

    def close(self):
        self._process.kill()
        self._process.wait(TIMEOUT)
        shutil.rmtree(self._socket.parent)

    def _listens(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self._socket)) == 0
