"""Reads each document in a process of its own, because the parsers are native code fed by strangers."""

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from weakref import WeakKeyDictionary

from core.documents.formats import format_of
from core.documents.values import CPU_SECONDS, FILE_MB, DocumentError, Extract

_AT_ONCE = 2
_DEADLINE = 6 * CPU_SECONDS
"""The cap on processor time ends a busy reader. This ends one that hangs."""
# What the kernel sends at the caps, and what native code does when it is refused memory.
_OVER_A_CAP = (signal.SIGXCPU, signal.SIGKILL, signal.SIGABRT, signal.SIGTRAP)

_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


async def read_document(content: bytes) -> Extract:
    """The text of a PDF, Word or Excel file. Raises `DocumentError`."""
    if len(content) > FILE_MB * 2**20:
        raise DocumentError("enormous")
    match kind := format_of(content):
        case None:
            raise DocumentError("damaged")
        case "encrypted":
            raise DocumentError("encrypted")
        case "old_word":
            raise DocumentError("unsupported")
    async with _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_AT_ONCE)):
        status, output = await _convert(kind, content)
    if status != 0:
        raise DocumentError("enormous" if -status in _OVER_A_CAP else "damaged")
    answer = json.loads(output)
    if "cause" in answer:
        raise DocumentError(answer["cause"])
    return Extract(**answer)


async def _convert(kind: str, content: bytes) -> tuple[int, bytes]:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "core.documents.convert", kind),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        env={"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        cwd="/",
    )
    try:
        async with asyncio.timeout(_DEADLINE):
            output, _ = await process.communicate(content)
        return await process.wait(), output
    except TimeoutError:
        raise DocumentError("enormous") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
