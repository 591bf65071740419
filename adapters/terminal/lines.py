"""Reads standard input by the line, without holding up the event loop or the exit."""

import asyncio
import io
import sys
import termios
import threading
from concurrent.futures import Future


def at_a_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def drop_typed_ahead() -> None:
    if at_a_terminal():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)


class Lines:
    def __init__(self) -> None:
        self._next: asyncio.Future[bytes] | None = None

    async def read(self) -> str | None:
        """None at the end of input. The line that a cancelled read waited for goes to the next."""
        if self._next is None:
            line: Future[bytes] = Future()
            # A daemon thread, because an executor's would keep the process alive until Enter is pressed.
            threading.Thread(target=lambda: line.set_result(_read_line()), daemon=True).start()
            self._next = asyncio.wrap_future(line)
        typed, self._next = await asyncio.shield(self._next), None
        return typed.decode(errors="replace").strip() if typed else None


def _read_line() -> bytes:
    """Unbuffered, because Python aborts at exit if a thread still holds the lock of a buffer."""
    try:
        return io.FileIO(sys.stdin.fileno(), closefd=False).readline() if sys.stdin else b""
    except OSError:
        return b""
