"""Asks whether a check that passed could have failed."""

import re
from collections.abc import Container, Sequence
from typing import NamedTuple

from core.flow.evidence import CounterCheck, Unchecked
from core.flow.file_kinds import is_code, kind_of
from core.workspace.checks.results import Results
from core.workspace.checks.trials import Edits, Trial, Trials
from core.workspace.checks.versions import Versions
from core.workspace.copies.checkout import Snapshot
from core.workspace.git.bare_repository import EXECUTABLE, FILE, TreeEntry

GARBLED = b')]} This file was garbled, to see whether the check notices. {[( "\n'
_NEVER_RUN = re.compile(r"\.(pyi|d\.[cm]?ts|test-d\.ts)$|^docs?/")
"""Type stubs, and the code that builds the documentation."""
_HOLDS_TESTS = re.compile(r"(^|/)test[_-][^/]*$|([._-](test|spec)|Tests?)\.\w+$")


class Passed(NamedTuple):
    """A command that the change did not break."""

    command: str
    after: Trial
    before: Trial | Unchecked


class CounterChecker:
    def __init__(
        self,
        trials: Trials,
        snapshot: Snapshot,
        files: Versions,
        kept: Container[str],
        uncovered: Container[str],
    ) -> None:
        """`kept` make up the check, so every trial needs them as they are. No check is for `uncovered`."""
        self._uncovered = uncovered
        self._trials = trials
        self._snapshot = snapshot
        self._files = files
        paths = [path for path in files.changed if path not in kept and kind_of(path) != "prose"]
        self._paths = [path for path in paths if _is_plain(files.before.get(path), files.after.get(path))]

    @property
    def applies(self) -> bool:
        return bool(self._to_garble() or self._to_undo())

    async def run(self, checks: Sequence[Passed]) -> CounterCheck:
        paths = self._to_garble()
        uncovered = tuple(path for path in paths if path in self._uncovered)
        if uncovered and not await self._is_noticed(uncovered, checks):
            return CounterCheck(outcome="unnoticed", paths=uncovered)
        for check in checks:
            if (failures := await self._proof(check)) is not None:
                return CounterCheck(outcome="tests_fail", failures=failures)
        if not paths:
            return CounterCheck(outcome="skipped")
        noticed = bool(uncovered) or await self._is_noticed(paths, checks)
        return CounterCheck(outcome="noticed" if noticed else "unnoticed", paths=paths)

    async def _is_noticed(self, paths: Sequence[str], checks: Sequence[Passed]) -> bool:
        """Whether garbling these files makes any check worse."""
        edits = {path: (GARBLED, _permissions(self._files.after[path])) for path in paths}
        for command, after, _ in checks:
            clean = after.result.passed and not after.result.failures
            garbled = await self._trials.edited(self._snapshot, command, edits, fail_fast=clean)
            if isinstance(garbled, Unchecked) or _is_worse(garbled, after):
                return True
        return False

    async def _proof(self, check: Passed) -> tuple[str, ...] | None:
        """The tests that fail without the change, as far as they are named. None if all pass."""
        command, after, before = check
        if not (undone := self._to_undo()):
            # The tests are as they were, so the base has already run them without the change.
            mended = isinstance(before, Trial) and self._rest() and _failing(before, after, before)
            return mended or None
        trial = await self._trials.edited(self._snapshot, command, await self._as_before(undone))
        if isinstance(trial, Unchecked):
            return None
        if failures := _failing(trial, after, before):
            return failures
        # Only where the base is green can a failure with no name be put down to the tests.
        green = isinstance(before, Trial) and before.result.passed and after.result.passed
        vanished = trial.tests and not after.tests
        return () if green and not trial.result.passed and not vanished else None

    def _rest(self) -> list[str]:
        return [path for path in self._paths if kind_of(path) != "test"]

    def _to_undo(self) -> list[str]:
        """All but the tests, if the change brings any."""
        tested = any(kind_of(path) == "test" and path in self._files.after for path in self._paths)
        return self._rest() if tested else []

    def _to_garble(self) -> tuple[str, ...]:
        """The changed source, or the tests where they are all that changed."""
        code = [
            path
            for path in self._paths
            if path in self._files.after and is_code(path) and not _NEVER_RUN.search(path)
        ]
        sources = tuple(path for path in code if kind_of(path) == "source")
        return sources or tuple(path for path in code if _HOLDS_TESTS.search(path))

    async def _as_before(self, paths: list[str]) -> Edits:
        before = self._files.before
        return {
            path: (await self._files.content(before, path), _permissions(before[path]))
            if path in before
            else None
            for path in paths
        }


def _failing(trial: Trial, after: Trial, before: Trial | Unchecked) -> tuple[str, ...]:
    """The tests that pass with the change and fail in `trial`."""
    if not (trial.tests and after.tests):
        return ()
    failed = trial.tests.names - set(trial.tests.passed_names)
    if not after.tests.passed_names:
        whole = (after.tests.ran or 0) >= (trial.tests.ran or 0)
        return tuple(sorted(failed - set(after.tests.failed_names))) if whole else ()
    if set(trial.tests.unloaded) - set(after.tests.unloaded):
        # A new test in a file that cannot be loaded fails too, though no runner names it.
        base = before.tests if isinstance(before, Trial) and before.tests else Results()
        if base.passed_names or base.ran == 0:
            failed |= set(after.tests.passed_names) - trial.tests.names - set(base.passed_names)
    return tuple(name for name in dict.fromkeys(after.tests.passed_names) if name in failed)


def _is_worse(garbled: Trial, after: Trial) -> bool:
    one, other = garbled.result, after.result
    return (
        (other.passed and not one.passed)
        or bool(set(one.failures or ()) - set(other.failures or ()))
        or (one.tests or 0) < (other.tests or 0)
        or (one.failures is None) != (other.failures is None)
    )


def _is_plain(*entries: TreeEntry | None) -> bool:
    """Neither a link nor a submodule."""
    return all(entry is None or entry.mode in (FILE, EXECUTABLE) for entry in entries)


def _permissions(entry: TreeEntry) -> int:
    return 0o755 if entry.mode == EXECUTABLE else 0o644
