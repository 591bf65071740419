"""The flow: given a run and what just happened, the run's next state.

SIMPLE   Mastermind alone
MEDIUM   Explorer, Mastermind executes, Reviewer if critical
COMPLEX  Explorer, Planner, plan checkpoint, Implementer, Reviewer, Critic if triggered, result

`parts` has the rules for several Implementers at once.
The harness verifies after every execution, and changes leave the copy only through the deliver checkpoint.
"""

from typing import TypeVar

from core.flow import attempts, parts
from core.flow.checkpoints import (
    BudgetApproval,
    Checkpoint,
    DeliveryApproval,
    PlanApproval,
    ReviewApproval,
)
from core.flow.decisions import decide
from core.flow.destination import BeyondDiff
from core.flow.evidence import Checked, CheckVerdict, Evidence, new_failures, verdict_of
from core.flow.reports import MOST_ATTEMPTS, Critique, Findings, Pick, Plan, Result, Review
from core.flow.run import Cause, Ended, Move, Omission, Outcome, Part, Phase, Published, Run, Waiting, Working
from core.flow.signals import (
    Began,
    Carried,
    Compared,
    CounterChecked,
    Decision,
    Delivered,
    Expire,
    Fault,
    InPart,
    LockFilesKept,
    Merged,
    NeedsPerson,
    Outage,
    Outgrown,
    OverBudget,
    PartsRest,
    Placed,
    Remark,
    Reopen,
    ReplyDrafted,
    Reviewing,
    Signal,
    Spent,
    Spoke,
    Steer,
    Stop,
    Unreachable,
    Unusable,
    Use,
)
from core.flow.sizing import Estimate, Level, assumed_estimate, level_of
from core.flow.spend import Spend
from core.flow.transitions import MAX_RETRIES, ask, charge, forget_verdicts, send_back, start
from core.flow.triggers import critic_triggers, move_down, move_up, needs_review

AnyRun = TypeVar("AnyRun", bound=Run)


def advance(before: AnyRun, signal: Signal) -> AnyRun:
    """A signal that does not apply to the run's state changes nothing."""
    run = before.model_copy(deep=True)
    match run.state, signal:
        case _, Spent(phase, spend, answered):
            run.spend[phase] = run.spend.get(phase, Spend()) + spend
            run.outage = "" if answered else run.outage
        case _, Began(inherits_work, conflicts, base, ref, summaries):
            run.base, run.ref, run.earlier_summaries = base, ref, summaries
            run.inherits_unreviewed &= inherits_work
            run.conflicts = {conflict.path: conflict for conflict in conflicts}
        case Working(phase=Phase.PLACE | Phase.SIZE), Placed():
            _placed(run, signal)
        case Working(), Reviewing(pull, found):
            run.place, run.reviewed = run.place.on_pull(pull, purpose="review"), found
        case Working() | Waiting(), Stop():
            run.state = Ended(outcome=Outcome.STOPPED)
        case Working(), Steer(text):
            run.instructions.append(text)
        case Working() | Waiting(), Remark(text):
            run.remarks.append(text)
        case Working(), ReplyDrafted(comment, text):
            run.replies[comment] = text
        case Working(), Outage(reason):
            run.outage = reason  # It costs no retry, and the phase keeps its context.
        case Working(phase=Phase.REVIEW), CounterChecked(evidence):
            run.evidence = evidence
        case Working(phase=Phase.VERIFY), LockFilesKept(version):
            run.installs[version] = True
        case Working(phase=Phase.VERIFY), BeyondDiff():
            run.beyond_diff = signal
        case _, InPart() | PartsRest() | Use() | Published():
            _with_parts(run, signal)
        case Working(phase=phase), _:
            _end_phase(run, phase, signal)
        case Waiting() as waiting, Decision() if signal.number == waiting.number:
            decide(run, waiting, signal)
        case Waiting() as waiting, Expire():
            run.state = Ended(outcome=Outcome.EXPIRED, reopens=waiting)
        case Ended(reopens=Waiting() as waiting), Reopen():
            ask(run, waiting.subject, then=waiting.then)
        case Ended(resumes=Phase() as phase), Reopen():
            run.state = Working(phase=phase)
    if run.state != before.state:
        run.outage = ""
        if run.parts and not isinstance(run, Part):
            parts.pass_on(before, run)
    return run


