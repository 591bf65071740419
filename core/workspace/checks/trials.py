"""Runs one check command on one set of files, and remembers the result."""

import shlex
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path

from core.flow.evidence import CheckRun, Unchecked
from core.locks import locked
from core.workspace.checks import flaky, incomplete_checks, junit, output
from core.workspace.checks.trial import Trial
from core.workspace.checks.versions import Edits
from core.workspace.copies.checkout import Checkout, Snapshot
from core.workspace.copies.commands import run_in
from core.workspace.copies.dependencies import Dependencies
from core.workspace.copies.disk import clear_path, name_for, remove, remove_empty_parents, write_atomically
from core.workspace.copies.ignores import ATTACHMENTS, REPORTS
from core.workspace.copies.installed import SetupResult, read_installed
from core.workspace.copies.pinning import pinned
from core.workspace.copies.pool import spare
from core.workspace.copies.setups import SetupFailed
from core.workspace.git.linked_content import missing
from core.workspace.sandbox import CommandResult
from core.workspace.sandbox.shell import CANNOT_START, Shell
from core.workspace.text import without_terminal_codes

_BASE_FAILURE_SECONDS = 300
_FORMAT = 4
MESSAGES = 20
_REPORT = f"{REPORTS}/junit.xml"


class Trials:
    def __init__(
        self, shell: Shell, checkout: Checkout, run: str = "", gate_shell: Shell | None = None
    ) -> None:
        """With a `gate_shell` the commands are gates, and run in that."""
        self._gate_shell = gate_shell
        self._run_id = run
        self._shell = shell
        self._checkout = checkout
        self._dependencies = Dependencies(shell)
        self.spare = partial(spare, checkout, self._dependencies.recipe)
        self._used = False

    async def in_place(self, snapshot: Snapshot, command: str) -> Trial | Unchecked:
        """In the thread's own copy, which holds `snapshot`. What the last command wrote stays there."""
        if ATTACHMENTS.encode() in snapshot.work.patch:
            # A change that needs an attachment would pass here, and fail once it is delivered.
            return await self.apart(snapshot, command)

        async def attempt() -> Trial | Unchecked:
            if self._used:
                await self._checkout.restore(snapshot.work)
            self._used = True
            return await self._run(self._checkout, snapshot, command, {})

        return await self._once(snapshot, command, attempt)

    async def apart(self, snapshot: Snapshot, command: str) -> Trial | Unchecked:
        """In a copy of its own, where nothing that the thread built or installed can sway it."""
        return await self._once(snapshot, command, lambda: self.edited(snapshot, command, {}))

    async def edited(
        self,
        snapshot: Snapshot,
        command: str,
        edits: Edits,
        *,
        fail_fast: bool = False,
        limit: timedelta = timedelta.max,
    ) -> Trial | Unchecked:
        """In a copy of its own, with `edits` made after `setup`. The result is not remembered."""
        async with self.spare(snapshot.work) as other:
            return await self._run(other, snapshot, command, edits, fail_fast=fail_fast, limit=limit)

    async def within(self, checkout: Checkout, snapshot: Snapshot, command: str) -> Trial | Unchecked:
        """In a checkout that holds `snapshot`, and keeps what the command writes. It is not cached."""
        return await self._run(checkout, snapshot, command, {})

    async def again(self, snapshot: Snapshot, command: str, known: Trial) -> Trial:
        """`known` together with one more run, which shows the tests that are flaky."""
        trial = await self.edited(snapshot, command, {})
        if isinstance(trial, Unchecked):
            return known
        both = flaky.merged(known, trial)
        if not snapshot.work.patch:
            await self.remember(snapshot, command, both)
        return both

    async def remember(self, snapshot: Snapshot, command: str, trial: Trial) -> None:
        if not trial.cut_off:
            write_atomically(await self._file(snapshot, command), trial.model_dump_json().encode())

    async def fresh(self, base: Snapshot, commands: tuple[str, ...]) -> list[Trial | Unchecked] | Unchecked:
        """Uses no cache, not even of `setup`."""
        async with self.spare(base.work) as other:
            try:
                await self._dependencies.install(other, base, fresh=True)
            except SetupFailed as error:
                return Unchecked(why="cannot_start", detail=error.cause, output=error.output)
            trials = []
            for command in commands:
                trials.append(await self._run(other, base, command, {}))
                await other.restore(base.work)
            return trials

    async def _once(
        self, snapshot: Snapshot, command: str, attempt: Callable[[], Awaitable[Trial | Unchecked]]
    ) -> Trial | Unchecked:
        """A failure of a change is not remembered, so that a retry never inherits one."""
        file = await self._file(snapshot, command)
        async with locked(file.with_suffix(".lock")):
            if file.exists() and self._holds(known := Trial.model_validate_json(file.read_bytes()), snapshot):
                file.touch()
                return known
            trial = await attempt()
            if isinstance(trial, Trial) and (trial.clean or not snapshot.work.patch):
                await self.remember(snapshot, command, trial)
            return trial

    async def _file(self, snapshot: Snapshot, command: str) -> Path:
        work, objects = snapshot.work, self._checkout.objects
        shell = await pinned(self._shell, self._checkout, snapshot)
        conditions = (shell.config, shell.sandbox.name, shell.fingerprint, await missing(objects, work.base))
        command += "\n" * bool(self._gate_shell)  # A check's result lacks the log that a gate's has.
        return (
            objects.home / "checks" / f"{name_for(_FORMAT, work.base, work.patch, command, conditions)}.trial"
        )

    def _holds(self, trial: Trial, snapshot: Snapshot) -> bool:
        """Another run of `setup` may install other versions. A failure may have been a fluke."""
        key, stamp = trial.setup
        cached = SetupResult.read(self._checkout.objects.home / "setups" / key) if key else None
        if stamp != (cached.id if cached else ""):
            return False
        if trial.result.passed or trial.run == self._run_id:
            return True
        recent = time.time() - trial.ended < _BASE_FAILURE_SECONDS
        return not snapshot.work.patch and (recent or bool(trial.result.failures))

    async def _run(
        self,
        checkout: Checkout,
        snapshot: Snapshot,
        command: str,
        edits: Edits,
        *,
        fail_fast: bool = False,
        limit: timedelta = timedelta.max,
    ) -> Trial | Unchecked:
        try:
            await self._dependencies.install(checkout, snapshot, pristine=True)
        except SetupFailed as error:
            return Unchecked(why="cannot_start", detail=error.cause, output=error.output)
        root, inside = checkout.root, self._shell.sandbox.inside(checkout.root)

        def prepare() -> int:
            _make_edits(root, edits)
            remove(root / REPORTS)
            (root / REPORTS).mkdir()
            return (root / REPORTS).stat().st_ctime_ns

        began = await checkout.off_loop(prepare)
        env = self._environment(inside, fail_fast=fail_fast)
        shell, started = self._gate_shell or self._shell, time.monotonic()
        if limit < shell.config.timeout:
            shell = replace(shell, config=shell.config.model_copy(update={"timeout": limit}))
        outcome = await run_in(shell, checkout, snapshot, command, env)
        seconds = time.monotonic() - started
        if checkout.shared_folders.stop_where_obstructed(outcome.log):
            await checkout.restore(snapshot.work)
            return await self._run(checkout, snapshot, command, edits, fail_fast=fail_fast, limit=limit)

        def read() -> Trial | Unchecked:
            reports = junit.reports(junit.written(root, root / _REPORT, began), inside)
            return self._read(checkout, command, outcome, reports, seconds)

        return await checkout.off_loop(read)

    def _environment(self, inside: Path, *, fail_fast: bool) -> dict[str, str]:
        report, own = str(inside / _REPORT), self._shell.config.env
        pace = "--exitfirst" if fail_fast else "--continue-on-collection-errors"
        return {
            "MASTERMIND_JUNIT": report,
            "PYTEST_ADDOPTS": f"--junitxml={shlex.quote(report)} {pace} {own.get('PYTEST_ADDOPTS', '')}",
            "CTEST_OUTPUT_ON_FAILURE": "1",
        }

    def _read(
        self,
        checkout: Checkout,
        command: str,
        outcome: CommandResult,
        reports: junit.Reports | None,
        seconds: float,
    ) -> Trial | Unchecked:
        inside, held = self._shell.sandbox.inside(checkout.root), read_installed(checkout.folder)
        shown, passed = without_terminal_codes(self._shell.output(outcome)), outcome.status == 0
        cut_off = outcome.timed_out or outcome.disk_full
        # Names must match between two copies, so the copy's location is taken out.
        log = output.plain(outcome.log or outcome.output).replace(f"{inside}/", "")
        tests = None if cut_off else output.read(log, reports)
        if outcome.status in CANNOT_START or (
            not passed and not tests and incomplete_checks.lacks_runner(log)
        ):
            # A gate goes by its name, and its command may be a long script.
            cause = "" if self._gate_shell else f"`{command}` could not start:"
            return Unchecked(why="cannot_start", detail=cause, output=shown)
        result = CheckRun(
            passed=passed, output=shown, partial=not passed and incomplete_checks.stopped_early(command, log)
        )
        if tests:
            # With nothing but files that could not be loaded, there is no suite to speak of.
            incomplete = tests.incomplete or bool(tests.unloaded and tests.ran == 0)
            result = CheckRun(
                passed=passed,
                output=shown,
                failures=tests.failed_names,
                tests=tests.ran,
                skipped=tests.skipped,
                failed_tests=tests.failed[:MESSAGES],
                unloaded=tests.unloaded,
                partial=result.partial or (incomplete and not passed),
            )
        return Trial(
            result=result,
            tests=tests,
            cut_off=cut_off,
            scripts=incomplete_checks.announced_scripts(log),
            log=log if self._gate_shell and not passed else "",
            setup=(held.key, held.stamp),
            run=self._run_id,
            ended=time.time(),
            seconds=seconds,
        )


def _make_edits(root: Path, edits: Edits) -> None:
    for path, content in sorted(edits.items(), key=lambda edit: edit[1] is not None):
        file = clear_path(root, path)
        if content:
            write_atomically(file, *content)
        else:
            remove_empty_parents(root, path)
