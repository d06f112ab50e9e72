"""A webhook receiver that records what it gets and answers as it is told."""

import asyncio
import json
import time
from dataclasses import dataclass, field

from standardwebhooks import Webhook

from .network import bind, loop, on_loop, reset
from .waiting import TIMEOUT, wait_until


@dataclass(frozen=True)
class Reply:
    """What to do about one request. Wherever a Reply is wanted, a status code will do."""

    status: int = 200
    body: bytes | str | dict = b""
    headers: dict = field(default_factory=dict)
    delay: float = 0  # seconds to wait first
    hold: bool = False  # wait for `Receiver.release` first
    raw: bytes | None = None  # send these bytes in place of a reply
    endless: bool = False  # send a body that never ends
    close: bool = False  # close the connection afterwards
    reset: bool = False  # reset the connection afterwards

    def encode(self):
        if self.raw is not None:
            return self.raw
        body = json.dumps(self.body) if isinstance(self.body, dict) else self.body
        body = body.encode() if isinstance(body, str) else body
        headers = self.headers if self.endless else {"Content-Length": len(body)} | self.headers
        lines = [f"HTTP/1.1 {self.status} Test", *(f"{k}: {v}" for k, v in headers.items())]
        return "\r\n".join([*lines, "", ""]).encode("latin-1") + body


HOLD = Reply(hold=True)  # a 200, once released
CLOSE = Reply(raw=b"", close=True)  # no answer
RESET = Reply(raw=b"", reset=True)  # no answer


class Request:
    """One request as it arrived. Header names are in lower case."""

    def __init__(self, head, connection):
        first, *lines = head.decode(errors="replace").split("\r\n")
        pairs = (line.partition(":") for line in lines)
        self.head = head
        self.method, self.target, self.version = first.split(" ")
        self.header_list = [(name.lower(), value.strip()) for name, _, value in pairs]
        self.headers = dict(self.header_list)
        self.body = b""
        self.connection = connection  # counts from 1
        self.time = time.time()

    @property
    def event_id(self):
        return self.headers["webhook-id"]

    @property
    def attempt(self):
        return int(self.headers["hookd-attempt"])

    @property
    def json(self):
        return json.loads(self.body)

    def verify(self, secret):
        """Checks the signature with the Standard Webhooks project's own library."""
        Webhook(secret).verify(self.body, self.headers, json_parse=False)

    def __repr__(self):
        return f"<{self.method} {self.target} {self.headers.get('webhook-id')}>"


class Receiver:
    """Listens on a loopback address; with a `certificate` from an `Authority`, for HTTPS.

    `requests` is all that has arrived, `active` how many await their answer, `peak` the most that
    ever did, and `connections` how many were accepted.
    """

    def __init__(self, *script, host="127.0.0.1", port=0, certificate=None):
        self._reservation = bind(host, port)
        self._tls = certificate.server_context() if certificate else None
        self._server = None
        self._transports = set()
        self._held = []
        self.host = host
        self.port = self._reservation.getsockname()[1]
        self.url = self.url_for(f"[{host}]" if ":" in host else host)
        self.requests = []
        self.active = self.peak = self.connections = 0
        self.script(*script or [200])
        self.up()

    def url_for(self, host, path="/hook"):
        """This receiver's URL under another name or path."""
        return f"{'https' if self._tls else 'http'}://{host}:{self.port}{path}"

    @on_loop
    async def script(self, *replies):
        """Answers the next requests with these in turn, and all later ones with the last.

        Each is a `Reply`, a status code, or a quick function from a `Request` to either.
        """
        self._script = list(replies)
        self._holding = True

    @on_loop
    async def release(self, count=None):
        """Lets the oldest `count` held requests go; by default all, and holds no more."""
        self._holding = self._holding and count is not None
        for gate in [gate for gate in self._held if not gate.done()][:count]:
            gate.set_result(None)
        self._held = [gate for gate in self._held if not gate.done()]

    @property
    def event_ids(self):
        return [request.event_id for request in self.requests]

    def wait_for(self, count, timeout=TIMEOUT):
        """Waits until at least `count` requests have arrived, and gives them all."""
        __tracebackhide__ = True

        def enough():
            arrived = len(self.requests)
            assert arrived >= count
            return True

        wait_until(enough, f"{count} requests at {self.url}", timeout)
        return list(self.requests)

    @on_loop
    async def up(self):
        self._server = await loop().create_server(
            lambda: _Connection(self), sock=bind(self.host, self.port), ssl=self._tls, backlog=4096
        )

    @on_loop
    async def down(self):
        """Drops its connections and refuses new ones, until `up`."""
        # asyncio leaks a connection that is accepted but not yet set up when its server closes.
        for listener in self._server.sockets:
            loop().remove_reader(listener.fileno())
        await asyncio.sleep(0)
        self._server.close()
        for transport in list(self._transports):
            transport.abort()

    def close(self):
        self.down()
        self._reservation.close()

    async def _reply_to(self, request):
        """Gives the reply once it is due."""
        reply = self._script.pop(0) if len(self._script) > 1 else self._script[0]
        self.active += 1
        self.peak = max(self.peak, self.active)
        self.requests.append(request)
        try:
            reply = reply(request) if callable(reply) else reply
            reply = Reply(reply) if isinstance(reply, int) else reply
            if reply.hold and self._holding:
                self._held.append(loop().create_future())
                await self._held[-1]
            if reply.delay:
                await asyncio.sleep(reply.delay)
            return reply
        finally:
            self.active -= 1


class _Connection(asyncio.Protocol):
    def __init__(self, receiver):
        self.receiver = receiver
        self.buffer = bytearray()
        self.request = None
        self.task = None

    def connection_made(self, transport):
        self.transport = transport
        self.receiver.connections += 1
        self.number = self.receiver.connections
        self.receiver._transports.add(transport)
        if not self.receiver._server.is_serving():
            transport.abort()

    def connection_lost(self, _):
        self.receiver._transports.discard(self.transport)
        if self.task:
            # Not at once: a request that has arrived is recorded even if its sender has left.
            loop().call_soon(self.task.cancel)

    def data_received(self, data):
        self.buffer += data
        if not self.request:
            if self.buffer[:1] == b"\x16":  # a TLS handshake, on a port that speaks none
                return self.transport.close()
            if b"\r\n\r\n" not in self.buffer:
                return
            head, _, self.buffer = self.buffer.partition(b"\r\n\r\n")
            self.request = Request(bytes(head), self.number)
        size = int(self.request.headers.get("content-length", 0))
        if len(self.buffer) >= size:
            request, self.request = self.request, None
            request.body, self.buffer = bytes(self.buffer[:size]), self.buffer[size:]
            self.task = loop().create_task(self.answer(request))

    async def answer(self, request):
        reply = await self.receiver._reply_to(request)
        self.transport.write(reply.encode())
        while reply.endless and not self.transport.is_closing():
            if self.transport.get_write_buffer_size() == 0:
                self.transport.write(b"x" * 65536)
            await asyncio.sleep(0.002)
        if reply.reset:
            reset(self.transport)
        elif reply.close:
            self.transport.close()
