"""Runs a workspace's commands and hooks with nothing changed, for `doctor` and `init`."""

import secrets
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

from bot.commands.ci.project import Project
from bot.commands.doctor.verdicts import Verdict, judge_check, judge_gate
from core.flow.evidence import Checked, CheckVerdict, Unchecked
from core.secrets import SECRET_NAME, is_distinctive
from core.workspace.checks.counter_check import garbled, patience
from core.workspace.checks.trial import Trial
from core.workspace.checks.trials import Trials
from core.workspace.config import WorkspaceConfig
from core.workspace.copies.checkout import Checkout
from core.workspace.copies.pinning import pinned
from core.workspace.gates import findings
from core.workspace.gates.runner import Gates, with_files
from core.workspace.globs import matches
from core.workspace.runtimes.runtime import Runtime
from core.workspace.sandbox import SandboxError
from core.workspace.sandbox.shell import Shell
from core.workspace.sources.overview import importance

_SAMPLE = 5
_OTHER_COMMANDS = {"check", "checks", "lint", "format"}
_LIMITS = {"timeout", "memory_mb"}


@dataclass
class Rehearsal:
    project: Project
    checkout: Checkout
    clone: Path | None
    show_action: Callable[[str], None] = lambda _: None
    _known: dict[str, Trial | Unchecked] = field(default_factory=dict)
    _tried_with: dict[str, WorkspaceConfig] = field(default_factory=dict)
    _patience: dict[str, timedelta] = field(default_factory=dict)

    async def check(self, shell: Shell, command: str) -> Verdict:
        return await self._run(shell, command, command, is_gate=False)

    async def notices(self, shell: Shell, command: str, paths: list[str]) -> bool:
        """Whether a command that passes stops doing so with these files garbled."""
        trial = await self._garbled(shell, command, paths, is_gate=False)
        return not (isinstance(trial, Trial) and trial.clean)

    async def gates(self, shell: Shell) -> AsyncIterator[tuple[str, Verdict]]:
        """Each `lint` and `format` by its command. One that takes files gets a few."""
        for entry in (*shell.config.lint, *shell.config.format):
            paths = sorted(
                (path for path in self.project.paths if matches(path, entry.paths)), key=importance
            )
            command = with_files(entry, paths[:_SAMPLE])
            verdict = await self._run(shell, entry.command, command, is_gate=True)
            if verdict.grade == "warn" and not verdict.tests and await self._shows_new(shell, command, paths):
                verdict = replace(verdict, text=f"{verdict.text}. Only new findings count.", shows_new=True)
            yield entry.command, verdict

    async def remarks(self, shell: Shell) -> list[Verdict]:
        """On what else would spoil the cards."""
        pins = [
            Verdict("warn", f"A pinned version cannot be had: {each}") for each in await self.unmet(shell)
        ]
        hooks = await self._hooks(shell)
        return [*pins, *hooks, *self._idle_entries(shell.config), *self._common_words(shell.config)]

    async def unmet(self, shell: Shell) -> list[Runtime]:
        runtimes = (await pinned(shell, self.checkout, self.checkout.base)).runtimes
        return [runtime for runtime in runtimes if not runtime.met]

    async def _run(self, shell: Shell, name: str, command: str, *, is_gate: bool) -> Verdict:
        """Settings that differ only in other commands share the result, and so does the first run."""
        base, judge = self.checkout.base, judge_gate if is_gate else judge_check
        key = _key(shell, command, is_gate)
        trials = Trials(shell, self.checkout, secrets.token_hex(4), shell if is_gate else None)
        if not self._holds(key, shell.config):
            self.show_action(name)
            self._tried_with[key] = shell.config
            try:
                self._known[key] = await trials.edited(base, command, {})
            except SandboxError as error:
                self._known[key] = Unchecked(why="cannot_start", detail=str(error))
        if isinstance(trial := self._known[key], Unchecked):
            return judge(
                trial.model_copy(update={"detail": trial.detail or f"The gate cannot start: {name}"})
            )
        self._patience[command] = patience(trial)
        if trial.clean:
            await trials.remember(base, command, trial)
        return judge(Checked(command=name, after=trial.result)).took(trial.seconds)

    async def _shows_new(self, shell: Shell, command: str, paths: list[str]) -> bool:
        """Whether a run would excuse this gate's old findings, and still blame a garbled file.

        One that fails for want of a tool never gets to read the source.
        """
        before = self._known[_key(shell, command, True)]
        assert isinstance(before, Trial)
        if findings.judged(command, before, before, ())[0] is not CheckVerdict.OLD_FAILURES:
            return False
        named = {Path(path).suffix for path in self.project.paths if Path(path).name in before.log}
        source = set(self.project.source)
        sample = [path for path in paths if path in source and Path(path).suffix in named]
        sample = [path for path in sample if Path(path).name not in before.log][:_SAMPLE]
        after = await self._garbled(shell, command, sample, is_gate=True) if sample else None
        return isinstance(after, Trial) and any(Path(path).name in after.log for path in sample)

    async def _garbled(
        self, shell: Shell, command: str, paths: list[str], *, is_gate: bool
    ) -> Trial | Unchecked:
        base, key = self.checkout.base, _key(shell, command, paths, is_gate)
        if key not in self._known:
            trials = Trials(shell, self.checkout, secrets.token_hex(4), shell if is_gate else None)
            edits, limit = garbled(base.tree, paths), self._patience.get(command, timedelta.max)
            self._known[key] = await trials.edited(base, command, edits, fail_fast=True, limit=limit)
        return self._known[key]

    def _holds(self, key: str, config: WorkspaceConfig) -> bool:
        """A result holds under the limits that it had, and a pass under higher ones too."""
        if key not in self._known:
            return False
        old, new = ((each.timeout, each.memory_mb) for each in (self._tried_with[key], config))
        passed = isinstance(trial := self._known[key], Trial) and trial.clean
        return old == new or (passed and old[0] <= new[0] and old[1] <= new[1])

    async def _hooks(self, shell: Shell) -> list[Verdict]:
        """On one source file of each kind, since a hook runs only for the files that it is meant for."""
        self.show_action("Looking for commit hooks")
        sample = {(path.partition("/")[0], Path(path).suffix): path for path in self.project.source}
        return [
            Verdict("warn", f"The hook cannot run, so no change will be green: {hook.name}", hook.output)
            if hook.outcome is CheckVerdict.UNVERIFIED
            else Verdict("ok", f"The hook runs: {hook.name}")
            for hook in await Gates(shell, self.checkout, clone=self.clone).try_hooks(list(sample.values()))
        ]

    def _common_words(self, config: WorkspaceConfig) -> list[Verdict]:
        """CI's `SECRET_KEY: secret_key` would hide `settings.secret_key` in every post and diff."""
        hidden = {
            name: text
            for name, text in config.env.items()
            if SECRET_NAME.search(name) and is_distinctive(text)
        }
        return [
            Verdict("warn", f"The source has the value of {name}, and posts would hide it. Give it another.")
            for name, text in hidden.items()
            if any(text in self.project.text(path) for path in self.project.source)
        ]

    def _idle_entries(self, config: WorkspaceConfig) -> list[Verdict]:
        return [
            Verdict("FAIL", f"No file matches the paths {', '.join(entry.paths)} of: {entry.command}")
            for entry in (*config.checks, *config.lint, *config.format)
            if not any(matches(path, entry.paths) for path in self.project.paths)
        ]


def _key(shell: Shell, *what: object) -> str:
    return repr((what, shell.downloads, shell.config.model_dump(exclude=_OTHER_COMMANDS | _LIMITS)))
