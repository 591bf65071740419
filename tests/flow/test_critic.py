import pytest

from core.flow.evidence import Evidence
from core.flow.signals import Spoke, Unreachable, Unusable
from core.flow.triggers import critic_triggers
from tests.flow.runs import PASS, after, critiquing, evidence, implementing, new, planned, spoke, where

BAD = Unusable("not a report")


@pytest.mark.parametrize(
    ("fields", "signals", "triggers"),
    [
        ({"files": 6}, [spoke, evidence(2)], []),
        ({"files": 6, "risk": "medium"}, [spoke, evidence(2)], ["complexity"]),
        ({}, [spoke, evidence(3)], ["files"]),
        ({"high_impact": True}, [spoke, evidence(1)], ["high_impact"]),
        ({}, [BAD, BAD, spoke, evidence(1)], []),
        ({}, [BAD, BAD, spoke, evidence(1), BAD], ["retries"]),
    ],
)
def test_the_critic_runs_on_any_trigger_and_otherwise_says_that_none_fired(fields, signals, triggers):
    run = after(implementing(**fields), *signals, PASS)
    assert critic_triggers(run) == triggers
    assert where(run) == ("critique" if triggers else "close")
    assert (run.omission and run.omission.why) == (None if triggers else "not_triggered")


@pytest.mark.parametrize(
    ("estimated", "read", "phase"), [(2, 2, "close"), (2, 3, "critique"), (3, 0, "critique")]
)
def test_three_audited_files_trigger_the_critic(estimated, read, phase):
    run = planned(files=estimated, changes=False)
    assert where(after(run, Spoke("The audit.", files_read=read), Evidence(), PASS)) == phase


@pytest.mark.parametrize(
    ("run", "why"),
    [
        (critiquing(new(strong_model=False)), "no_strong_model"),
        (after(critiquing(), Unreachable("503")), "unreachable"),
        (after(critiquing(), BAD, BAD, BAD), "unusable"),
    ],
)
def test_without_a_working_strong_model_the_critic_is_omitted_and_the_run_goes_on(run, why):
    assert (where(run), run.omission.why, run.critique) == ("close", why, None)
