"""Asks whether a check that passed could have failed."""

import re
from collections.abc import Container, Iterable, Sequence
from datetime import timedelta

from core.flow.evidence import CounterCheck, Unchecked
from core.flow.file_kinds import is_code, kind_of
from core.workspace.checks.results import Results
from core.workspace.checks.trial import Passed, Trial
from core.workspace.checks.trials import Trials
from core.workspace.checks.versions import Edits, Versions, permissions
from core.workspace.copies.checkout import Snapshot
from core.workspace.git.bare_repository import Tree

GARBLED = b')]} This file was garbled, to see whether the check notices. {[( "\n'
LEAST_PATIENCE = 60
"""Seconds."""
_MOST_GARBLINGS = 6
_SELDOM_RUN = re.compile(r"\.(pyi|d\.[cm]?ts|test-d\.ts|html?|s?css|less|mdx)$|^(docs?|examples?)/")
"""Type stubs, markup, styles and samples. They are garbled only where no other code changed."""
_HOLDS_TESTS = re.compile(r"(^|/)test[_-][^/]*$|([._-](test|spec)|Tests?)\.\w+$")


class CounterChecker:
    def __init__(
        self,
        trials: Trials,
        base: Snapshot,
        snapshot: Snapshot,
        files: Versions,
        kept: Container[str],
        uncovered: Container[str],
    ) -> None:
        """`kept` make up the check, so every trial needs them as they are. No check is for `uncovered`."""
        self._uncovered = uncovered
        self._trials = trials
        self._base = base
        self._snapshot = snapshot
        self._files = files
        self._paths = [
            path
            for path in files.changed
            if path not in kept and kind_of(path) != "prose" and files.is_plain(path)
        ]

    async def applies(self) -> bool:
        return bool(self._to_undo() or await self._to_garble())

    async def run(self, checks: Sequence[Passed]) -> CounterCheck:
        paths, proof = await self._to_garble(), None
        for check in checks:
            if (proof := await self._proof(check)) is not None:
                break
        sources = [path for path in paths if _is_source(path)]
        if proof is not None and len(sources) < 2 and not any(path in self._uncovered for path in sources):
            return CounterCheck(outcome="tests_fail", failures=proof)
        present = [path for path in paths if path in self._files.after]
        deleted = [path for path in paths if path not in self._files.after]
        # A deleted file is garbled on the base, where its callers still are.
        on_base = [Passed(command, base, base) for command, _, base in checks if isinstance(base, Trial)]
        unnoticed = await self._unnoticed(self._snapshot, present, checks)
        unnoticed += await self._unnoticed(self._base, deleted, on_base)
        if unnoticed:
            return CounterCheck(outcome="unnoticed", paths=tuple(unnoticed))
        if proof is not None:
            return CounterCheck(outcome="tests_fail", failures=proof)
        return CounterCheck(outcome="noticed" if paths else "skipped", paths=paths)

    async def _unnoticed(self, snapshot: Snapshot, paths: list[str], checks: Sequence[Passed]) -> list[str]:
        """Those that can be garbled with no effect on any check. One source file cannot vouch for another."""
        apart = [path for path in paths if path in self._uncovered]
        groups = [group for group in (apart, [path for path in paths if path not in apart]) if group]
        found: list[str] = []
        for _ in range(_MOST_GARBLINGS):
            if not groups:
                break
            group = groups.pop(0)
            if (complaint := await self._complaint(snapshot, group, checks)) is None:
                found += group
            elif len(group) > 1 and all(map(_is_source, group)):
                rest, half = [path for path in group if path not in complaint], len(group) // 2
                groups += [rest[:half], rest[half:]] if rest == group else [rest] if rest else []
        return found

    async def _complaint(self, snapshot: Snapshot, paths: list[str], checks: Sequence[Passed]) -> str | None:
        """The output of a check that is worse with these files garbled. None if none is."""
        for command, usual, _ in checks:
            edits = garbled(snapshot.tree, paths)
            trial = await self._trials.edited(
                snapshot, command, edits, fail_fast=usual.clean, limit=patience(usual)
            )
            if isinstance(trial, Unchecked):
                return trial.text
            if is_worse(trial, usual):
                return trial.result.output
        return None

    async def _proof(self, check: Passed) -> tuple[str, ...] | None:
        """The tests that fail twice without the change, as far as they are named. None if there are none."""
        command, after, before = check
        if not (undone := self._to_undo()):
            # The tests are as they were, so the base has already run them without the change.
            if not (isinstance(before, Trial) and self._rest() and _failing(before, after, before)):
                return None
            before = before if before.runs > 1 else await self._trials.again(self._base, command, before)
            return _failing(before, after, before) or None
        edits = await self._files.as_before(undone)
        if (first := await self._without_change(check, edits)) is None:
            return None
        if (second := await self._without_change(check, edits)) is None:
            return None
        return tuple(name for name in first if name in second) or (None if first or second else ())

    async def _without_change(self, check: Passed, edits: Edits) -> tuple[str, ...] | None:
        command, after, before = check
        trial = await self._trials.edited(self._snapshot, command, edits, limit=patience(after))
        if isinstance(trial, Unchecked):
            return None
        if failures := _failing(trial, after, before):
            return failures
        # Only where the base is green can a failure with no name be put down to the tests.
        green = isinstance(before, Trial) and before.result.passed and after.result.passed
        steady = not after.flaky and not (isinstance(before, Trial) and before.flaky)
        vanished = trial.tests and not after.tests
        return () if green and steady and not trial.result.passed and not vanished else None

    def _rest(self) -> list[str]:
        return [path for path in self._paths if kind_of(path) != "test"]

    def _to_undo(self) -> list[str]:
        """All but the tests, if the change brings any."""
        tested = any(kind_of(path) == "test" and path in self._files.after for path in self._paths)
        return self._rest() if tested else []

    async def _to_garble(self) -> tuple[str, ...]:
        """The changed source. Failing that, the changed tests. Failing those, any other code or data."""
        if sources := tuple(filter(_is_source, self._paths)):
            return sources
        files = self._files
        present = [path for path in self._paths if path in files.after]
        if tests := tuple(path for path in present if is_code(path) and _HOLDS_TESTS.search(path)):
            return tests
        others = [
            path
            for path in self._paths
            if is_code(path) or (kind_of(path) == "data" and not path.endswith(".txt"))
            if path in files.after or kind_of(path) != "test"  # Deleted tests show in the count.
        ]
        return tuple([path for path in others if "\0" not in await files.new(path) + await files.old(path)])


