"""Runs the `git` program, and other programs of the host that must end on time."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from core.workspace.values import WorkspaceError

TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class Finished:
    status: int
    out: bytes
    error: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.out).strip()

    @property
    def fields(self) -> list[str]:
        """The output of `-z`."""
        return os.fsdecode(self.out).split("\0")[:-1]


async def run_program(
    arguments: Sequence[str],
    *,
    timeout: float,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: bytes | IO[bytes] = b"",
    stdout: IO[bytes] | None = None,
) -> Finished:
    """Raises TimeoutError. That, or cancellation, kills the program and its children."""
    feed = asyncio.subprocess.PIPE if isinstance(stdin, bytes) else stdin
    process = await asyncio.create_subprocess_exec(
        *arguments,
        env=env,
        cwd=cwd,
        stdin=feed if stdin else asyncio.subprocess.DEVNULL,
        stdout=stdout or asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,  # also leaves ssh no terminal to prompt on
    )
    try:
        async with asyncio.timeout(timeout):
            out, error = await process.communicate(stdin if isinstance(stdin, bytes) and stdin else None)
    except BaseException:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.communicate()
        raise
    return Finished(await process.wait(), out or b"", error.decode(errors="replace").strip()[-1500:])


def sealed_environment() -> dict[str, str]:
    """None of the operator's git settings, so that every replica computes the same commits."""
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "LC_ALL": "C",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_LITERAL_PATHSPECS": "1",
    }


async def git(
    directory: Path,
    *arguments: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes | IO[bytes] = b"",
    stdout: IO[bytes] | None = None,
    check: bool = True,
) -> Finished:
    try:
        finished = await run_program(
            ["git", "-C", str(directory), *arguments],
            timeout=TIMEOUT_SECONDS,
            env=env or sealed_environment(),
            stdin=stdin,
            stdout=stdout,
        )
    except FileNotFoundError:
        raise WorkspaceError("The `git` program is missing. Install git 2.38 or newer.") from None
    except TimeoutError:
        raise WorkspaceError(
            f"`git {arguments[0]}` took over {TIMEOUT_SECONDS} s. Check the network and disk, then retry."
        ) from None
    if check and finished.status:
        raise WorkspaceError(
            f"`git {arguments[0]}` failed: {finished.error}\n"
            "Check that the data folder has free space and that git is 2.38 or newer."
        )
    return finished
