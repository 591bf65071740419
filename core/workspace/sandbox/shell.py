"""Runs a command in the sandbox with a workspace's environment and services."""

import asyncio
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from core.workspace.config import Service, WorkspaceConfig
from core.workspace.runtimes import runtime
from core.workspace.sandbox import CommandResult, History, Job, Sandbox, tool_settings
from core.workspace.sandbox.browser import CAMERA, Browser, find_browser
from core.workspace.sandbox.downloads import Download, downloads_for
from core.workspace.sandbox.global_installs import into_home
from core.workspace.sandbox.host_settings import HostSettings, read_host_settings
from core.workspace.sandbox.job import Layer
from core.workspace.sandbox.reach import Reach
from core.workspace.sandbox.services import Services, isolated, services_for
from core.workspace.sandbox.toolchain import Toolchain, find_toolchain

CANNOT_START = (126, 127)
# How Playwright, Puppeteer, Chromium's launcher and Chromium itself say that no browser started.
_FAILED_LAUNCH = re.compile(
    r"[Bb]rowserType\.launch\w*: |Error: (Failed to launch the browser|Could not find Chrom)"
    r"|(^|/|: )(chromium(-browser)?|google-chrome(-stable)?): |^\[[\d:/.]+:FATAL:",
    re.MULTILINE,
)
_REFUSED_SOCKET = re.compile(
    r"(socket|bind|listen).{0,200}(EACCES|EPERM|permission ?denied|not permitted)", re.IGNORECASE | re.DOTALL
)
_READS_DIFF = re.compile(r"git diff(?![^;&|]*--(exit-code|quiet))")


