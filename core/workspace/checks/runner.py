"""Runs a workspace's checks on a change and, where they fail, on its base."""

import shlex
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path

from core.flow.evidence import (
    Change,
    Check,
    Checked,
    CheckRun,
    CheckVerdict,
    CounterCheck,
    Evidence,
    Unchecked,
    verdict_of,
)
from core.flow.value import Value
from core.locks import locked
from core.workspace.checks import incomplete_checks, junit
from core.workspace.copies.checkout import Checkout, Snapshot
from core.workspace.copies.dependencies import Dependencies, SetupFailed, matches
from core.workspace.copies.disk import name_for, remove, scratch_folder, write_atomically
from core.workspace.copies.ignores import REPORTS
from core.workspace.git.bare_repository import differing
from core.workspace.sandbox.shell import CANNOT_START, Shell
from core.workspace.values import Patch

_WORST_FIRST = (
    CheckVerdict.BROKEN,
    CheckVerdict.RED_BEFORE_AND_AFTER,
    CheckVerdict.UNVERIFIED,
    CheckVerdict.OLD_FAILURES,
    CheckVerdict.PASSED,
)
_NO_SANDBOX = Unchecked(why="no_sandbox")
_BASE_FAILURE_SECONDS = 300


class _Trial(Value):
    """A check's result, with what is needed to compare it and to know when it may be reused."""

    result: CheckRun
    passed_tests: tuple[str, ...] = ()
    timed_out: bool = False
    run: str
    ended: float


