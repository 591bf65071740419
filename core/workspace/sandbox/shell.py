"""Runs a command in the sandbox with a workspace's environment and services."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from core.workspace.config import Service, WorkspaceConfig
from core.workspace.sandbox import CommandResult, History, Job, Sandbox

CANNOT_START = (126, 127)
_READY_SECONDS = 60
_READS_DIFF = re.compile(r"git diff(?![^;&|]*--(exit-code|quiet))")
_PATH = 'export PATH="$PWD/.venv/bin:$PWD/node_modules/.bin:$PATH"'


@dataclass(frozen=True)
class Shell:
    config: WorkspaceConfig
    sandbox: Sandbox
    logs: Path | None = None  # a folder that keeps each command's whole output

    @property
    def setup(self) -> str | None:
        """What `set_up` is to run."""
        return self.config.setup

    @property
    def fingerprint(self) -> str:
        """Changes when what `setup` built may no longer fit this machine."""
        return ""

    async def run(
        self,
        root: Path,
        command: str,
        env: Mapping[str, str] | None = None,
        *,
        home: Path | None = None,
        history: History | None = None,
        read_only: bool = False,
        disk_bytes: int | None = None,
    ) -> CommandResult:
        """With `read_only` there is no network and no service, and many commands may share one root."""
        patience = max(1, min(_READY_SECONDS, int(self.config.timeout.total_seconds() / 2)))
        services = () if read_only else self.config.services
        starts = [_start(service, number, patience) for number, service in enumerate(services)]
        job = Job(
            "\n".join([*starts, _isolated(command)]),
            root,
            # Python trusts a cached module after an edit of the same size within the same second.
            env={"PYTHONDONTWRITEBYTECODE": "1", **self.config.env, **(env or {})},
            network=self.config.network and not read_only,
            home=home,
            history=history and replace(history, staged=self._expects_no_edits(command)),
            read_only=read_only,
            disk_bytes=disk_bytes,
        )
        return await self._run(job)

    async def set_up(
        self,
        root: Path,
        command: str,
        *,
        home: Path | None = None,
        history: History | None = None,
        disk_bytes: int | None = None,
    ) -> CommandResult:
        job = Job(_isolated(command), root, self.config.env, network=True)
        return await self._run(replace(job, home=home, history=history, disk_bytes=disk_bytes))

    def output(self, outcome: CommandResult) -> str:
        if outcome.timed_out:
            return (
                f"{outcome.output}\n[Stopped at the time limit of {self.config.timeout.total_seconds():g} s.]"
            )
        return outcome.output

    def _expects_no_edits(self, command: str) -> bool:
        """A check's `git diff --exit-code`, often deep in a Makefile, asks what the check itself changed."""
        return any(check in command and not _READS_DIFF.search(check) for check in self.config.commands)

    async def _run(self, job: Job) -> CommandResult:
        return await self.sandbox.run(
            replace(
                job,
                command=f"{_PATH}\n{job.command}",
                readable=tuple(path.expanduser() for path in self.config.toolchain),
                timeout=self.config.timeout.total_seconds(),
                memory_mb=self.config.memory_mb,
                history=job.history if self.config.history else None,
            )
        )


def _isolated(command: str) -> str:
    """Its own `exit`, `cd` or syntax error cannot affect the lines around it."""
    return f"( eval {shlex.quote(command)} )"


def _start(service: Service, number: int, patience: int) -> str:
    log = f'"$TMPDIR/service-{number}.log"'
    start = f"{_isolated(service.command)} >{log} 2>&1 </dev/null &"
    if not service.ready:
        return start
    complaint = shlex.quote(f"The service `{service.command}` did not get ready. Its output:")
    return f"""{start}
service=$! deadline=$(($(date +%s) + {patience}))
until {_isolated(service.ready)} >/dev/null 2>&1; do
  if [ "$(date +%s)" -gt $deadline ] || ! {{ kill -0 $service 2>/dev/null || wait $service; }}; then
    printf '%s\\n' {complaint}; tail -n 30 {log}; exit 127
  fi
  sleep 0.05
done"""
