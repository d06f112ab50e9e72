"""PgBouncer in front of a test's database."""

import contextlib
import os
import shutil
import socket
import subprocess

from .network import bind
from .postgres import _as_owner, _owned_directory
from .processes import spawn
from .waiting import TIMEOUT, wait_until


class Pooler:
    """`url` leads through it, for the owner or else `user`. Settings go by PgBouncer's names."""

    def __init__(self, database, user=None, **settings):
        self._reservation = bind()
        self._directory = _owned_directory()
        self._port = self._reservation.getsockname()[1]
        self.url = database.url_via(self._port)
        users, config = self._directory / "users", self._directory / "pgbouncer.ini"
        settings |= {
            "listen_addr": "127.0.0.1",
            "listen_port": self._port,
            "unix_socket_dir": "",
            "auth_type": "trust",
            "auth_file": users,
        }
        users.write_text(f'"{user or database.name}" ""\n')
        config.write_text(
            f"[databases]\n* = host=127.0.0.1 port={database.cluster.port}\n[pgbouncer]\n"
            + "".join(f"{name} = {value}\n" for name, value in settings.items())
        )
        program = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")
        assert program, "pgbouncer is not installed: run scripts/setup test"
        self._process = spawn([program, config], stderr=subprocess.DEVNULL, **_as_owner())
        wait_until(self._listens, "PgBouncer to listen")

    def close(self):
        self._process.kill()
        self._process.wait(TIMEOUT)
        self._reservation.close()
        shutil.rmtree(self._directory)

    def _listens(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
            return True
