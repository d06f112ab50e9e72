"""A stub name server, so that no look-up leaves the machine."""

import asyncio
import ipaddress
import struct

from .network import loop, on_loop

_TYPE_OF_VERSION = {4: 1, 6: 28}  # A and AAAA
_ANSWER_FLAGS = 0x8580  # an authoritative response, with recursion available
_NO_SUCH_NAME = 3
_NAME_IN_QUESTION = 0xC00C


class DnsServer(asyncio.DatagramProtocol):
    """`address` suits the setting `dns_servers`; `queries` lists the names asked for."""

    def __init__(self):
        self.queries = []
        self._names = {}
        self._transport = self._open()
        self.address = "{}:{}".format(*self._transport.get_extra_info("sockname"))

    def answer(self, name, *addresses, ttl=0, delay=0):
        """From now on `name` has these loopback addresses, given after `delay` seconds."""
        addresses = [ipaddress.ip_address(address) for address in addresses]
        assert all((getattr(a, "ipv4_mapped", None) or a).is_loopback for a in addresses)
        self._names[name] = (addresses, ttl, delay)

    def ignore(self, name):
        """From now on questions about `name` get no answer."""
        self._names[name] = ([], 0, None)

    @on_loop
    async def close(self):
        self._transport.close()

    @on_loop
    async def _open(self):
        transport, _ = await loop().create_datagram_endpoint(lambda: self, ("127.0.0.1", 0))
        return transport

    def datagram_received(self, query, client):
        name, kind, question = _read_question(query)
        self.queries.append(name)
        addresses, ttl, delay = self._names.get(name, ([], 0, 0))
        records = [
            struct.pack("!HHHIH", _NAME_IN_QUESTION, kind, 1, ttl, len(a.packed)) + a.packed
            for a in addresses
            if _TYPE_OF_VERSION[a.version] == kind
        ]
        flags = _ANSWER_FLAGS | (0 if name in self._names else _NO_SUCH_NAME)
        header = query[:2] + struct.pack("!5H", flags, 1, len(records), 0, 0)
        if delay is not None:
            loop().call_later(delay, self._send, header + question + b"".join(records), client)

    def _send(self, response, client):
        if not self._transport.is_closing():
            self._transport.sendto(response, client)


def _read_question(query):
    labels, at = [], 12
    while size := query[at]:
        labels.append(query[at + 1 : at + 1 + size].decode("latin-1").lower())
        at += 1 + size
    [kind] = struct.unpack_from("!H", query, at + 1)
    return ".".join(labels), kind, query[12 : at + 5]
