"""Runs a workspace's checks on a change and on its base, and weighs what they show."""

import asyncio
from collections.abc import Iterable, Sequence

from core.flow.evidence import (
    Check,
    Checked,
    CheckVerdict,
    CounterCheck,
    Doubt,
    Evidence,
    FileChange,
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
    steps,
    suite_doubts,
)
from core.workspace.checks.comparison import Comparison, worst_of
from core.workspace.checks.counter_check import CounterChecker
from core.workspace.checks.early_end import EarlyEnd
from core.workspace.checks.trial import Passed, Trial
from core.workspace.checks.trials import Trials
from core.workspace.checks.versions import Versions
from core.workspace.copies.checkout import Checkout, Snapshot
from core.workspace.copies.dependencies import Dependencies
from core.workspace.copies.pinning import pinned
from core.workspace.globs import matches
from core.workspace.sandbox import SandboxError
from core.workspace.sandbox.shell import Shell
from core.workspace.values import Patch

_NO_SANDBOX = Unchecked(why="no_sandbox")
_SKIPPED = CounterCheck(outcome="skipped")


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
        changed: tuple[FileChange, ...],
        undelivered: tuple[FileChange, ...],
        secrets: Iterable[str],
    ) -> Evidence:
        """The check and its doubts. The checkout holds `snapshot`, and is left as the check leaves it."""
        files = self._versions(self._checkout.base, snapshot)
        doubts = diff_doubts.unreadable(undelivered)
        doubts += await diff_doubts.secrets_in(self._checkout.objects, files, undelivered, secrets)
        edited = edited_check.declared(self._config.commands, files)
        observer = edited_check.Observer(self._trials, self._checkout.base, snapshot, files)
        early_end = EarlyEnd(self._trials, self._checkout.base, snapshot, files)
        try:
            compared = await self._try(snapshot, files, always_base=True)
            for passed in [] if isinstance(compared, Unchecked) else _passed(compared):
                _, after, before = passed
                doubts += suite_doubts.of(before.tests if isinstance(before, Trial) else None, after.tests)
                doubts += await early_end.doubts(passed)
                edited += await observer.edited(passed)
        except SandboxError as error:
            compared = Unchecked(why="cannot_start", detail=str(error))
        if edited:
            doubts.append(Doubt(kind="check_edited", names=tuple(dict.fromkeys(edited))))
        if not isinstance(compared, Unchecked):
            doubts += [doubt for each in compared for doubt in each.flaky_doubts()]
        check, notes = self._unless_obstructed(_check(compared)), await self._checkout.notes()
        if isinstance(check, Checked) and any(kind_of(path) != "prose" for path in files.changed):
            doubts += await missing_submodules.doubts(self._checkout, notes, self._config.unused_submodules)
        if isinstance(check, Checked) or check.why == "cannot_start":  # The wrong version may be the cause.
            doubts += await self._unmet_pins(snapshot, files.changed)
        return Evidence(
            changed=changed, undelivered=undelivered, check=check, doubts=gravest_first(doubts), notes=notes
        )

    async def counter_check(self, work: Patch, since: Patch | None = None) -> CounterCheck:
        """Of what `work` adds to `since`, or else to its base. Leaves the thread's own copy alone."""
        if not self._config.counter_check:
            return _SKIPPED
        base = await self._checkout.snapshot_of(since or Patch(base=work.base))
        snapshot = await self._checkout.snapshot_of(work)
        files, trials = self._versions(base, snapshot), self._trials
        commands = self._commands(snapshot, files.changed)
        if isinstance(commands, Unchecked):
            return _SKIPPED
        # Without the new lock files, a test might fail only for want of a package.
        kept = {*self._dependencies.edited(base.tree, snapshot.tree)}
        kept.update(edited_check.declared(commands, files))
        uncovered = set() if self._config.check else self._uncovered(files.changed)
        checker = CounterChecker(trials, base, snapshot, files, kept, uncovered)
        if not await checker.applies():
            return _SKIPPED
        try:
            compared = [
                Comparison(
                    command,
                    await trials.apart(snapshot, command),
                    await trials.apart(base, command),
                    work.patch,
                )
                for command in commands
            ]
            passed = _passed([await self._confirmed(each, base, snapshot) for each in compared])
            return await checker.run(passed) if passed else _SKIPPED
        except SandboxError:
            return _SKIPPED

    async def of_change(self) -> Check:
        """The check alone, which needs the base only if it fails."""
        snapshot = await self._checkout.snapshot(drop_strays=True)
        try:
            return _check(await self._try(snapshot, self._versions(self._checkout.base, snapshot)))
        finally:
            await self._checkout.restore(snapshot.work)

    async def of_base(self) -> Check:
        """Uses no cache, since its point is to try the real commands."""
        commands = self._config.commands
        if not self._shell.sandbox.can_run:
            return _NO_SANDBOX if commands or self._shell.setup else Unchecked(why="no_check")
        trials = await self._trials.fresh(self._checkout.base, commands)
        if isinstance(trials, Unchecked):
            return trials
        results = [
            trial if isinstance(trial, Unchecked) else Checked(command=command, after=trial.result)
            for command, trial in zip(commands, trials, strict=True)
        ]
        return worst_of(results) if results else Unchecked(why="no_check")

    async def _try(
        self, snapshot: Snapshot, files: Versions, *, always_base: bool = False
    ) -> list[Comparison] | Unchecked:
        """With `always_base`, the base is tried even after a pass."""
        trials, base = self._trials, self._checkout.base
        commands = self._commands(snapshot, files.changed)
        if isinstance(commands, Unchecked):
            return commands
        # Two runs at once would fight over ports, unless each has a network of its own.
        together = always_base and self._shell.sandbox.has_own_loopback and not self._config.network
        compared = []
        for command in commands:
            early = asyncio.create_task(trials.apart(base, command)) if together else None
            try:
                after = await trials.in_place(snapshot, command)
                needed = always_base or not (isinstance(after, Trial) and after.clean)
                before = await (early or trials.apart(base, command)) if needed else None
            finally:
                if early:
                    early.cancel()
                    await asyncio.gather(early, return_exceptions=True)
            comparison = Comparison(command, after, before, snapshot.work.patch)
            confirmed = await self._confirmed(comparison, base, snapshot)
            compared.append(await self._with_steps_left(confirmed, snapshot, files))
        return compared

    async def _confirmed(self, first: Comparison, base: Snapshot, snapshot: Snapshot) -> Comparison:
        """Runs both sides again before a failure is blamed on the change, or excused by the base."""
        command, after, before, _ = first
        now = first
        if not isinstance(after, Trial) or after.clean:
            return first
        if isinstance(before, Trial) and before.runs == 1:
            now = now._replace(before=await self._trials.again(base, command, before))
        # Where tests prove flaky, a second run may only have swapped one fluke for another.
        while now.unsettled and after.runs < (3 if after.flaky else 2):
            if (both := await self._trials.again(snapshot, command, after)) is after:
                break
            now = now._replace(after=(after := both))
        if now.unbroken:
            await self._trials.remember(snapshot, command, after)
        return now

    async def _with_steps_left(self, compared: Comparison, snapshot: Snapshot, files: Versions) -> Comparison:
        """Old failures are no excuse where they end a script or a make target before its last step."""
        command, after, _, _ = compared
        if not (isinstance(after, Trial) and compared.unbroken) or after.result.passed:
            return compared
        lines = await steps.of_scripts(files, command) + await steps.of_make(self._trials, snapshot, command)
        if not incomplete_checks.follows_the_tests(steps.without_launchers(lines)):
            return compared
        result = after.result.model_copy(update={"partial": True})
        return compared._replace(after=after.model_copy(update={"result": result}))

    def _unless_obstructed(self, check: Check) -> Check:
        """No retry can mend a check that needs what the sandbox cannot do."""
        red = verdict_of(check) is CheckVerdict.RED_BEFORE_AND_AFTER
        if red and isinstance(check, Checked) and check.before:
            obstacle = self._shell.obstacle_in(check.before.output)
            if obstacle and obstacle in check.after.output:
                return Unchecked(why="cannot_start", detail=obstacle)
        return check

    async def _unmet_pins(self, snapshot: Snapshot, paths: Sequence[str]) -> list[Doubt]:
        """A subfolder's pin is no doubt about a change elsewhere."""
        names = [
            str(each)
            for each in (await pinned(self._shell, self._checkout, snapshot)).runtimes
            if not each.met and (each.everywhere or any(path.startswith(each.pin.folder) for path in paths))
        ]
        return [Doubt(kind="toolchain", names=tuple(names))] if names else []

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
        if not self._shell.sandbox.can_run:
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


def _check(compared: Sequence[Comparison] | Unchecked) -> Check:
    return compared if isinstance(compared, Unchecked) else worst_of([each.check for each in compared])


def _passed(compared: Sequence[Comparison]) -> list[Passed]:
    return [
        Passed(each.command, each.after, each.before)
        for each in compared
        if isinstance(each.after, Trial) and each.unbroken
    ]
