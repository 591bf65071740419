import pytest

from core.flow.evidence import Doubt, Evidence
from core.flow.signals import Delivered, Fault, Spoke, Steer, Unreachable
from tests.flow.runs import (
    APPROVE,
    BROKEN,
    FAIL,
    FINDINGS,
    GREEN,
    PASS,
    PLAN,
    RESULT,
    after,
    choose,
    estimate,
    evidence,
    implementing,
    medium,
    new,
    path,
    simple,
    spoke,
    where,
)


def test_simple_is_mastermind_alone():
    assert path(new(), estimate(), spoke, evidence(), choose("approve"), Delivered()) == [
        *("execute", "verify", "deliver checkpoint", "deliver", "succeeded")
    ]


def test_medium_explores_then_executes():
    assert path(new(), estimate(files=3), FINDINGS, spoke, evidence(3)) == [
        *("explore", "execute", "verify", "deliver checkpoint")
    ]


def test_complex_goes_through_every_role():
    signals = [
        estimate(files=6),
        FINDINGS,
        PLAN,
        choose("approve"),
        spoke,
        evidence(6),
        PASS,
        APPROVE,
        RESULT,
    ]
    assert path(new(), *signals) == [
        *("explore", "plan", "plan checkpoint", "implement", "verify", "review", "critique", "close"),
        "deliver checkpoint",
    ]


@pytest.mark.parametrize(
    ("fields", "signals"),
    [
        ({"risk": "medium"}, [evidence()]),
        ({"high_impact": True}, [evidence()]),
        ({}, [evidence(status="deleted")]),
        ({}, [evidence(check=BROKEN), spoke, evidence()]),
    ],
    ids=["risk", "high impact", "deleted file", "check failed earlier"],
)
def test_a_critical_medium_run_is_reviewed_but_has_no_critic(fields, signals):
    assert path(medium(**fields), spoke, *signals, PASS)[-2:] == ["review", "deliver checkpoint"]


def test_a_simple_run_that_deletes_a_file_still_has_no_subagent():
    assert where(after(simple(), spoke, evidence(status="deleted"))) == "deliver checkpoint"


def test_a_task_that_changes_nothing_keeps_its_phases_and_skips_both_checkpoints():
    assert path(
        new(), estimate(files=6, changes=False), FINDINGS, PLAN, spoke, Evidence(), PASS, APPROVE, RESULT
    ) == [*("explore", "plan", "implement", "verify", "review", "critique", "close", "succeeded")]


def test_a_claimed_change_that_git_does_not_show_has_nothing_to_deliver():
    assert where(after(simple(), Spoke("I fixed it and the tests pass."), Evidence())) == "succeeded"


@pytest.mark.parametrize(
    ("start", "files", "level"),
    [
        (simple, 2, "SIMPLE"),
        (simple, 3, "MEDIUM"),
        (simple, 6, "COMPLEX"),
        (medium, 1, "MEDIUM"),
        (medium, 5, "MEDIUM"),
        (medium, 6, "COMPLEX"),
        (implementing, 1, "COMPLEX"),
    ],
)
def test_a_run_that_changes_more_files_and_breaks_the_check_is_explored_at_its_new_level(start, files, level):
    run = after(start(), spoke, evidence(files, BROKEN if level != start().level else GREEN))
    assert run.level == level
    assert (where(run) == "explore") == bool(run.moves) == (level != start().level)


def test_earlier_runs_files_do_not_move_a_follow_up():
    found = Evidence(changed=evidence(1).changed, undelivered=evidence(9).changed)
    assert after(simple(), spoke, found).level == "SIMPLE"


def test_a_simple_run_that_breaks_the_check_moves_up_at_no_charge_and_is_reviewed():
    run = after(simple(), spoke, evidence(check=BROKEN))
    assert (run.level, run.moves[0].cause, run.total_retries) == ("MEDIUM", "check", 0)
    assert path(run, FINDINGS, spoke, evidence()) == ["execute", "verify", "review"]


def test_a_broken_run_that_moves_up_to_complex_needs_its_plan_approved():
    assert path(medium(), spoke, evidence(6, BROKEN), FINDINGS, PLAN)[-2:] == ["plan", "plan checkpoint"]


def test_finished_work_that_outgrew_its_level_goes_straight_to_the_new_levels_judges():
    assert path(simple(), spoke, evidence(33), PASS, APPROVE, RESULT) == [
        *("verify", "review", "critique", "close", "deliver checkpoint")
    ]


def test_unplanned_work_that_fails_its_review_goes_back_to_its_author():
    assert where(after(simple(), spoke, evidence(33), FAIL)) == "execute"


def test_a_doubt_gets_a_medium_run_a_reviewer():
    doubted = evidence().model_copy(update={"doubts": (Doubt(kind="check_edited"),)})
    assert where(after(medium(), spoke, doubted)) == "review"


def test_a_change_that_holds_a_secret_cannot_be_approved_until_it_is_removed():
    leaking = evidence().model_copy(update={"doubts": (Doubt(kind="secret"),)})
    run = after(simple(), spoke, leaking, choose("approve"))
    assert (where(run), run.state.choices) == ("deliver checkpoint", ("revise", "reject"))
    assert where(after(run, choose("revise", "Remove it"), spoke, evidence(), choose("approve"))) == "deliver"


@pytest.mark.parametrize("signal", [Unreachable("The key was refused."), Fault("The key was refused.")])
def test_a_fault_ends_the_run_with_its_reason(signal):
    run = after(medium(), signal)
    assert (where(run), run.state.reason) == ("failed", "The key was refused.")


def test_steering_that_the_executor_missed_keeps_it_in_the_same_context():
    steered = after(simple(), Steer("Use tabs"))
    run = after(steered, Spoke("Done.", heard=0))
    assert (where(run), run.step) == ("execute", steered.step)


def test_steering_after_the_execution_brings_the_work_back_for_free():
    run = after(simple(), spoke, Steer("Use tabs"), evidence())
    assert (where(run), run.total_retries) == ("execute", 0)
    assert where(after(run, spoke, evidence())) == "deliver checkpoint"


def test_steering_during_a_review_goes_to_the_author_before_the_critic():
    run = after(implementing(), spoke, evidence(3), Steer("Also multiply"), PASS)
    assert (where(run), run.total_retries) == ("implement", 0)
