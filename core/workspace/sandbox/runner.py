"""Turns a job into a confined process."""

import asyncio
import os
import secrets
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from core.workspace.git import throwaway
from core.workspace.sandbox import bubblewrap, git_entry
from core.workspace.sandbox.credentials import credentials_in
from core.workspace.sandbox.job import CommandResult, Job, SandboxError
from core.workspace.sandbox.process import supervise
from core.workspace.sandbox.proxy import RELAY, Proxy, proxy_to
from core.workspace.sandbox.supervisor import CANNOT_START
from core.workspace.sandbox.view import SYSTEM_PATH, View, interpreter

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
        disk_bytes: int | None = None,
    ) -> None:
        self.name = name
        self.why = why  # why better ones were passed over, with the fix
        self._slots = asyncio.Semaphore(slots)
        self._hidden = [path.expanduser().absolute() for path in hidden]
        self._bwrap = bwrap
        self._disk_bytes = disk_bytes
        self.logs: Path | None = None  # a folder in which a shell keeps the whole output of its commands

    def inside(self, root: Path) -> Path:
        """Where commands see `root`."""
        return bubblewrap.WORKSPACE if self.name == "bubblewrap" else root

    async def run(self, job: Job) -> CommandResult:
        if self.name == "none":
            raise SandboxError(f"Commands cannot run, because no sandbox works here. {self.why}")
        if refusal := _refusal(job):
            return CommandResult(CANNOT_START, f"The command could not start: {refusal}", timed_out=False)
        job = replace(job, root=job.root.absolute(), home=job.home and job.home.absolute())
        async with self._slots:
            try:
                return await self._run(job)
            except OSError as error:
                raise SandboxError(
                    f"The sandbox could not start: {error}. Check the workspace's `toolchain` folders, "
                    "and that the machine has free memory and a writable temporary folder."
                ) from error

    async def _run(self, job: Job) -> CommandResult:
        scratch = Path(tempfile.gettempdir()).resolve() / f"mastermind-{secrets.token_hex(6)}"
        files: dict[str, bytes | Path] = {
            f"given/home/{name}": text.encode() for name, text in job.home_files.items()
        }
        if files:  # copied inside, because a command may have left links in HOME
            given = bubblewrap.GIVEN if self.name == "bubblewrap" else scratch / "given"
            copy = f'cp -Rn {shlex.quote(str(given))}/home/. "$HOME" 2>/dev/null'
            job = replace(job, command=f"{copy}\n{job.command}")
        if job.home:
            job.home.mkdir(parents=True, exist_ok=True)
        async with AsyncExitStack() as stack:
            if job.history:
                files |= {
                    f"git/{name}": file for name, file in (await throwaway.files_of(job.history)).items()
                }
                folder = bubblewrap.WORKSPACE / ".git" if self.name == "bubblewrap" else scratch / "git"
                job = replace(job, command=throwaway.around(job.command, job.history, folder))
                if self.name == "bubblewrap":
                    await git_entry.make_mount_point(job.root)
                elif job.read_only or not await stack.enter_async_context(git_entry.link(job.root, folder)):
                    program = shutil.which("git") or "git"
                    files["given/bin/git"] = throwaway.redirecting_git(program, folder, job.root.resolve())
            proxy = None
            if job.allowed_hosts and not job.network and self.name != "unconfined":
                proxy = await stack.enter_async_context(proxy_to(job.allowed_hosts))
                job = replace(job, env={**job.env, **proxy.env})
            launch = await asyncio.to_thread(self._launch, job, scratch, proxy)
            outcome = await supervise(
                launch,
                scratch,
                job.timeout,
                job.memory_mb,
                files=files,
                lasting=job.lasting,
                disk_bytes=self._disk_bytes,
            )
            refusals = proxy.refusals() if proxy else ""
            return replace(outcome, output=outcome.output + refusals, log=outcome.log + refusals)

    def _launch(self, job: Job, scratch: Path, proxy: Proxy | None) -> dict[str, Any]:
        """The arguments of the supervisor's `become`."""
        toolchain = [job.root / folder.expanduser() for folder in job.readable]
        # A folder in the copy is readable already, and may be a symlink that a model aimed at the host.
        shown = [folder for folder in toolchain if not folder.is_relative_to(job.root)]
        installations = {*shown, *job.toolchain.folders, *interpreter(), Path("/usr"), Path("/usr/local")}
        shown += [*job.toolchain.shown, *([job.history.objects] if job.history else [])]
        if proxy and self.name == "bubblewrap":
            shown += [proxy.socket, RELAY]
            relay = [sys.executable, "-I", "-S", str(RELAY), str(proxy.handle.port), str(proxy.socket)]
            job = replace(job, command=f"{shlex.join(relay)} >/dev/null 2>&1\n{job.command}")
        view = View.of(shown, [*self._hidden, *credentials_in(installations)])
        argv = [shutil.which("bash", path=os.pathsep.join(SYSTEM_PATH)) or "/bin/sh", "-c", job.command]
        if self.name == "bubblewrap":
            env = self._environment(job, toolchain, bubblewrap.HOME, bubblewrap.TMP)
            options = bubblewrap.options(job, view, scratch, env)
            # bwrap itself runs unconfined, so the job's LD_PRELOAD and the like must not reach it.
            return {"argv": [str(self._bwrap), *argv], "cwd": "/", "env": {}, "bubblewrap": options}
        env = self._environment(job, toolchain, job.home or scratch / "home", scratch / "tmp")
        if job.history:
            env["PATH"] = f"{scratch}/given/bin{os.pathsep}{env['PATH']}"
        launch: dict[str, Any] = {"argv": argv, "cwd": str(job.root), "env": env}
        if self.name == "nono":
            env.setdefault("GIT_CONFIG_NOSYSTEM", "1")  # git stops at an /etc/gitconfig that it may not read
            readable = [*view.without_hidden(), job.root, scratch / "given"]
            writable = [*job.lasting, scratch / "home", scratch / "tmp", scratch / "git"]
            port = proxy.handle.port if proxy else None
            launch["nono"] = (list(map(str, readable)), list(map(str, writable)), job.network, port)
        return launch

    def _environment(self, job: Job, toolchain: Sequence[Path], home: Path, tmp: Path) -> dict[str, str]:
        folders = [
            self.inside(job.root) / folder.relative_to(job.root)
            if folder.is_relative_to(job.root)
            else folder
            for folder in toolchain
        ]
        own, found = [folder / "bin" for folder in interpreter()], job.toolchain.path
        programs = [*found, *own] if job.toolchain.before_own_python else [*own, *found]
        path = dict.fromkeys(map(str, [*(folder / "bin" for folder in folders), *programs, *SYSTEM_PATH]))
        return {
            "PATH": os.pathsep.join(path),
            "HOME": str(home),
            "TMPDIR": str(tmp),
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            **job.toolchain.env,
            **job.env,
        }


def _refusal(job: Job) -> str | None:
    if any("\0" in text for text in (job.command, *job.env, *job.env.values())):
        return "it or its environment holds a NUL character. Remove it."
    if len(job.command.encode(errors="replace")) > MAX_COMMAND_BYTES:
        return f"it is longer than {MAX_COMMAND_BYTES:,} bytes. Write it to a file and run that."
    return None
