"""The console that every command prints to."""

import os
import signal
import sys
from typing import IO, Any, cast

from rich.console import Console


def open_console(*, stderr: bool = False) -> Console:
    return Console(file=cast(IO[str], _Stream(sys.stderr if stderr else sys.stdout)))


class _Stream:
    """A closed pipe or window ends the command by a signal, in order, not by an error in whoever prints."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            signal.raise_signal(signal.SIGTERM)
        return len(text)
