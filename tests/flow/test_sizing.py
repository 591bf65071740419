import pytest

from core.flow.signals import Spoke, Unusable
from core.flow.sizing import Level, complexity, level_of
from tests.flow.runs import after, estimate, new, path, where


@pytest.mark.parametrize(
    ("fields", "level"),
    [
        ({"files": 0, "tool_calls": 0}, "SIMPLE"),
        ({"files": 2}, "SIMPLE"),
        ({"files": 3}, "MEDIUM"),
        ({"files": 5}, "MEDIUM"),
        ({"files": 6}, "COMPLEX"),
        ({"tool_calls": 3}, "SIMPLE"),
        ({"tool_calls": 4}, "MEDIUM"),
        ({"tool_calls": 5}, "MEDIUM"),
        ({"tool_calls": 6}, "COMPLEX"),
        ({"risk": "medium"}, "MEDIUM"),
        ({"risk": "high"}, "COMPLEX"),
        ({"files": 3, "tool_calls": 4, "risk": "medium"}, "MEDIUM"),
    ],
)
def test_the_level_is_the_highest_of_files_tool_calls_and_risk(fields, level):
    assert level_of(estimate(**fields)) == level


@pytest.mark.parametrize(
    ("files", "domain", "level"),
    [
        (1, "partial", "MEDIUM"),
        (1, "new", "MEDIUM"),
        (3, "partial", "MEDIUM"),
        (3, "new", "COMPLEX"),
        (6, "new", "COMPLEX"),
    ],
)
def test_domain_adds_one_step_only_when_its_band_is_higher(files, domain, level):
    assert level_of(estimate(files=files, domain=domain)) == level


@pytest.mark.parametrize(
    ("fields", "level"), [({}, "MEDIUM"), ({"domain": "new"}, "MEDIUM"), ({"files": 6}, "COMPLEX")]
)
def test_high_impact_is_at_least_medium(fields, level):
    assert level_of(estimate(high_impact=True, **fields)) == level


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, 1),
        ({"files": 3}, 2),
        ({"files": 6}, 2),
        ({"files": 6, "domain": "partial"}, 3),
        ({"files": 6, "tool_calls": 6}, 3),
        ({"files": 6, "tool_calls": 6, "risk": "medium"}, 4),
        ({"files": 6, "tool_calls": 6, "risk": "high"}, 4),
        ({"files": 6, "tool_calls": 6, "risk": "high", "domain": "partial"}, 5),
        ({"files": 6, "tool_calls": 6, "risk": "high", "domain": "new"}, 5),
    ],
)
def test_complexity_runs_from_one_to_five(fields, expected):
    assert complexity(estimate(**fields)) == expected


def test_a_plain_reply_to_sizing_is_the_answer():
    run = after(new(), Spoke("42"))
    assert (where(run), run.text, run.estimate) == ("succeeded", "42", None)


@pytest.mark.parametrize(("chosen", "files"), [(Level.COMPLEX, 1), (Level.SIMPLE, 9), (Level.MEDIUM, 9)])
def test_a_person_can_set_the_level_to_start_from(chosen, files):
    assert after(new(chosen_level=chosen), estimate(files=files)).level is chosen


def test_a_chosen_level_sends_a_plain_reply_back_for_an_estimate():
    run = after(new(chosen_level=Level.COMPLEX), Spoke("42"))
    assert (where(run), run.total_retries) == ("size", 1)


@pytest.mark.parametrize("level", Level)
def test_a_chosen_level_has_an_estimate_even_if_the_model_never_gives_one(level):
    run = after(new(chosen_level=level), *[Unusable("plain text")] * 3)
    assert run.level is level_of(run.estimate) is level
    assert where(run) == ("execute" if level is Level.SIMPLE else "explore")


def test_an_incomplete_estimate_is_used_only_once_the_retries_are_spent():
    incomplete, empty = Unusable("it lacks risk", partial=estimate(files=3)), Unusable("empty")
    assert path(new(), incomplete, empty, empty) == ["size", "size", "explore"]
