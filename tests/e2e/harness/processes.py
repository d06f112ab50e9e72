"""Processes and directories that go away with the test run, however it ends."""

import functools
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The kernel signals a child when the *thread* that made it ends, so a lasting one makes them all.
_parent = ThreadPoolExecutor(1)

_SWEEP = 'cat; for _ in 1 2 3 4 5; do rm -rf "$0" && exit; sleep 1; done'


def spawn(command, death_signal="KILL", **options):
    """Like `subprocess.Popen`, but the child gets `death_signal` if this process dies."""
    command = ["setpriv", "--pdeathsig", death_signal, *map(str, command)]
    options = {"stdin": subprocess.DEVNULL, "start_new_session": True} | options
    return _parent.submit(subprocess.Popen, command, **options).result()


def scratch_directory():
    """A new directory, with a path short enough for a Unix socket."""
    root, _ = _scratch_root()
    return Path(tempfile.mkdtemp(dir=root))


@functools.cache
def _scratch_root():
    """Its sweeper waits for a pipe to close, which happens even if this process is killed."""
    root = Path(tempfile.mkdtemp(prefix="hookd-test-", dir="/tmp"))
    root.chmod(0o711)
    sweeper = subprocess.Popen(
        ["sh", "-c", _SWEEP, root],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    return root, sweeper
