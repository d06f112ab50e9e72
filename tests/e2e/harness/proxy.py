"""A TCP proxy that stands for a bad network between hookd and PostgreSQL."""

import asyncio
import contextlib

from .network import bind, loop, on_loop, reset

_SYNC = b"S\0\0\0\4"  # the message that ends a call


class Proxy:
    """Leads from its own `port` to `target_port`, which a test may change for new connections."""

    def __init__(self, target_port):
        self.target_port = target_port
        self._links = set()
        self._stalls = []
        self._refusing = self._dropping = False
        self._requests_flow, self._replies_flow = asyncio.Event(), asyncio.Event()
        self.restore()
        self._server = self._listen()
        self.port = self._server.sockets[0].getsockname()[1]

    @on_loop
    async def cut(self):
        """Resets every connection, and each new one until `restore`."""
        self._refusing = True
        for link in self._links:
            link.reset()

    @on_loop
    async def drop(self):
        """Discards all traffic without a word, closes included.

        A connection that is open now, or is made before `restore`, stays silent for good.
        """
        self._dropping = True
        for link in self._links:
            link.silent = True

    @on_loop
    async def hold(self, requests=True, replies=True):
        """Keeps traffic back until `restore`, and loses none of it."""
        if requests:
            self._requests_flow.clear()
        if replies:
            self._replies_flow.clear()

    @on_loop
    async def stall(self, statement):
        """Keeps back the end of the next call that runs this statement, which must be prepared.

        PostgreSQL is left with the work done and not committed, waiting for the rest.
        """
        self._stalls.append(Stall(statement.encode()))
        return self._stalls[-1]

    @on_loop
    async def restore(self):
        for stall in self._stalls:
            stall.resumed.set()
        self._refusing = self._dropping = False
        self._requests_flow.set()
        self._replies_flow.set()

    def close(self):
        self.cut()
        self.restore()
        loop().call_soon_threadsafe(self._server.close)

    @on_loop
    async def _listen(self):
        return await asyncio.start_server(self._serve, sock=bind())

    async def _serve(self, from_client, to_client):
        link = _Link(to_client, silent=self._dropping)
        self._links.add(link)
        with contextlib.suppress(OSError):
            if not self._refusing:
                from_server, to_server = await asyncio.open_connection(
                    "127.0.0.1", self.target_port
                )
                link.writers.append(to_server)
                await asyncio.gather(
                    link.pump(from_client, to_server, self._requests_flow, self._stalls),
                    link.pump(from_server, to_client, self._replies_flow),
                )
        link.reset()
        self._links.discard(link)


class Stall:
    """A call caught by `Proxy.stall`; `link` is None until then."""

    def __init__(self, marker):
        self.marker = marker
        self.link = None
        self.resumed = asyncio.Event()

    @on_loop
    async def hang_up(self):
        """Resets the connection as the client sees it. The server notices nothing."""
        reset(self.link.writers[0].transport)

    @on_loop
    async def resume(self):
        self.resumed.set()

    async def catch(self, link, data, writer):
        """Gives what is still to be sent."""
        if self.link or self.marker not in data or not data.endswith(_SYNC):
            return data
        self.link = link
        writer.write(data.removesuffix(_SYNC))
        await self.resumed.wait()
        return _SYNC


class _Link:
    def __init__(self, to_client, silent):
        self.writers = [to_client]
        self.silent = silent
        self.task = asyncio.current_task()  # the loop alone would not keep it alive

    async def pump(self, reader, writer, flow, stalls=()):
        with contextlib.suppress(OSError):
            while data := await reader.read(65536):
                await flow.wait()
                for stall in stalls:
                    data = await stall.catch(self, data, writer)
                if not self.silent:
                    writer.write(data)
                    await writer.drain()
        await flow.wait()
        if not self.silent:
            writer.close()

    def reset(self):
        for writer in self.writers:
            reset(writer.transport)