def uses_strong_model(run: Run) -> bool:
    """Whether the work is on its last retry, which gets the strong model where there is one."""
    last = run.retries.get(run.executor, 0) == MAX_RETRIES
    return run.strong_model and run.changes and last and run.state == Working(phase=run.executor)


def _with_parts(run: Run, signal: Signal) -> None:
    match run.state, signal:
        case Working(), InPart(number, own) if any(part.number == number for part in parts.ready(run)):
            parts.take(run, advance(run.part(number), own), own)
        case Working(phase=Phase.PARTS | Phase.DELIVER), PartsRest() if run.parts and not parts.ready(run):
            if evidence := parts.rest(run):
                _verified(run, evidence)
        case Working(phase=Phase.DELIVER), Published() if isinstance(run, Part):
            run.published = signal
        case _, Use(number) if attempts.may_use(run, number):
            attempts.pick(run, number)


def _end_phase(run: Run, phase: Phase, signal: Signal) -> None:
    match phase, signal:
        case Phase.SIZE | Phase.EXECUTE | Phase.IMPLEMENT, Spoke() if signal.heard < len(run.instructions):
            pass  # Steered while it wrote its last words: it carries on in the same context.
        case Phase.SIZE, Spoke() if run.chosen_level:
            _unusable(run, phase, Unusable("the reply was plain text, not an estimate", start_over=True))
        case Phase.SIZE, Spoke() if run.asked_on and run.asked_on.unasked:
            _sized(
                run, assumed_estimate(Level.SIMPLE)
            )  # The sizer has not run the branch, so this is no review.
        case Phase.SIZE, Spoke():
            run.text = signal.text
            run.state = Ended(outcome=Outcome.SUCCEEDED)
        case Phase.SIZE, Estimate():
            _sized(run, signal)
        case Phase.EXPLORE, Findings():
            _explored(run, signal, cut=False)
        case Phase.PLAN, Plan():
            run.plan = signal
            if run.changes:
                ask(run, PlanApproval(), then=Phase.IMPLEMENT)
            else:
                parts.follow_plan(run)
        case Phase.EXECUTE | Phase.IMPLEMENT, Spoke():
            if run.changes and run.sent_back_by in ("person", "conflict"):  # It then tells only what is new.
                run.earlier_summaries = run.summaries
            run.text, run.heeded, run.files_read = signal.text, signal.heard, signal.files_read
            run.commit, run.commands = signal.commit or run.commit, signal.commands
            forget_verdicts(run)
            start(run, Phase.VERIFY)
        case Phase.EXECUTE | Phase.IMPLEMENT, Outgrown(reason) if not isinstance(run, Part):
            run.text, run.level = run.text or reason, Level.COMPLEX
            run.moves.append(Move(to=Level.COMPLEX, cause="executor"))
            start(run, Phase.PLAN)
        case Phase.MERGE, Merged():
            parts.merged(run, signal)
        case Phase.COMPARE, Compared(table):
            run.crossed = table
            start(run, Phase.CHOOSE)
        case Phase.CHOOSE, Pick() if any(part.number == signal.attempt for part in attempts.survivors(run)):
            run.pick = signal
            attempts.pick(run, signal.attempt)
        case Phase.VERIFY, Evidence():
            _verified(run, signal)
        case Phase.REVIEW, Review():
            _reviewed(run, signal)
        case Phase.CRITIQUE, Critique():
            _critiqued(run, signal)
        case Phase.CRITIQUE, Unreachable(reason):
            _omit_critic(run, Omission(why="unreachable", detail=reason))
        case Phase.CLOSE, Result():
            run.result = signal
            _finish(run)
        case Phase.DELIVER, Delivered(url, number):
            run.place = run.place.on_pull(url, pull=number) if url else run.place
            run.state = Ended(outcome=Outcome.SUCCEEDED)
        case Phase.DELIVER, Carried():
            _carried(run, signal)
        case Phase.DELIVER, Fault(reason, redeliver=True):
            again = Waiting(subject=_approval_to_deliver(run), number=run.checkpoints, then=Phase.DELIVER)
            run.state = Ended(outcome=Outcome.FAILED, reason=reason, reopens=again)
        case _, Unusable():
            _unusable(run, phase, signal)
        case _, OverBudget():
            ask(run, BudgetApproval(), then=phase)
        case _, NeedsPerson(need) if phase is not Phase.DELIVER:
            ask(run, need, then=phase)
        case (Phase.PLACE | Phase.SIZE | Phase.DELIVER, Unreachable(reason) | Fault(reason)) | (
            _,
            Fault(reason, start_over=True),
        ):
            run.state = Ended(outcome=Outcome.FAILED, reason=reason)
        case _, Unreachable(reason) | Fault(reason):
            run.state = Ended(outcome=Outcome.FAILED, reason=reason, resumes=phase)


