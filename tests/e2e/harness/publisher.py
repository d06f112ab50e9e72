"""A steady load."""

import collections
import contextlib
import http.client
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from .waiting import wait_until


class Publisher:
    """Within a `with` block, publishes through each of `apis` in turn, whatever they answer.

    `accepted` has the ids that got a 202, and `statuses` counts all answers.
    """

    def __init__(self, *apis, gap=0.01):
        self.accepted = []
        self.statuses = collections.Counter()
        self._apis = apis
        self._gap = gap
        self._done = threading.Event()
        self._pool = ThreadPoolExecutor(1)

    def __enter__(self):
        self._running = self._pool.submit(self._run)
        return self

    def __exit__(self, *_):
        self._done.set()
        self._pool.shutdown()
        self._running.result()

    def wait_for_more(self, count):
        wanted = len(self.accepted) + count
        wait_until(lambda: len(self.accepted) >= wanted, f"{count} more events to be accepted")

    def _run(self):
        for api in itertools.cycle(self._apis):
            if self._done.wait(self._gap):
                return
            with contextlib.suppress(OSError, http.client.HTTPException):
                response = api.post("/v1/events", api.event())
                self.statuses[response.status] += 1
                if response.status == 202:
                    self.accepted.append(response.json["event_id"])
