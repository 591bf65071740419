"""File locks, which exclude other tasks and processes. The kernel frees those of a killed holder."""

import asyncio
import fcntl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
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


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:  # truncating renews its time, which keeps a lock in use from being swept
        await wait_for(file, fcntl.LOCK_EX)
        yield
