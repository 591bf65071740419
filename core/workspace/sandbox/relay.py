"""Joins two streams. As a script inside bubblewrap, it joins a loopback port to the proxy's Unix socket."""

import asyncio
import os
import socket
import sys
from asyncio import StreamReader, StreamWriter
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial

Connect = Callable[[], Awaitable[tuple[StreamReader, StreamWriter]]]


async def join(connect: Connect, reader: StreamReader, writer: StreamWriter) -> None:
    with closing(writer), suppress(OSError, asyncio.CancelledError):
        far_reader, far_writer = await connect()
        with closing(far_writer):
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
        writer.write_eof()


async def _serve(listener: socket.socket, path: str) -> None:
    forward = partial(join, partial(asyncio.open_unix_connection, path))
    await (await asyncio.start_server(forward, sock=listener)).serve_forever()


if __name__ == "__main__":
    # It returns only once the port is open, so the command's first request cannot come too early.
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    if not os.fork():
        asyncio.run(_serve(listener, sys.argv[2]))
