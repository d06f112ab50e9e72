"""The memory shared with a generator and a receiver. tools/ledger.h explains each field."""

import ctypes
import mmap
import os
import struct
import time
from collections.abc import Iterator
from typing import NamedTuple

NEVER = 2**63 - 1
MICROSECONDS = 1_000_000

_ARRIVAL = struct.Struct("qqIIII")


class Arrival(NamedTuple):
    """One request, as the receiver saw it. Times are in microseconds."""

    at: int
    latency: int
    sequence: int
    endpoint: int
    status: int
    held: int


class Ledger(ctypes.Structure):
    _fields_ = (
        ("reply_status", ctypes.c_int64),
        ("reply_delay", ctypes.c_int64),
        ("published", ctypes.c_int64),
        ("accepted", ctypes.c_int64),
        ("refused", ctypes.c_int64),
        ("arrived", ctypes.c_int64),
        ("succeeded", ctypes.c_int64),
        ("held", ctypes.c_int64),
        ("malformed", ctypes.c_int64),
        ("connections", ctypes.c_int64),
        ("tls_group", ctypes.c_char * 48),
        ("accept_latency", ctypes.c_uint32 * 2**24),
        ("_arrivals", ctypes.c_uint8 * (_ARRIVAL.size * 2**25)),
    )

    def arrivals(self) -> Iterator[Arrival]:
        """Oldest first."""
        written = ctypes.string_at(self._arrivals, self.arrived * _ARRIVAL.size)
        return map(Arrival._make, _ARRIVAL.iter_unpack(written))


def create_ledger() -> tuple[Ledger, int]:
    """A blank ledger, and the descriptor by which others map it. The caller closes that."""
    descriptor = os.memfd_create("ledger")
    os.ftruncate(descriptor, ctypes.sizeof(Ledger))
    return Ledger.from_buffer(mmap.mmap(descriptor, 0)), descriptor


def now() -> float:
    """Seconds, on the ledger's clock."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
