"""What git and the workspace's check showed, and what that means for a change."""

import re
from enum import StrEnum
from typing import Literal

from core.flow.value import Value

_TEST_PATH = re.compile(
    r"(^|/)(tests?|specs?|__tests__)/|(^|/)(test_[^/]*|conftest\.py)$|[._](test|spec)\.\w+$|Tests?\.\w+$"
)


class Change(Value):
    path: str
    status: Literal["added", "modified", "deleted"]
    added: int = 0
    removed: int = 0


class CheckRun(Value):
    """One execution of the check on one tree."""

    passed: bool
    output: str = ""
    failures: tuple[str, ...] | None = None
    """The failed tests' names, where the check wrote JUnit XML."""
    tests: int | None = None
    """How many tests ran, by the same XML."""
    partial: bool = False
    """It stopped early or left tests out, so `failures` may not be all of them."""


class Checked(Value):
    kind: Literal["checked"] = "checked"
    command: str
    after: CheckRun
    before: CheckRun | None = None
    """The same check on the base commit, run only when `after` failed."""


class Unchecked(Value):
    kind: Literal["unchecked"] = "unchecked"
    why: Literal["no_changes", "no_check", "cannot_start", "no_sandbox", "dependencies"]
    detail: str = ""


Check = Checked | Unchecked


class CheckVerdict(StrEnum):
    PASSED = "passed"
    BROKEN = "broken"
    OLD_FAILURES = "old_failures"
    RED_BEFORE_AND_AFTER = "red_before_and_after"
    UNVERIFIED = "unverified"


class Evidence(Value):
    """What the harness found after an execution phase."""

    changed: tuple[Change, ...] = ()
    """Since this run began."""
    undelivered: tuple[Change, ...] = ()
    """Everything that a delivery would carry, earlier runs' work included."""
    check: Check = Unchecked(why="no_changes")

    @property
    def touched_tests(self) -> tuple[str, ...]:
        return tuple(change.path for change in self.undelivered if _TEST_PATH.search(change.path))


def new_failures(check: Checked) -> tuple[str, ...]:
    known = set(check.before.failures or ()) if check.before else set()
    return tuple(name for name in check.after.failures or () if name not in known)


def verdict_of(check: Check) -> CheckVerdict:
    """Only failures that the change brought count against it."""
    if isinstance(check, Unchecked):
        return CheckVerdict.UNVERIFIED
    if check.after.passed:
        return CheckVerdict.PASSED
    if check.before is None or check.before.passed:
        return CheckVerdict.BROKEN
    if check.before.failures and check.after.failures is None:
        return CheckVerdict.BROKEN  # the suite ran on the base, and now it crashes or hangs
    if check.after.failures and check.before.failures is not None:
        if new_failures(check):
            return CheckVerdict.BROKEN
        if not check.after.partial:
            return CheckVerdict.OLD_FAILURES
    return CheckVerdict.RED_BEFORE_AND_AFTER
