"""What goes into a sandbox and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


class SandboxError(Exception):
    """No command can run. The message names the cause and the fix."""


@dataclass(frozen=True)
class Job:
    command: str
    root: Path  # the working directory, and the only folder whose changes last
    env: Mapping[str, str] = field(default_factory=dict)  # laid over PATH, HOME, LANG and TMPDIR
    readable: Sequence[Path] = ()  # toolchain folders; each one's bin/ goes first on PATH
    network: bool = False
    timeout: float = 600
    memory_mb: int = 4096


@dataclass(frozen=True)
class CommandResult:
    status: int  # as a shell reports it: 128 + n after signal n
    output: str  # stdout and stderr; only the head and the tail of a long one
    timed_out: bool
