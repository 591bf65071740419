"""Runs a workspace's checks on a change and on its base, and weighs what they show."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from core.flow.evidence import (
    Change,
    Check,
    Checked,
    CheckRun,
    CheckVerdict,
    CounterCheck,
    Doubt,
    Evidence,
    Unchecked,
    gravest_first,
    verdict_of,
)
from core.flow.file_kinds import kind_of
from core.workspace.checks import (
    diff_doubts,
    edited_check,
    incomplete_checks,
    missing_submodules,
    suite_doubts,
)
from core.workspace.checks.counter_check import CounterChecker, Passed
from core.workspace.checks.trials import Trial, Trials
from core.workspace.checks.versions import Versions
from core.workspace.copies.checkout import Checkout, Snapshot
from core.workspace.copies.dependencies import Dependencies, matches
from core.workspace.sandbox import SandboxError
from core.workspace.sandbox.shell import Shell
from core.workspace.values import Patch

_WORST_FIRST = (
    CheckVerdict.BROKEN,
    CheckVerdict.RED_BEFORE_AND_AFTER,
    CheckVerdict.UNVERIFIED,
    CheckVerdict.OLD_FAILURES,
    CheckVerdict.PASSED,
)
_UNBROKEN = (CheckVerdict.PASSED, CheckVerdict.OLD_FAILURES)
_NO_SANDBOX = Unchecked(why="no_sandbox")
_SKIPPED = CounterCheck(outcome="skipped")


class _Pair(NamedTuple):
    command: str
    after: Trial | Unchecked
    before: Trial | Unchecked | None
    """None if the base was not needed."""


class Checks:
    def __init__(self, shell: Shell, checkout: Checkout, run: str = "") -> None:
        self._shell = shell
        self._config = shell.config
        self._checkout = checkout
        self._dependencies = Dependencies(shell)
        self._trials = Trials(shell, checkout, run)

    async def evidence(
        self,
        snapshot: Snapshot,
        changed: tuple[Change, ...],
        undelivered: tuple[Change, ...],
        secrets: Iterable[str],
    ) -> Evidence:
        """The check and its doubts. The checkout holds `snapshot`, and is left as the check leaves it."""
        files = self._versions(self._checkout.base, snapshot)
        doubts = diff_doubts.unreadable(undelivered)
        doubts += await diff_doubts.secrets_in(self._checkout.objects, files, undelivered, secrets)
        compare = any(kind_of(path) != "prose" for path in files.changed)
        try:
            pairs = await self._try(snapshot, files, compare=compare)
        except SandboxError as error:
            pairs = Unchecked(why="cannot_start", detail=str(error))
        if edited := await edited_check.edited(self._config.commands, files):
            doubts.append(Doubt(kind="check_edited", names=edited))
        if isinstance(pairs, Unchecked):
            check: Check = pairs
        else:
            results = [_judge(pair, snapshot) for pair in pairs]
            check = _worst(results)
            for (_, after, before), result in zip(pairs, results, strict=True):
                if isinstance(after, Trial) and verdict_of(result) in _UNBROKEN:
                    base = before.tests if isinstance(before, Trial) else None
                    doubts += await suite_doubts.of(base, after.tests, files)
        notes = await self._checkout.notes()
        if isinstance(check, Checked) and compare:
            doubts += await missing_submodules.doubts(self._checkout, notes, self._config.unused_submodules)
        return Evidence(
            changed=changed, undelivered=undelivered, check=check, doubts=gravest_first(doubts), notes=notes
        )

    async def counter_check(self, work: Patch) -> CounterCheck:
        """Leaves the thread's own copy alone."""
        if not self._config.counter_check:
            return _SKIPPED
        base = await self._checkout.snapshot_of(Patch(base=work.base))
        snapshot = await self._checkout.snapshot_of(work)
        files, trials = self._versions(base, snapshot), self._trials
        commands = self._commands(snapshot, files.changed)
        if isinstance(commands, Unchecked):
            return _SKIPPED
        # Without the new lock files, a test might fail only for want of a package.
        kept = {*self._dependencies.edited(base.tree, snapshot.tree)}
        kept.update(await edited_check.edited(commands, files))
        uncovered = set() if self._config.check else self._uncovered(files.changed)
        checker = CounterChecker(trials, snapshot, files, kept, uncovered)
        if not checker.applies:
            return _SKIPPED
        try:
            passed = []
            for command in commands:
                after, before = await trials.apart(snapshot, command), await trials.apart(base, command)
                verdict = verdict_of(_judge(_Pair(command, after, before), snapshot))
                if isinstance(after, Trial) and verdict in _UNBROKEN:
                    passed.append(Passed(command, after, before))
            return await checker.run(passed) if passed else _SKIPPED
        except SandboxError:
            return _SKIPPED

    async def of_change(self) -> Check:
        """The check alone, which needs the base only if it fails."""
        snapshot = await self._checkout.snapshot(drop_strays=True)
        try:
            pairs = await self._try(snapshot, self._versions(self._checkout.base, snapshot))
        finally:
            await self._checkout.restore(snapshot.work)
        return pairs if isinstance(pairs, Unchecked) else _worst([_judge(pair, snapshot) for pair in pairs])

    async def of_base(self) -> Check:
        """Uses no cache, since its point is to try the real commands."""
        commands = self._config.commands
        if self._shell.sandbox.name == "none":
            return _NO_SANDBOX if commands or self._shell.setup else Unchecked(why="no_check")
        trials = await self._trials.fresh(self._checkout.base, commands)
        if isinstance(trials, Unchecked):
            return trials
        results = [
            trial if isinstance(trial, Unchecked) else Checked(command=command, after=trial.result)
            for command, trial in zip(commands, trials, strict=True)
        ]
        return _worst(results) if results else Unchecked(why="no_check")

    async def _try(
        self, snapshot: Snapshot, files: Versions, *, compare: bool = False
    ) -> list[_Pair] | Unchecked:
        """With `compare`, the base is tried even after a pass."""
        trials, base = self._trials, self._checkout.base
        commands = self._commands(snapshot, files.changed)
        if isinstance(commands, Unchecked):
            return commands
        # Two runs at once would fight over ports, unless each has a network of its own.
        together = compare and self._shell.sandbox.name == "bubblewrap" and not self._config.network
        pairs = []
        for command in commands:
            early = asyncio.create_task(trials.apart(base, command)) if together else None
            try:
                after = await trials.in_place(snapshot, command)
                needed = compare or not (isinstance(after, Trial) and after.result.passed)
                before = await (early or trials.apart(base, command)) if needed else None
            finally:
                if early:
                    early.cancel()
                    await asyncio.gather(early, return_exceptions=True)
            pairs.append(_Pair(command, after, before))
        return pairs

    def _commands(self, snapshot: Snapshot, paths: Sequence[str]) -> list[str] | Unchecked:
        """Those that cover the changed paths, or why none can run."""
        if not paths:
            return Unchecked(why="no_changes")
        checks = self._config.checks
        commands = [check.command for check in checks if any(matches(path, check.paths) for path in paths)]
        if self._config.check and self._uncovered(paths):
            commands.append(self._config.check)
        if not commands:
            return Unchecked(why="no_check")
        if self._shell.sandbox.name == "none":
            return _NO_SANDBOX
        if not self._dependencies.allows(self._checkout, snapshot):
            edited = self._dependencies.edited(self._checkout.base.tree, snapshot.tree)
            return Unchecked(why="dependencies", detail=", ".join(edited))
        return list(dict.fromkeys(commands))

    def _uncovered(self, paths: Sequence[str]) -> set[str]:
        """Those that no entry of `checks` is for."""
        patterns = [pattern for check in self._config.checks for pattern in check.paths]
        return {path for path in paths if not matches(path, patterns)}

    def _versions(self, base: Snapshot, snapshot: Snapshot) -> Versions:
        return Versions(self._checkout.objects, base.tree, snapshot.tree)


