import pytest

from core.flow.reports import Findings
from core.flow.signals import Unusable
from tests.flow.runs import (
    BROKEN,
    FAIL,
    FINDINGS,
    PASS,
    PLAN,
    REJECT,
    RESULT,
    REVISE,
    after,
    choose,
    critiquing,
    estimate,
    evidence,
    implementing,
    medium,
    new,
    path,
    planned,
    spoke,
    where,
)

BAD = Unusable("not a report")
BREAKS = (spoke, evidence(3, BROKEN))
PASSES = (spoke, evidence(3), PASS)


@pytest.mark.parametrize(
    "run",
    [
        new(),
        after(new(), estimate(files=3)),
        after(new(), estimate(files=6), FINDINGS),
        medium(),
        implementing(),
        after(implementing(), spoke, evidence()),
        after(implementing(), spoke, evidence(), PASS),
    ],
    ids=where,
)
def test_a_phase_has_three_attempts(run):
    assert path(run, BAD, BAD, BAD) == [where(run), where(run), "failed"]


def test_an_unusable_report_goes_back_into_the_same_context_unless_that_is_spoilt():
    run = medium()
    assert after(run, BAD).step == run.step
    assert after(run, Unusable("looping", start_over=True)).step > run.step


def test_findings_that_stay_too_long_are_cut():
    too_long = Unusable("too long", cut=Findings(findings="the start"))
    run = after(new(), estimate(files=3), too_long, too_long)
    assert where(run) == "explore"
    run = after(run, too_long)
    assert (where(run), run.findings.findings, run.findings_cut) == ("execute", "the start", True)


def test_a_failed_check_a_fail_and_a_revise_share_the_implementers_count():
    run = after(implementing(), *BREAKS, *PASSES, REVISE)
    assert (where(run), run.retries) == ("implement", {"implement": 2})
    run = after(run, spoke, evidence(3), FAIL)
    assert where(run) == "failed"
    assert [(s.cause, s.retry) for s in run.setbacks] == [("check", 1), ("critic", 2), ("review", None)]


def test_a_fail_in_a_medium_run_goes_to_mastermind():
    run = after(medium(risk="medium"), spoke, evidence(), FAIL)
    assert (where(run), run.retries) == ("execute", {"execute": 1})


def test_a_reject_goes_to_the_planner_and_a_new_plan_checkpoint():
    run = after(critiquing(), REJECT)
    assert (where(run), run.retries) == ("plan", {"plan": 1})
    assert where(after(run, PLAN)) == "plan checkpoint"


def test_a_newly_approved_plan_resets_the_implementers_count():
    run = after(implementing(), *BREAKS, *BREAKS, *PASSES, REJECT, PLAN, choose("approve"), *BREAKS, *BREAKS)
    assert (where(run), run.total_retries) == ("implement", 5)


def test_a_persons_revise_is_free_and_resets_the_implementers_count():
    run = after(medium(), *BREAKS, *BREAKS, *PASSES, choose("revise", "Rename it"))
    assert (where(run), run.total_retries, run.instructions) == ("execute", 2, ["Rename it"])
    assert where(after(run, *BREAKS, *BREAKS)) == "execute"


def test_a_plan_can_be_revised_any_number_of_times():
    run = after(planned(), *[choose("revise", "Shorter"), PLAN] * 5)
    assert (where(run), run.total_retries) == ("plan checkpoint", 0)


@pytest.mark.parametrize(
    ("objection", "redo"),
    [(REVISE, PASSES), (REJECT, (PLAN, choose("approve"), *PASSES))],
    ids=["revise", "reject"],
)
def test_if_only_the_critic_still_objects_its_objections_go_to_the_deliver_checkpoint(objection, redo):
    run = after(critiquing(), objection, *redo, objection, *redo, objection, RESULT)
    assert (where(run), run.critique) == ("deliver checkpoint", objection)
