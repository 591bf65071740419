"""Compares a check on a change with the same check on its base."""

from collections.abc import Sequence
from typing import NamedTuple

from core.flow.evidence import Check, Checked, CheckRun, CheckVerdict, Doubt, Unchecked, verdict_of
from core.workspace.checks import incomplete_checks
from core.workspace.checks.flaky import WHOLE_CHECK
from core.workspace.checks.trial import Trial
from core.workspace.checks.trials import MESSAGES

_WORST_FIRST = (
    CheckVerdict.BROKEN,
    CheckVerdict.RED_BEFORE_AND_AFTER,
    CheckVerdict.UNVERIFIED,
    CheckVerdict.OLD_FAILURES,
    CheckVerdict.PASSED,
)


class Comparison(NamedTuple):
    command: str
    after: Trial | Unchecked
    before: Trial | Unchecked | None
    """None if the base was not needed."""
    patch: bytes

    @property
    def unbroken(self) -> bool:
        return verdict_of(self.check) in (CheckVerdict.PASSED, CheckVerdict.OLD_FAILURES)

    @property
    def unsettled(self) -> bool:
        """Whether the change has a failure that the base does not always have."""
        _, after, before, _ = self
        flaky = before.flaky if isinstance(before, Trial) else ()
        at_times = (
            isinstance(after, Trial) and not after.clean and not set(flaky).isdisjoint(_failures(after))
        )
        return at_times or verdict_of(self.check) is CheckVerdict.BROKEN

    @property
    def check(self) -> Check:
        command, after, before, patch = self
        if not isinstance(before, Trial):
            return after if isinstance(after, Unchecked) else Checked(command=command, after=after.result)
        if isinstance(after, Unchecked):
            # The base starts, so the change broke that, and the base's own failures are no excuse.
            broken = CheckRun(passed=False, output=after.text)
            return Checked(
                command=command, after=broken, before=before.result if before.result.passed else None
            )
        result, base = after.result, _with_flaky_failures(before, after)
        old = set(base.failures or ())
        if result.passed and old.issuperset(result.failures or ()):
            return Checked(command=command, after=result)
        lost = incomplete_checks.lost_tests(
            before.tests.passed_names if before.tests else (), after.tests.names if after.tests else (), patch
        )
        new_first = sorted(after.tests.failed if after.tests else (), key=lambda test: test.name in old)
        update = {
            "passed": False,
            "partial": result.partial or lost,
            "failed_tests": (*new_first[:MESSAGES],),
        }
        return Checked(command=command, after=result.model_copy(update=update), before=base)

    def flaky_doubts(self) -> list[Doubt]:
        """For what is flaky only with the change, or for a test or a check that never passed with it."""
        command, after, before, _ = self
        if not isinstance(after, Trial):
            return []
        known = {*before.flaky, *(before.result.failures or ())} if isinstance(before, Trial) else set()
        names = [name or command for name in after.flaky if after.pieced_together or name not in known]
        if isinstance(before, Trial):
            names += [name for name in after.result.failures or () if name in before.flaky]
        return [Doubt(kind="flaky", names=tuple(names))] if names else []


def _failures(trial: Trial) -> tuple[str, ...]:
    return trial.result.failures or (() if trial.result.passed else (WHOLE_CHECK,))


def _with_flaky_failures(before: Trial, after: Trial) -> CheckRun:
    """The change is not to blame for a failure that the base has at times."""
    if not (shared := [name for name in _failures(after) if name in before.flaky]):
        return before.result
    named = (*(before.result.failures or ()), *filter(None, shared))
    return before.result.model_copy(update={"passed": False, "failures": named or None})


def worst_of(results: Sequence[Check]) -> Check:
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