def _sized(run: Run, estimate: Estimate) -> None:
    """A run is placed twice: by its request before sizing, and by its estimate after."""
    if run.place.workspace:
        run.unplaced_estimate, run.state = estimate, Working(phase=Phase.PLACE)
    else:
        _begin_work(run, estimate)


def _placed(run: Run, placed: Placed) -> None:
    run.inherits_unreviewed, run.answers = placed.inherits_unreviewed, []
    run.place = placed.place or run.place
    if run.unplaced_estimate:
        _begin_work(run, placed.estimate or run.unplaced_estimate)
    else:
        run.state = Working(phase=Phase.SIZE)


def _begin_work(run: Run, estimate: Estimate) -> None:
    run.estimate, run.unplaced_estimate = estimate, None
    asked = run.attempts if run.attempts > 1 else estimate.attempts  # An option overrules the sizer.
    run.attempts = max(1, min(asked, MOST_ATTEMPTS)) if estimate.changes else 1
    run.level = Level.COMPLEX if estimate.is_shared_out else run.chosen_level or level_of(estimate)
    start(run, Phase.EXECUTE if run.level is Level.SIMPLE else Phase.EXPLORE)


def _explored(run: Run, findings: Findings, *, cut: bool) -> None:
    run.findings, run.findings_cut = findings, cut
    assert run.estimate
    corrections = findings.model_dump(include={"files", "tool_calls"}, exclude_none=True)
    run.estimate = run.estimate.model_copy(update=corrections)
    if move := move_down(run):
        run.level = move.to
        run.moves.append(move)
    start(run, Phase.PLAN if run.level is Level.COMPLEX else Phase.EXECUTE)


def _verified(run: Run, evidence: Evidence) -> None:
    run.evidence = evidence
    found = verdict_of(evidence.check)
    first_failure = not run.check_failed
    run.check_failed |= found in (CheckVerdict.BROKEN, CheckVerdict.RED_BEFORE_AND_AFTER)
    if move := move_up(run):
        run.level = move.to
        run.moves.append(move)
    if move and not move.work_kept:
        start(run, Phase.EXPLORE)
    elif _steered(run):
        _heed(run)
    elif found is CheckVerdict.BROKEN:
        assert isinstance(evidence.check, Checked)
        _send_back_or_fail(run, "check", ", ".join(new_failures(evidence.check)[:10]))
    elif (
        found is CheckVerdict.RED_BEFORE_AND_AFTER and first_failure and send_back(run, run.executor, "check")
    ):
        pass  # Once only: nothing shows whether this change is to blame.
    elif needs_review(run) and not run.review:  # A change that was only carried keeps its review.
        start(run, Phase.REVIEW)
    else:
        _finish(run)


