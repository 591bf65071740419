"""What one run of a check or a gate, with nothing changed, says about the settings."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from core.flow.evidence import Check, Checked, CheckRun, Unchecked


@dataclass(frozen=True)
class Verdict:
    grade: Literal["ok", "warn", "FAIL"]
    text: str
    output: str = ""
    """The output of a command that failed."""
    tests: int = 0
    seconds: float = 0
    shows_new: bool = False
    """The command fails with nothing changed, but a new failure would still show."""

    @property
    def works(self) -> bool:
        return self.grade == "ok" or self.shows_new

    def took(self, seconds: float) -> Self:
        tests = f"tests: {self.tests}, " if self.tests else ""
        return replace(self, text=f"{self.text}  ({tests}{seconds:.0f} s)", seconds=seconds)


def judge_check(check: Check) -> Verdict:
    if isinstance(check, Unchecked):
        return Verdict("FAIL", check.detail, check.output)
    command, ran, failed = check.command, check.after.tests or 0, len(check.after.failures or ())
    match check.after:
        case CheckRun(unloaded=(_, *_), output=output):
            return Verdict("FAIL", f"The check cannot load some of its tests: {command}", output)
        case CheckRun(passed=True, tests=0):
            return Verdict("warn", f"The check passes, but runs no test: {command}")
        case CheckRun(passed=True) if not failed:
            return Verdict("ok", f"The check passes: {command}", tests=ran)
        # A project does not live with most of its tests failing. Something that they need is missing.
        case CheckRun(output=output) if ran and 2 * failed > ran:
            return Verdict(
                "FAIL", f"Most tests fail with nothing changed ({failed} of {ran}): {command}", output
            )
        case CheckRun(output=output, tests=counted) if failed and counted != 0:
            text = f"The check runs, with tests already failing ({failed}): {command}"
            return Verdict("warn", text, output, ran, shows_new=True)
    return Verdict("FAIL", f"The check fails with nothing changed: {command}", check.after.output)


def judge_gate(gate: Check) -> Verdict:
    match gate:
        case Checked(after=CheckRun(passed=True, tests=ran)):
            return Verdict("ok", f"The gate passes: {gate.command}", tests=ran or 0)
        case Checked(after=CheckRun(output=output, tests=ran)):
            text = f"The gate fails with nothing changed: {gate.command}"
            return Verdict("warn", text, output, ran or 0, shows_new=judge_check(gate).shows_new)
    assert isinstance(gate, Unchecked)
    return Verdict("FAIL", gate.detail, gate.output)
