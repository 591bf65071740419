"""Tries a workspace's settings in the sandbox, on the committed files."""

from dataclasses import dataclass, field

from bot.commands.ci.gates import CiGate, missing_gates
from bot.commands.ci.project import Project
from bot.commands.ci.workflows import Ci
from bot.commands.doctor.rehearsal import Rehearsal
from bot.commands.doctor.verdicts import Verdict
from bot.commands.init.progress import Progress
from core.flow.file_kinds import is_code, kind_of
from core.workspace.config import WorkspaceConfig
from core.workspace.copies.copy import Copy
from core.workspace.copies.dependencies import Dependencies
from core.workspace.copies.setups import SetupFailed
from core.workspace.globs import matches
from core.workspace.sandbox import Sandbox, SandboxError
from core.workspace.sandbox.shell import Shell


@dataclass
class TrialResult:
    config: WorkspaceConfig
    missing: list[CiGate]
    uncovered: list[str]
    """From each folder that has any, one source file that no check runs for."""
    setup: Verdict | None = None
    checks: dict[str, Verdict] = field(default_factory=dict)
    gates: dict[str, Verdict] = field(default_factory=dict)
    """Those of `lint` and `format`. Each is keyed by its command."""
    remarks: list[Verdict] = field(default_factory=list)
    unmet: list[str] = field(default_factory=list)
    """The tools whose versions cannot be had."""

    @property
    def verdicts(self) -> list[Verdict]:
        return [*filter(None, [self.setup]), *self.checks.values(), *self.gates.values(), *self.remarks]

    @property
    def failed_checks(self) -> list[str]:
        return [command for command, verdict in self.checks.items() if verdict.grade == "FAIL"]

    @property
    def passed_gates(self) -> list[str]:
        return [command for command, verdict in self.gates.items() if verdict.grade == "ok"]

    @property
    def usable(self) -> bool:
        """It has checks, and each was seen to work."""
        return bool(self.checks) and not self.failed_checks

    @property
    def clean(self) -> bool:
        return self.usable and all(verdict.grade == "ok" for verdict in self.verdicts)

    @property
    def rank(self) -> tuple[bool, bool, int]:
        return self.usable, self.clean, sum(verdict.grade == "ok" for verdict in self.verdicts)


class Bench:
    """Keeps what each trial installs, for the next trial and for the workspace's first run."""

    def __init__(self, project: Project, ci: Ci, copy: Copy, sandbox: Sandbox, progress: Progress) -> None:
        self.project, self.ci = project, ci
        self._checkout, self._sandbox, self._progress = copy.checkout, sandbox, progress
        self._rehearsal = Rehearsal(project, copy.checkout, copy.clone, progress.show_action)

    async def try_out(self, config: WorkspaceConfig) -> TrialResult:
        rehearsal, shell = self._rehearsal, Shell(config, self._sandbox)
        outcome = TrialResult(config, missing_gates(self.project, self.ci, config), self._uncovered(config))
        if not self._sandbox.can_run:
            outcome.setup = self._shown(Verdict("warn", "Nothing was tried, because there is no sandbox."))
            return outcome
        if shell.setup:
            outcome.setup = self._shown(await self._set_up(shell))
            if outcome.setup.grade == "FAIL":
                return outcome
        for command in config.commands:
            verdict = await rehearsal.check(shell, command)
            if verdict.grade != "FAIL" and not verdict.tests and not await self.can_fail(config, command):
                verdict = Verdict("FAIL", f"The check passes even with the source garbled: {command}")
            outcome.checks[command] = self._shown(verdict)
        async for command, verdict in rehearsal.gates(shell):
            outcome.gates[command] = self._shown(verdict)
        outcome.remarks = [self._shown(remark) for remark in await rehearsal.remarks(shell)]
        outcome.unmet = [runtime.pin.tool for runtime in await rehearsal.unmet(shell)]
        return outcome

    async def can_fail(self, config: WorkspaceConfig, command: str) -> bool:
        """Whether the check notices when all the code that it is for is garbled."""
        patterns = [path for check in config.checks if check.command == command for path in check.paths]
        code = (path for path in self.project.paths if is_code(path) and kind_of(path) in ("source", "test"))
        paths = [path for path in code if matches(path, patterns or ["**"])]
        return not paths or await self._rehearsal.notices(Shell(config, self._sandbox), command, paths)

    def _shown(self, verdict: Verdict) -> Verdict:
        self._progress.show_verdict(verdict)
        return verdict

    async def _set_up(self, shell: Shell) -> Verdict:
        self._progress.show_action(shell.setup or "")
        try:
            await Dependencies(shell).prepare(self._checkout, self._checkout.base)
        except SetupFailed as error:
            return Verdict("FAIL", f"`setup` fails: {shell.setup}", error.output)
        except SandboxError as error:
            return Verdict("FAIL", str(error))
        return Verdict("ok", f"`setup` succeeds: {shell.setup}")

    def _uncovered(self, config: WorkspaceConfig) -> list[str]:
        patterns = ["**"] if config.check else [pattern for check in config.checks for pattern in check.paths]
        paths = [path for path in self.project.source if "/" in path and not matches(path, patterns)]
        return list({tuple(path.split("/")[:-1][:2]): path for path in paths}.values()) if patterns else []