@dataclass(frozen=True)
class Shell:
    config: WorkspaceConfig
    sandbox: Sandbox
    runtimes: tuple[runtime.Runtime, ...] = ()
    """The versions that the files at hand pin."""
    layers: tuple[Layer, ...] = ()
    """The shared folders of the copy at hand."""

    def using(self, runtimes: tuple[runtime.Runtime, ...], layers: tuple[Layer, ...] = ()) -> "Shell":
        if (runtimes, layers) == (self.runtimes, self.layers):
            return self
        other = replace(self, runtimes=runtimes, layers=layers)
        vars(other).update(toolchain=self.toolchain, browser=self.browser)  # Finding them takes time.
        return other

    @property
    def setup(self) -> str | None:
        """What `set_up` is to run. With no `setup` of the workspace's own, it is the checks' downloads."""
        return self.config.setup or " && ".join(download.name for download in self.downloads) or None

    @property
    def fingerprint(self) -> str:
        """Changes when what `setup` built may no longer fit this machine or the checks."""
        pinned = [(each.pin.folder, each.programs, each.version) for each in self.runtimes if each.programs]
        return f"{self.toolchain.fingerprint} {self.downloads}{pinned or ''}"

    @cached_property
    def toolchain(self) -> Toolchain:
        config = self.config
        tables = [each for each in config.services if isinstance(each, Service)]
        services = [command for each in tables for command in (each.command, each.ready)]
        return find_toolchain(
            filter(None, [config.setup, *config.commands, *config.gate_commands, *services])
        )

    @cached_property
    def browser(self) -> Browser | None:
        return find_browser()

    @cached_property
    def downloads(self) -> list[Download]:
        return downloads_for(self.config.commands, self.config.gate_commands)

    async def run(
        self,
        root: Path,
        command: str,
        env: Mapping[str, str] | None = None,
        *,
        home: Path | None = None,
        history: History | None = None,
        read_only: bool = False,
    ) -> CommandResult:
        """With `read_only` there is no network and no service, and many commands may share one root."""
        services = Services(env=self.config.env) if read_only else await self.services()
        services = replace(services, env={**services.env, **(env or {})})
        script = "\n".join([services.once, services.each_command, isolated(command)])
        history = self.history_for(command, history)
        job = await self.job(root, script, services, home=home, history=history, read_only=read_only)
        async with services.turn():
            return self.explained(await self._run(job, "check.log"))

    async def services(self) -> Services:
        own_loopback = self.sandbox.has_own_loopback and not self.config.network
        return await services_for(self.config, own_loopback=own_loopback)

    async def job(
        self,
        root: Path,
        script: str,
        services: Services,
        *,
        home: Path | None,
        history: History | None,
        read_only: bool = False,
    ) -> Job:
        browser = None if read_only or self.sandbox.no_browser else self.browser
        programs = browser.launcher(confined=self.sandbox.confines) if browser else {}
        job = Job(
            f"{browser.opening}\n{script}" if browser else script,
            root,
            # Python trusts a cached module after an edit of the same size within the same second.
            env={"PYTHONDONTWRITEBYTECODE": "1", **services.env},
            network=self.config.network and not read_only,
            home=home,
            layers=self.layers,
            history=history,
            read_only=read_only,
            reach=Reach(() if read_only else self.config.allowed_hosts),
            ports=services.ports,
            programs={**programs, **CAMERA} if browser and self.config.browser else programs,
        )
        return await asyncio.to_thread(
            self._completed, job, services.programs, browser.shown if browser else ()
        )

    async def set_up(
        self, root: Path, command: str, *, home: Path | None = None, history: History | None = None
    ) -> CommandResult:
        only_downloads = not self.config.setup and command == self.setup
        steps = [] if only_downloads else [into_home(command, self.config.commands)]
        steps += [download.script for download in self.downloads]
        script = " &&\n".join(map(isolated, steps))
        config, reach = self.config, Reach(self.config.allowed_hosts, public=True)
        job = Job(script, root, config.env, network=config.network, reach=reach, home=home, history=history)
        return await self._run(await asyncio.to_thread(self._completed, job), "setup.log")

    async def download(self, folder: Path, script: str) -> CommandResult:
        """Reaches what `setup` does. Later commands can be shown `folder` at the path that it has here."""
        config, reach = self.config, Reach(self.config.allowed_hosts, public=True)
        job = Job(script, folder, config.env, network=config.network, reach=reach, writable=[folder])
        return await self._run(await asyncio.to_thread(self._completed, job), "hooks.log")

    def output(self, outcome: CommandResult) -> str:
        if outcome.timed_out:
            return (
                f"{outcome.output}\n[Stopped at the time limit of {self.config.timeout.total_seconds():g} s.]"
            )
        return outcome.output

    def explained(self, outcome: CommandResult) -> CommandResult:
        """Adds the reason, where a server or a browser failed because of the sandbox."""
        if not (outcome.status and (reason := self.obstacle_in(outcome.log))):
            return outcome
        why = f"\n[{reason}]"
        return replace(outcome, output=outcome.output + why, log=outcome.log + why)

    def obstacle_in(self, output: str) -> str:
        """What this sandbox cannot do, if a failed command's output shows that it was tried."""
        sandbox = self.sandbox
        if sandbox.no_browser and _FAILED_LAUNCH.search(output):
            return sandbox.no_browser
        refused = sandbox.no_servers and not self.config.network and _REFUSED_SOCKET.search(output)
        return sandbox.no_servers if refused else ""

    def history_for(self, command: str, history: History | None) -> History | None:
        """A check's `git diff --exit-code`, often deep in a Makefile, asks what the check itself changed."""
        judges = (*self.config.commands, *self.config.gate_commands)
        staged = any(check in command and not _READS_DIFF.search(check) for check in judges)
        return replace(history, staged=staged) if history and self.config.history else None

    async def _run(self, job: Job, log_name: str) -> CommandResult:
        outcome = await self.sandbox.run(job)
        if logs := self.sandbox.logs:
            logs.mkdir(parents=True, exist_ok=True)
            with (logs / log_name).open("a", encoding="utf-8") as log:
                log.write(outcome.log)
        return outcome

    def _completed(self, job: Job, programs: Sequence[Path] = (), shown: Iterable[Path] = ()) -> Job:
        """Blocks. `programs` are to be on PATH besides the toolchain, and `shown` is to be readable."""
        pinned = runtime.main_programs(self.runtimes)
        more = find_toolchain(shlex.quote(str(program)) for program in (*programs, *pinned))
        launchers = runtime.launchers(self.runtimes, self.sandbox.inside(job.root.absolute()))
        online = job.network or bool(job.reach)
        direct = job.network or not self.sandbox.confines
        host = read_host_settings(self.config.env, direct=direct) if online else HostSettings()
        reach = Reach([*job.reach.hosts, *host.registries], public=True) if job.reach.public else job.reach
        exports = tool_settings.exports(
            self.toolchain.programs, network=online, proxied=online and not direct
        )
        # Last, for tools such as uv and tox, which search PATH for a version.
        exports += [f'export PATH="$PATH":{shlex.quote(str(program.parent))}' for program in pinned]
        return replace(
            job,
            command="\n".join([*exports, job.command]),
            env={
                **tool_settings.variables(network=online),
                **runtime.variables(self.runtimes),
                **host.env,
                **job.env,
            },
            readable=tuple(path.expanduser() for path in (*self.config.toolchain, *self.config.skills)),
            toolchain=replace(
                self.toolchain,
                shown={*self.toolchain.shown, *more.shown, *host.shown, *shown},
                folders={*self.toolchain.folders, *more.folders},
            ),
            programs={
                **job.programs,
                **launchers,
                **_clients(programs),
                **tool_settings.aliases(self.toolchain.programs),
            },
            home_files=tool_settings.HOME_FILES | host.files,
            timeout=self.config.timeout.total_seconds(),
            memory_mb=self.config.memory_mb,
            processes=self.config.processes,
            reach=Reach() if direct else reach,
            host_proxy=host.proxy,
            history=job.history if self.config.history else None,
        )


def _clients(programs: Iterable[Path]) -> dict[str, bytes]:
    """One by one, because their folder may hold a Python or an OpenSSL that must not come first."""
    options = {"redis-cli": '${REDIS_PORT:+-p "$REDIS_PORT"}'}  # or it would reach the host's own Redis
    return {
        each.name: f'#!/bin/sh\nexec {shlex.quote(str(each))} {options.get(each.name, "")} "$@"\n'.encode()
        for each in programs
    }