def _judge(pair: _Pair, snapshot: Snapshot) -> Check:
    command, after, before = pair
    if not isinstance(before, Trial):
        return after if isinstance(after, Unchecked) else Checked(command=command, after=after.result)
    if isinstance(after, Unchecked):
        # The base starts, so the change broke that, and the base's own failures are no excuse.
        broken = CheckRun(passed=False, output=after.detail)
        return Checked(command=command, after=broken, before=before.result if before.result.passed else None)
    result = after.result
    if result.passed and not set(result.failures or ()) - set(before.result.failures or ()):
        return Checked(command=command, after=result)
    # An exit status of 0 does not outweigh a new failure that the runner names, as in `pytest | tail`.
    lost = incomplete_checks.lost_tests(
        before.tests.passed_names if before.tests else (),
        after.tests.names if after.tests else (),
        snapshot.work.patch,
    )
    result = result.model_copy(update={"passed": False, "partial": result.partial or lost})
    return Checked(command=command, after=result, before=before.result)


def _worst(results: Sequence[Check]) -> Check:
    """Checks are judged apart, so one that was already red cannot hide another that the change broke."""
    worst = min(results, key=lambda result: _WORST_FIRST.index(verdict_of(result)))
    alike = [
        result
        for result in results
        if isinstance(result, Checked) and verdict_of(result) == verdict_of(worst)
    ]
    if len(alike) < 2:
        return worst
    befores = [result.before for result in alike if result.before]
    joined = Checked(
        command="; ".join(result.command for result in alike),
        after=_join([result.after for result in alike]),
        before=_join(befores) if len(befores) == len(alike) else None,
    )
    return joined if verdict_of(joined) == verdict_of(worst) else worst


def _join(runs: Sequence[CheckRun]) -> CheckRun:
    named = all(run.failures is not None for run in runs)
    counted = all(run.tests is not None for run in runs)
    return CheckRun(
        passed=all(run.passed for run in runs),
        output="\n".join(run.output for run in runs),
        failures=tuple(name for run in runs for name in run.failures or ()) if named else None,
        tests=sum(run.tests or 0 for run in runs) if counted else None,
        skipped=sum(run.skipped or 0 for run in runs) if counted else None,
        failed_tests=tuple(test for run in runs for test in run.failed_tests),
        unloaded=tuple(name for run in runs for name in run.unloaded),
        partial=any(run.partial for run in runs),
    )
