"""What git and the workspace's check showed, and what that means for a change."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Literal, Self, get_args

from core.flow.file_kinds import kind_of
from core.flow.value import Value


class FileChange(Value):
    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    added: int = 0
    removed: int = 0
    old_path: str = ""
    """Where a renamed file was."""
    mode_changed: bool = False
    """A file that was there before gained or lost its executable bit."""
    link: bool = False
    """It is now a symbolic link, and is new or points elsewhere."""
    binary: bool = False
    """Git shows no lines for it."""
    became_binary: bool = False
    """It is binary now, and was text."""


class FailedTest(Value):
    name: str
    message: str = ""


class CheckRun(Value):
    """One execution of the check on one tree. Tests are known from JUnit XML or the runner's output."""

    passed: bool
    output: str = ""
    failures: tuple[str, ...] | None = None
    """The failed tests' names, where all of them are known."""
    tests: int | None = None
    """How many tests ran, not counting skipped ones."""
    partial: bool = False
    """It stopped early or left tests out, so `failures` may not be all of them."""
    skipped: int | None = None
    failed_tests: tuple[FailedTest, ...] = ()
    """Failed tests with their messages. Of many, only the first have one."""
    unloaded: tuple[str, ...] = ()
    """Those of `failures` that are files or packages whose tests could not even be loaded."""


class Checked(Value):
    kind: Literal["checked"] = "checked"
    command: str
    after: CheckRun
    before: CheckRun | None = None
    """The same check on the base commit, where `after` failed."""


class Unchecked(Value):
    kind: Literal["unchecked"] = "unchecked"
    why: Literal["no_changes", "no_check", "cannot_start", "no_sandbox", "dependencies"]
    detail: str = ""
    """The cause in a sentence, or the files that it lies in."""
    output: str = ""
    """What the command at fault printed."""

    @property
    def text(self) -> str:
        return f"{self.detail}\n{self.output}".strip()


Check = Checked | Unchecked


class CheckVerdict(StrEnum):
    PASSED = "passed"
    BROKEN = "broken"
    OLD_FAILURES = "old_failures"
    RED_BEFORE_AND_AFTER = "red_before_and_after"
    UNVERIFIED = "unverified"


DoubtKind = Literal[
    "secret",
    "key",
    "not_exercised",
    "no_tests",
    "ended_early",
    "fewer_tests",
    "more_skipped",
    "check_edited",
    "toolchain",
    "gate",
    "flaky",
    "never_ran",
    "binary",
    "mode",
    "link",
]


class Doubt(Value):
    """A reason not to trust a check that did not fail, or the diff that people are shown."""

    kind: DoubtKind
    names: tuple[str, ...] = ()
    """The files that it is about, or the tests, gates or pins."""
    before: int = 0
    after: int = 0
    """Tests that ran, or were skipped, on the base and with the change."""


class CounterCheck(Value):
    """Whether the check could have failed."""

    outcome: Literal["tests_fail", "noticed", "unnoticed", "skipped"]
    """`tests_fail` without the rest of the change. Else the check `noticed` garbled files, or did not."""
    failures: tuple[str, ...] = ()
    """The tests that fail without the change, where the runner names them."""
    paths: tuple[str, ...] = ()
    """The files that were garbled."""


class Note(Value):
    """A way in which a copy differs from a developer's clone, which people should be told."""

    kind: Literal["lfs_missing", "submodule_missing", "setup_edits"]
    names: tuple[str, ...] = ()
    """The submodules that could not be fetched, or the tracked files that `setup` edits."""


GateKind = Literal["lint", "format", "hook"]


class Gate(Value):
    """What one linter, formatter or commit hook made of a change."""

    kind: GateKind
    name: str
    outcome: CheckVerdict = CheckVerdict.PASSED
    output: str = ""
    """Empty after a pass."""
    files: tuple[str, ...] = ()
    """Those that a formatter changed."""
    undone: tuple[str, ...] = ()
    """Those in which a formatter rewrote more than the change, and which were put back."""


class Evidence(Value):
    """What the harness found after an execution phase."""

    changed: tuple[FileChange, ...] = ()
    """Since this run began."""
    undelivered: tuple[FileChange, ...] = ()
    """Everything that a delivery would carry, earlier runs' work included."""
    check: Check = Unchecked(why="no_changes")
    doubts: tuple[Doubt, ...] = ()
    """The gravest first."""
    counter_check: CounterCheck | None = None
    """None until it has run."""
    notes: tuple[Note, ...] = ()
    gates: tuple[Gate, ...] = ()

    @property
    def touched_tests(self) -> tuple[str, ...]:
        return tuple(change.path for change in self.undelivered if kind_of(change.path) == "test")

    @property
    def unbroken(self) -> bool:
        """The check ran to its end, and the change brought no failure."""
        return verdict_of(self.check) in (CheckVerdict.PASSED, CheckVerdict.OLD_FAILURES)

    @property
    def green(self) -> bool:
        """Whether a card may show ✅."""
        return self.unbroken and not self.doubts

    @property
    def holds_secret(self) -> bool:
        return any(doubt.kind == "secret" for doubt in self.doubts)

    @property
    def needs_counter_check(self) -> bool:
        return self.unbroken and self.counter_check is None

    def with_gates(self, gates: Sequence[Gate], edited: Sequence[str] = ()) -> Self:
        """A gate that the change breaks counts as its broken check. `edited` are files that define gates."""
        doubts = [doubt for doubt in self.doubts if doubt.kind != "check_edited"]
        edited = [*(name for doubt in self.doubts if doubt not in doubts for name in doubt.names), *edited]
        open_ended = (CheckVerdict.RED_BEFORE_AND_AFTER, CheckVerdict.UNVERIFIED)
        found: dict[DoubtKind, Sequence[str]] = {
            "check_edited": edited,
            "gate": [gate.name for gate in gates if gate.outcome in open_ended],
        }
        doubts += [
            Doubt(kind=kind, names=tuple(dict.fromkeys(names))) for kind, names in found.items() if names
        ]
        check, broken = self.check, [gate for gate in gates if gate.outcome is CheckVerdict.BROKEN]
        if broken and verdict_of(check) is not CheckVerdict.BROKEN:
            check = Checked(command=broken[0].name, after=CheckRun(passed=False, output=broken[0].output))
        update = {"check": check, "doubts": gravest_first(doubts), "gates": (*self.gates, *gates)}
        return self.model_copy(update=update)

    @property
    def other_gates(self) -> tuple[Gate, ...]:
        """All but the one that stands as the broken check."""
        command = self.check.command if isinstance(self.check, Checked) else None
        return tuple(
            gate for gate in self.gates if (gate.name, gate.outcome) != (command, CheckVerdict.BROKEN)
        )

    def with_counter_check(self, result: CounterCheck) -> Self:
        doubts = [doubt for doubt in self.doubts if doubt.kind != "not_exercised"]
        if result.outcome == "unnoticed":
            doubts.append(Doubt(kind="not_exercised", names=result.paths))
        return self.model_copy(update={"counter_check": result, "doubts": gravest_first(doubts)})


def gravest_first(doubts: Iterable[Doubt]) -> tuple[Doubt, ...]:
    return tuple(sorted(dict.fromkeys(doubts), key=lambda doubt: get_args(DoubtKind).index(doubt.kind)))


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
