"""Signals and runs for the rules' tests."""

from functools import reduce

from core.flow.checkpoints import Choice
from core.flow.evidence import Checked, CheckRun, Evidence, FileChange
from core.flow.reports import Critique, Findings, Plan, Proof, Result, Review
from core.flow.rules import advance
from core.flow.run import Ended, Run, Waiting, Working
from core.flow.signals import Decision, Spoke
from core.flow.sizing import Estimate

FINDINGS = Findings(findings="calc.py matters")
PLAN = Plan(steps=["edit"], criteria=["works"])
RESULT = Result(summary="Done.")
PASS, FAIL = (Review(evidence=[Proof(criterion="c", evidence="e")], verdict=v) for v in ("PASS", "FAIL"))
APPROVE, REVISE, REJECT = (Critique(verdict=verdict) for verdict in ("APPROVE", "REVISE", "REJECT"))

GREEN = Checked(command="pytest", after=CheckRun(passed=True))
BROKEN = Checked(command="pytest", after=CheckRun(passed=False), before=CheckRun(passed=True))
RED_THROUGHOUT = Checked(command="make", after=CheckRun(passed=False), before=CheckRun(passed=False))


def junit(before, after):
    runs = (CheckRun(passed=False, failures=names) for names in (before, after))
    return Checked(command="pytest", before=next(runs), after=next(runs))


def estimate(**fields):
    return Estimate(
        **{"files": 1, "tool_calls": 1, "domain": "known", "risk": "low", "changes": True} | fields
    )


def evidence(files=1, check=GREEN, status="modified"):
    changes = [FileChange(path=f"file{n}.py", status=status) for n in range(files)]
    return Evidence(changed=changes, undelivered=changes, check=check)


def spoke(run):
    return Spoke("Done.", heard=len(run.instructions))


def choose(choice, feedback=""):
    return lambda run: Decision(run.checkpoints, Choice(choice), feedback)


def after(run, *signals):
    """A signal may be a function of the run that it meets."""
    return reduce(lambda run, signal: advance(run, signal(run) if callable(signal) else signal), signals, run)


def new(**fields):
    return Run(**{"request": "Do it", "strong_model": True} | fields)


def simple(**fields):
    return after(new(), estimate(**fields))


def medium(**fields):
    """About to execute."""
    return after(new(), estimate(tool_calls=4, **fields), FINDINGS)


def planned(run=None, **fields):
    return after(run or new(), estimate(**{"tool_calls": 6} | fields), FINDINGS, PLAN)


def implementing(run=None, **fields):
    return after(planned(run, **fields), choose("approve"))


def critiquing(run=None):
    return after(implementing(run), spoke, evidence(3), PASS)


def where(run):
    match run.state:
        case Working(phase=phase):
            return phase
        case Waiting(checkpoint=checkpoint):
            return f"{checkpoint} checkpoint"
        case Ended(outcome=outcome):
            return outcome


def path(run, *signals):
    return [where(run := after(run, signal)) for signal in signals]
