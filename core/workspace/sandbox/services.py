"""Starts what a workspace's commands need running, and says why if it does not come up."""

import os
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from core.locks import locked
from core.workspace.config import Service, WorkspaceConfig
from core.workspace.copies.disk import name_for
from core.workspace.sandbox.named_services import named_service

_READY_SECONDS = 60
_BIND_SECONDS = 10  # by then, a service has found that its port is taken


@dataclass(frozen=True)
class Services:
    """For one sandbox. The scripts end with status 127 and a message if a service does not start."""

    once: str = ""
    each_command: str = ""
    """For those that may want a port of the host's, and so must take turns with other runs."""
    env: Mapping[str, str] = field(default_factory=dict)
    ports: Sequence[int] = ()
    programs: Sequence[Path] = ()

    def turn(self) -> AbstractAsyncContextManager[None]:
        if not self.each_command:
            return nullcontext()
        name = f"mastermind-{name_for(os.getuid(), self.each_command)}.lock"
        return locked(Path(tempfile.gettempdir(), name))


async def services_for(config: WorkspaceConfig, *, own_loopback: bool) -> Services:
    patience = max(1, min(_READY_SECONDS, int(config.timeout.total_seconds() / 2)))
    once: list[str] = []
    each_command: list[str] = []
    programs: list[Path] = []
    env, ports = dict(config.env), []
    for number, entry in enumerate(dict.fromkeys(config.services)):
        if isinstance(entry, Service):
            start = _start(entry.command, entry, number, patience, port_may_be_taken=not own_loopback)
            (once if own_loopback else each_command).append(start)
        else:
            named = await named_service(entry, env, own_loopback=own_loopback)
            once.append(_start(entry, named.service, number, patience))
            env = dict(named.env)
            ports.append(named.port)
            programs += named.programs
    return Services("\n".join(once), "\n".join(each_command), env, ports, programs)


def isolated(command: str) -> str:
    """Its own `exit`, `cd` or syntax error cannot affect the lines around it."""
    return f"( eval {shlex.quote(command)} )"


def _start(
    name: str, service: Service, number: int, patience: int, *, port_may_be_taken: bool = False
) -> str:
    log = f'"$TMPDIR/service-{number}.log"'
    logged = f"{isolated(service.command)} >{log} 2>&1 </dev/null"

    def complain(why: str) -> str:
        complaint = shlex.quote(f"The service `{name}` {why}. Its output:")
        return f"printf '%s\\n' {complaint}; tail -n 30 {log}; exit 127"

    if not service.ready:  # Nothing waits for it, so the command's output tells of its failure.
        return f"{{ {logged} || [ $? -gt 128 ] || {{ {complain('failed')}; }}; }} &"
    start = f"{logged} & service=$!"
    ready, alive = f"{isolated(service.ready)} >/dev/null 2>&1", "kill -0 $service 2>/dev/null"
    if port_may_be_taken:  # or the tests would use, and change, another's server
        start = f"""taken=; {ready} && taken=1
{start}
if [ -n "$taken" ]; then
  for _ in $(seq {10 * min(patience, _BIND_SECONDS)}); do {alive} || break; sleep 0.1; done
  {alive} || wait $service || {{ {complain("cannot start, because another server answers on its port")}; }}
fi"""
    return f"""{start}
deadline=$(($(date +%s) + {patience}))
until {ready}; do
  if [ "$(date +%s)" -gt $deadline ] || ! {{ {alive} || wait $service; }}; then
    {complain("did not get ready")}
  fi
  sleep 0.05
done"""