def _carried(run: Run, carried: Carried) -> None:
    """Others moved the base, so the executor gets its retries back."""
    run.retries.pop(run.executor, None)
    run.place, run.base, run.ref = carried.place or run.place, carried.base or run.base, carried.ref
    unresolved = [conflict for conflict in carried.conflicts if run.conflicts.get(conflict.path) != conflict]
    run.conflicts |= {conflict.path: conflict for conflict in unresolved}
    run.sent_back_by = "conflict" if unresolved else None
    start(run, run.executor if unresolved else Phase.VERIFY)


def _reviewed(run: Run, review: Review) -> None:
    run.review = review
    if review.verdict == "FAIL":
        _send_back_or_fail(run, "review", "; ".join(review.findings))
    elif run.level is not Level.COMPLEX or _steered(run):
        _finish(run)
    elif not critic_triggers(run):
        _omit_critic(run, Omission(why="not_triggered"))
    elif not run.strong_model:
        _omit_critic(run, Omission(why="no_strong_model"))
    else:
        start(run, Phase.CRITIQUE)


def _critiqued(run: Run, critique: Critique) -> None:
    run.critique = critique
    back_to = {"REVISE": run.executor, "REJECT": Phase.PLAN}.get(critique.verdict)
    objections = "; ".join(f"{finding.place}: {finding.evidence}" for finding in critique.findings)
    # With no retry left the work goes on, and the objections go on the deliver card.
    if back_to is None or not send_back(run, back_to, "critic", objections):
        start(run, Phase.CLOSE)


def _omit_critic(run: Run, omission: Omission) -> None:
    run.omission = omission
    start(run, Phase.CLOSE)


def _steered(run: Run) -> bool:
    """Someone has added to the request since the executor last saw it."""
    return run.heeded < len(run.instructions)


def _heed(run: Run) -> None:
    run.sent_back_by = "person"
    start(run, run.executor)


def _finish(run: Run) -> None:
    if _steered(run):
        _heed(run)
    elif run.reviews and run.asked_on and run.asked_on.auto_review != "ask" and not run.heard_from_chat:
        start(run, Phase.DELIVER)
    elif not isinstance(run, Part) and _has_something_to_deliver(run):
        ask(run, _approval_to_deliver(run), then=Phase.DELIVER)
    else:
        run.state = Ended(outcome=Outcome.SUCCEEDED)


def _has_something_to_deliver(run: Run) -> bool:
    return bool(run.evidence.undelivered or run.beyond_diff.commits if run.changes else run.reviews)


def _approval_to_deliver(run: Run) -> Checkpoint:
    if run.changes:
        return DeliveryApproval(holds_secret=run.evidence.holds_secret)
    return ReviewApproval(pull=run.reviews)


def _unusable(run: Run, phase: Phase, unusable: Unusable) -> None:
    run.partial_estimate = run.partial_estimate or unusable.partial
    if charge(run, phase, "unusable", unusable.reason):
        if unusable.start_over:
            start(run, phase)
    elif phase is Phase.SIZE and run.partial_estimate:
        _sized(run, run.partial_estimate)  # Starting low is safe: the evidence moves a run up.
    elif phase is Phase.SIZE and run.chosen_level:
        _sized(run, assumed_estimate(run.chosen_level))
    elif phase is Phase.EXPLORE and unusable.cut:
        _explored(run, unusable.cut, cut=True)
    elif phase is Phase.CRITIQUE:
        _omit_critic(run, Omission(why="unusable", detail=unusable.reason))
    else:
        run.state = Ended(outcome=Outcome.FAILED)


def _send_back_or_fail(run: Run, cause: Cause, detail: str = "") -> None:
    if not send_back(run, run.executor, cause, detail):
        run.state = Ended(outcome=Outcome.FAILED)
