"""File locks, which exclude other tasks and processes. The kernel frees those of a killed holder."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO


def take(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


async def wait_for(file: IO[str], kind: int) -> None:
    """Polls, because a blocking `flock` could not be cancelled."""
    while not take(file, kind):
        await asyncio.sleep(0.01)


def try_lock(path: Path, *, shared: bool = False) -> IO[str] | None:
    """The lock, held until it is closed, or None if it is taken. Its sole holder may delete the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("w")  # truncating renews its time, which keeps a lock in use from being swept
    with suppress(FileNotFoundError):
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        if take(file, kind) and os.path.samestat(os.fstat(file.fileno()), path.stat()):
            return file
    file.close()
    return None


@asynccontextmanager
async def locked(path: Path, *, shared: bool = False) -> AsyncIterator[None]:
    pause = 0.01
    while not (file := try_lock(path, shared=shared)):
        await asyncio.sleep(pause)
        pause = min(pause * 1.05, 0.25)
    with file:
        yield
