"""Waiting on conditions, and on threads."""

import inspect
import threading
import time
from concurrent.futures import ThreadPoolExecutor

TIMEOUT = 30


def wait_until(condition, what=None, timeout=TIMEOUT):
    """Calls `condition` until it gives a true value, and returns that.

    An AssertionError counts as "not yet"; the last one is shown if time runs out.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.005
    while True:
        try:
            if last := condition():
                return last
        except AssertionError as error:
            last = error
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what or _source(condition)}; last: {last}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)


def stays(condition, seconds=0.5):
    """Asserts that `condition` holds for a while: the way to show that nothing happens."""
    __tracebackhide__ = True
    deadline = time.monotonic() + seconds
    while condition():
        if time.monotonic() > deadline:
            return
        time.sleep(0.05)
    raise AssertionError(f"stopped being true: {_source(condition)}")


def in_parallel(function, items):
    """Gives `[function(item) for item in items]`, with all the calls starting at one moment."""
    items = list(items)
    start = threading.Barrier(len(items))

    def call(item):
        start.wait()
        return function(item)

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(call, items))


def _source(function):
    try:
        return f"`{inspect.getsource(function).strip()}`"
    except (OSError, TypeError):
        return repr(function)