class Checks:
    def __init__(self, shell: Shell, checkout: Checkout, run: str = "") -> None:
        self._run_id = run
        self._shell = shell
        self._config = shell.config
        self._checkout = checkout
        self._dependencies = Dependencies(shell)

    async def evidence(
        self,
        changed: tuple[Change, ...],
        undelivered: tuple[Change, ...],
        *,
        secrets: Iterable[str] = (),
        install: bool = False,
    ) -> Evidence:
        """The check and its doubts. With `install`, `setup` runs again for a changed lock file."""
        return Evidence(changed=changed, undelivered=undelivered, check=await self.of_change())

    async def counter_check(self, work: Patch, *, install: bool = False) -> CounterCheck:
        return CounterCheck(outcome="skipped")

    async def of_change(self) -> Check:
        snapshot, base = await self._checkout.snapshot(drop_strays=True), self._checkout.base
        paths = differing(base.tree, snapshot.tree)
        if not paths:
            return Unchecked(why="no_changes")
        commands = self._commands(paths)
        if not commands:
            return Unchecked(why="no_check")
        if self._shell.sandbox.name == "none":
            return _NO_SANDBOX
        if not self._config.setup_on_change and (
            locks := self._dependencies.edited(base.tree, snapshot.tree)
        ):
            return Unchecked(why="dependencies", detail=", ".join(locks))
        return _worst([await self._judge(command, snapshot) for command in commands])

    async def of_base(self) -> Check:
        """Uses no cache, since its point is to try the real commands."""
        commands = self._config.commands
        if self._shell.sandbox.name == "none":
            return _NO_SANDBOX if commands or self._config.setup else Unchecked(why="no_check")
        results: list[Check] = []
        async with scratch_folder(self._checkout.objects.home) as folder:
            clean = await self._clean_base(folder)
            try:
                await self._dependencies.install(clean, clean.base, fresh=True)
            except SetupFailed as error:
                return Unchecked(why="cannot_start", detail=str(error))
            for command in commands:
                trial = await self._run(clean, clean.base, command)
                results.append(
                    trial if isinstance(trial, Unchecked) else Checked(command=command, after=trial.result)
                )
        return _worst(results) if results else Unchecked(why="no_check")

    def _commands(self, paths: Sequence[str]) -> list[str]:
        checks = self._config.checks
        commands = [check.command for check in checks if any(matches(path, check.paths) for path in paths)]
        patterns = [pattern for check in checks for pattern in check.paths]
        if self._config.check and not all(matches(path, patterns) for path in paths):
            commands.append(self._config.check)
        return list(dict.fromkeys(commands))

    async def _judge(self, command: str, snapshot: Snapshot) -> Check:
        checkout = self._checkout

        async def on_base() -> _Trial | Unchecked:
            # In a copy of its own, where nothing that the change built or installed can sway it.
            async with scratch_folder(checkout.objects.home) as folder:
                clean = await self._clean_base(folder)
                return await self._run(clean, clean.base, command)

        after = await self._once(
            checkout.folder, snapshot, command, lambda: self._run(checkout, snapshot, command)
        )
        if isinstance(after, _Trial) and after.result.passed:
            return Checked(command=command, after=after.result)
        before = await self._once(checkout.objects.home, checkout.base, command, on_base)
        if isinstance(before, Unchecked):
            return after if isinstance(after, Unchecked) else Checked(command=command, after=after.result)
        if isinstance(after, Unchecked):
            # The base starts, so the change broke that, and the base's own failures are no excuse.
            broken = CheckRun(passed=False, output=after.detail)
            return Checked(
                command=command, after=broken, before=before.result if before.result.passed else None
            )
        result = after.result
        if incomplete_checks.lost_tests(
            before.passed_tests, (*after.passed_tests, *(result.failures or ())), snapshot.work.patch
        ):
            result = result.model_copy(update={"partial": True})
        return Checked(command=command, after=result, before=before.result)

    async def _once(
        self,
        folder: Path,
        snapshot: Snapshot,
        command: str,
        attempt: Callable[[], Awaitable[_Trial | Unchecked]],
    ) -> _Trial | Unchecked:
        key = name_for(
            snapshot.work.base, snapshot.work.patch, command, self._config, self._shell.sandbox.name
        )
        file = folder / "checks" / f"{key}.trial"
        async with locked(file.with_suffix(".lock")):
            if file.exists() and self._holds(
                known := _Trial.model_validate_json(file.read_bytes()), snapshot
            ):
                file.touch()
                return known
            trial = await attempt()
            if isinstance(trial, _Trial) and not trial.timed_out:
                write_atomically(file, trial.model_dump_json().encode())
            return trial

    def _holds(self, trial: _Trial, snapshot: Snapshot) -> bool:
        """A failure may have been a fluke, so a later run tries again."""
        if trial.result.passed or trial.run == self._run_id:
            return True
        recent = time.time() - trial.ended < _BASE_FAILURE_SECONDS
        return not snapshot.work.patch and (recent or bool(trial.result.failures))

    async def _clean_base(self, folder: Path) -> Checkout:
        clean = Checkout(self._checkout.objects, folder)
        await clean.restore(self._checkout.base.work)
        return clean

    async def _run(self, checkout: Checkout, snapshot: Snapshot, command: str) -> _Trial | Unchecked:
        try:
            await self._dependencies.install(checkout, snapshot, pristine=True)
        except SetupFailed as error:
            return Unchecked(why="cannot_start", detail=str(error))
        root, inside = checkout.root, self._shell.sandbox.inside(checkout.root)
        report = str(inside / REPORTS / "junit.xml")
        options = f"--junitxml={shlex.quote(report)} --continue-on-collection-errors"
        env = {
            "MASTERMIND_JUNIT": report,
            "PYTEST_ADDOPTS": f"{options} {self._config.env.get('PYTEST_ADDOPTS', '')}",
        }

        def prepare() -> junit.Stamps:
            remove(root / REPORTS)
            (root / REPORTS).mkdir()
            return junit.xml_files(root)

        earlier = await checkout.off_loop(prepare)
        try:
            outcome = await self._shell.run(root, command, env)
            found = await checkout.off_loop(lambda: junit.read(root, earlier, inside))
        finally:
            await checkout.restore(snapshot.work)
        output = self._shell.output(outcome)
        if outcome.status in CANNOT_START:
            return Unchecked(why="cannot_start", detail=f"`{command}` could not start:\n{output}".strip())
        passed = outcome.status == 0
        if outcome.timed_out:
            found = None
        result = CheckRun(
            passed=passed,
            output=output,
            failures=found.failed if found else None,
            tests=found.tests if found else None,
            partial=not passed and incomplete_checks.stopped_early(command, output),
        )
        return _Trial(
            result=result,
            passed_tests=found.passed if found else (),
            timed_out=outcome.timed_out,
            run=self._run_id,
            ended=time.time(),
        )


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
    return CheckRun(
        passed=all(run.passed for run in runs),
        output="\n".join(run.output for run in runs),
        failures=tuple(name for run in runs for name in run.failures or ()) if named else None,
        tests=sum(run.tests or 0 for run in runs) if named else None,
        partial=any(run.partial for run in runs),
    )