def garbled(tree: Tree, paths: Iterable[str]) -> Edits:
    return {path: (GARBLED, permissions(tree[path])) for path in paths}


def patience(usual: Trial) -> timedelta:
    """Tests never end without their fix for an endless loop, nor browser tests whose page cannot load."""
    return timedelta(seconds=max(LEAST_PATIENCE, 10 * usual.seconds)) if usual.seconds else timedelta.max


def _is_source(path: str) -> bool:
    return kind_of(path) == "source" and not _SELDOM_RUN.search(path)


def _failing(trial: Trial, after: Trial, before: Trial | Unchecked | None) -> tuple[str, ...]:
    """The tests that pass with the change and fail in `trial`."""
    if not (trial.tests and after.tests):
        return ()
    flaky = {*after.flaky, *(before.flaky if isinstance(before, Trial) else ())}
    failed = trial.tests.names - set(trial.tests.passed_names) - flaky
    if not after.tests.passed_names:
        whole = (after.tests.ran or 0) >= (trial.tests.ran or 0)
        return tuple(sorted(failed - set(after.tests.failed_names))) if whole else ()
    if set(trial.tests.unloaded) - set(after.tests.unloaded):
        # A new test in a file that cannot be loaded fails too, though no runner names it.
        base = before.tests if isinstance(before, Trial) and before.tests else Results()
        if base.passed_names or base.ran == 0:
            failed |= set(after.tests.passed_names) - trial.tests.names - set(base.passed_names)
    return tuple(name for name in dict.fromkeys(after.tests.passed_names) if name in failed)


def is_worse(trial: Trial, usual: Trial) -> bool:
    one, other = trial.result, usual.result
    new = set(one.failures or ()) - set(other.failures or ())
    fluke = bool(new) and new.issubset(usual.flaky)
    return (
        (not fluke and (bool(new) or (other.passed and not one.passed)))
        or (not fluke and (one.tests or 0) < (other.tests or 0))
        or (one.failures is None) != (other.failures is None)
    )
