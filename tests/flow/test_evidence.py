import pytest

from core.flow.evidence import Checked, CheckRun, Evidence, FileChange, Unchecked, new_failures, verdict_of
from tests.flow.runs import (
    BROKEN,
    GREEN,
    RED_THROUGHOUT,
    after,
    evidence,
    implementing,
    junit,
    medium,
    path,
    simple,
    spoke,
    where,
)


def cut_short(check):
    return check.model_copy(update={"after": check.after.model_copy(update={"partial": True})})


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        (GREEN, "passed"),
        (BROKEN, "broken"),
        (Checked(command="make", after=CheckRun(passed=False)), "broken"),
        (junit(["a", "b"], ["a"]), "old_failures"),
        (junit(["a"], ["a", "b"]), "broken"),
        (junit(["a"], ["b"]), "broken"),
        (junit(["a"], []), "red_before_and_after"),
        (junit(["a"], None), "broken"),
        (junit(None, ["a"]), "red_before_and_after"),
        (cut_short(junit(["a"], ["a"])), "red_before_and_after"),
        (cut_short(junit(["a"], ["b"])), "broken"),
        (RED_THROUGHOUT, "red_before_and_after"),
        (Unchecked(why="no_check"), "unverified"),
        (Unchecked(why="cannot_start"), "unverified"),
    ],
)
def test_only_failures_that_the_change_brought_count(check, expected):
    assert verdict_of(check) == expected


def test_new_failures_are_named():
    assert new_failures(junit(["old"], ["old", "new"])) == ("new",)


def test_a_change_that_breaks_the_check_never_reaches_a_reviewer():
    assert path(implementing(), *[spoke, evidence(check=BROKEN)] * 3)[1::2] == [
        "implement",
        "implement",
        "failed",
    ]


@pytest.mark.parametrize("check", [junit(["old"], ["old"]), Unchecked(why="no_check")])
def test_old_failures_or_no_check_hold_nothing_up(check):
    assert where(after(medium(), spoke, evidence(check=check))) == "deliver checkpoint"


@pytest.mark.parametrize(("start", "then"), [(medium, "review"), (simple, "deliver checkpoint")])
def test_a_check_that_fails_before_and_after_sends_the_work_back_once(start, then):
    assert path(start(), *[spoke, evidence(check=RED_THROUGHOUT)] * 2)[1::2] == ["execute", then]


@pytest.mark.parametrize(
    ("path", "is_test"),
    [
        ("tests/data.json", True),
        ("pkg/test_calc.py", True),
        ("calc_test.go", True),
        ("web/app.spec.ts", True),
        ("conftest.py", True),
        ("src/CalcTest.java", True),
        ("contest/latest.py", False),
        ("calc.py", False),
    ],
)
def test_a_change_to_tests_is_noticed(path, is_test):
    assert bool(Evidence(undelivered=[FileChange(path=path, status="added")]).touched_tests) == is_test
