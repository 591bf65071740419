"""Turns a job into a confined process."""

import asyncio
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from core.workspace.sandbox import bubblewrap
from core.workspace.sandbox.job import CommandResult, Job, SandboxError
from core.workspace.sandbox.process import supervise
from core.workspace.sandbox.supervisor import CANNOT_START
from core.workspace.sandbox.view import View, interpreter

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
MAX_COMMAND_BYTES = 120_000  # Linux takes at most 128 KiB in one argument


class Sandbox:
    """Made by `choose_sandbox`. The one named "none" runs nothing."""

    def __init__(
        self,
        name: Literal["bubblewrap", "nono", "unconfined", "none"],
        why: str = "",
        *,
        slots: int = 4,
        hidden: Sequence[Path] = (),
        bwrap: Path | None = None,
    ) -> None:
        self.name = name
        self.why = why  # why better ones were passed over, with the fix
        self._slots = asyncio.Semaphore(slots)
        self._hidden = [path.expanduser().absolute() for path in hidden]
        self._bwrap = bwrap

    def inside(self, root: Path) -> Path:
        """Where commands see `root`."""
        return bubblewrap.WORKSPACE if self.name == "bubblewrap" else root

    async def run(self, job: Job) -> CommandResult:
        if self.name == "none":
            raise SandboxError(f"Commands cannot run, because no sandbox works here. {self.why}")
        if refusal := _refusal(job):
            return CommandResult(CANNOT_START, f"The command could not start: {refusal}", timed_out=False)
        async with self._slots:
            try:
                scratch = Path(tempfile.gettempdir()).resolve() / f"mastermind-{secrets.token_hex(6)}"
                launch = await asyncio.to_thread(self._launch, job, scratch)
                return await supervise(launch, scratch, job.timeout, job.memory_mb)
            except OSError as error:
                raise SandboxError(
                    f"The sandbox could not start: {error}. Check the workspace's `toolchain` folders, "
                    "and that the machine has free memory and a writable temporary folder."
                ) from error

    def _launch(self, job: Job, scratch: Path) -> dict[str, Any]:
        """The arguments of the supervisor's `become`."""
        job = replace(job, root=job.root.absolute())
        toolchain = [job.root / folder.expanduser() for folder in job.readable]
        # A folder in the copy is readable already, and may be a symlink that a model aimed at the host.
        outside = [folder for folder in toolchain if not folder.is_relative_to(job.root)]
        argv = [shutil.which("bash", path=os.pathsep.join(SYSTEM_PATH)) or "/bin/sh", "-c", job.command]
        if self.name == "bubblewrap":
            env = self._environment(job, toolchain, bubblewrap.HOME, bubblewrap.TMP)
            options = bubblewrap.options(job, View.of(outside, self._hidden), scratch, env)
            # bwrap itself runs unconfined, so the job's LD_PRELOAD and the like must not reach it.
            return {"argv": [str(self._bwrap), *argv], "cwd": "/", "env": {}, "bubblewrap": options}
        env = self._environment(job, toolchain, scratch / "home", scratch / "tmp")
        launch: dict[str, Any] = {"argv": argv, "cwd": str(job.root), "env": env}
        if self.name == "nono":
            env.setdefault("GIT_CONFIG_NOSYSTEM", "1")  # git stops at an /etc/gitconfig that it may not read
            readable = [str(path) for path in View.of(outside, self._hidden).without_hidden()]
            writable = [str(job.root), str(scratch / "home"), str(scratch / "tmp")]
            launch["nono"] = (readable, writable, job.network)
        return launch

    def _environment(self, job: Job, toolchain: Sequence[Path], home: Path, tmp: Path) -> dict[str, str]:
        folders = [
            self.inside(job.root) / folder.relative_to(job.root)
            if folder.is_relative_to(job.root)
            else folder
            for folder in (*toolchain, *interpreter())
        ]
        path = dict.fromkeys([*(str(folder / "bin") for folder in folders), *SYSTEM_PATH])
        return {
            "PATH": os.pathsep.join(path),
            "HOME": str(home),
            "TMPDIR": str(tmp),
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            **job.env,
        }


def _refusal(job: Job) -> str | None:
    if any("\0" in text for text in (job.command, *job.env, *job.env.values())):
        return "it or its environment holds a NUL character. Remove it."
    if len(job.command.encode(errors="replace")) > MAX_COMMAND_BYTES:
        return f"it is longer than {MAX_COMMAND_BYTES:,} bytes. Write it to a file and run that."
    return None
