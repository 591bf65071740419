"""Runs a command in the sandbox with a workspace's environment and services."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from core.workspace.config import Service, WorkspaceConfig
from core.workspace.sandbox import CommandResult, Job, Sandbox

CANNOT_START = (126, 127)
_READY_SECONDS = 60
_PATH = 'export PATH="$PWD/.venv/bin:$PWD/node_modules/.bin:$PATH"'


@dataclass(frozen=True)
class Shell:
    config: WorkspaceConfig
    sandbox: Sandbox

    async def run(self, root: Path, command: str, env: Mapping[str, str] | None = None) -> CommandResult:
        patience = max(1, min(_READY_SECONDS, int(self.config.timeout.total_seconds() / 2)))
        services = [_start(service, number, patience) for number, service in enumerate(self.config.services)]
        # Python trusts a cached module after an edit of the same size within the same second.
        env = {"PYTHONDONTWRITEBYTECODE": "1", **self.config.env, **(env or {})}
        return await self._run(root, [*services, _isolated(command)], env, network=self.config.network)

    async def set_up(self, root: Path, command: str) -> CommandResult:
        return await self._run(root, [_isolated(command)], self.config.env, network=True)

    def output(self, outcome: CommandResult) -> str:
        if outcome.timed_out:
            return (
                f"{outcome.output}\n[Stopped at the time limit of {self.config.timeout.total_seconds():g} s.]"
            )
        return outcome.output

    async def _run(
        self, root: Path, lines: list[str], env: Mapping[str, str], *, network: bool
    ) -> CommandResult:
        return await self.sandbox.run(
            Job(
                command="\n".join([_PATH, *lines]),
                root=root,
                env=env,
                readable=tuple(path.expanduser() for path in self.config.toolchain),
                network=network,
                timeout=self.config.timeout.total_seconds(),
                memory_mb=self.config.memory_mb,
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
