"""What the stub servers share: an event loop on a thread, and loopback ports."""

import asyncio
import functools
import ipaddress
import resource
import socket
import struct
import threading


@functools.cache
def loop():
    """The loop that all stub servers run on."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    new = asyncio.new_event_loop()
    threading.Thread(target=new.run_forever, name="stub servers", daemon=True).start()
    return new


def on_loop(coroutine_function):
    """Turns an async function into a plain one that runs it on the loop and waits."""

    @functools.wraps(coroutine_function)
    def call(*args, **kwargs):
        coroutine = coroutine_function(*args, **kwargs)
        return asyncio.run_coroutine_threadsafe(coroutine, loop()).result()

    return call


def bind(host="127.0.0.1", port=0):
    """A socket that does not listen yet.

    While it is open, no other test is given its port and connections to the port are refused,
    yet a server can still listen there. So a server can go down and come back.
    """
    assert ipaddress.ip_address(host).is_loopback
    bound = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    bound.bind((host, port))
    return bound


def reset(transport):
    """Ends a connection with a TCP reset."""
    if not transport.is_closing():
        no_linger = struct.pack("ii", 1, 0)
        transport.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, no_linger
        )
    transport.abort()
