"""A slip whose meaning is plain is accepted, in tools and in reports."""

import json

import pytest

from core.agents.parse_report import read_report
from core.agents.roles import ROLES, report_spec
from core.flow.run import Phase
from core.tools.arguments import parse_arguments
from core.tools.toolset import ToolError
from core.tools.workspace_tools import CALLS

SIZE = {"files": 1, "tool_calls": 1, "domain": "known", "risk": "low", "changes": True}
PROOF = {"criterion": "c", "evidence": "e"}


@pytest.mark.parametrize(
    ("phase", "slip", "meant"),
    [
        (Phase.SIZE, SIZE | {"read": "[]"}, SIZE),
        (Phase.SIZE, SIZE | {"read": '["a.py"]'}, SIZE | {"read": ["a.py"]}),
        (Phase.SIZE, SIZE | {"read": "a.py", "title": None}, SIZE | {"read": ["a.py"]}),
        (Phase.SIZE, SIZE | {"files": "1", "risk": "Low", "changes": "true", "high_impact": ""}, SIZE),
        (Phase.SIZE, {"arguments": SIZE}, SIZE),
        (Phase.SIZE, json.dumps(SIZE), SIZE),
        (Phase.EXPLORE, {"findings": ["- a", "- b"]}, {"findings": "- a\n- b"}),
        (Phase.PLAN, {"steps": "a", "criteria": "b", "risks": ""}, {"steps": ["a"], "criteria": ["b"]}),
        (Phase.REVIEW, {"evidence": PROOF, "verdict": "pass"}, {"evidence": [PROOF], "verdict": "PASS"}),
        (
            Phase.REVIEW,
            {"evidence": json.dumps([PROOF]), "Verdict": "FAIL"},
            {"evidence": [PROOF], "verdict": "FAIL"},
        ),
    ],
)
def test_a_report_with_a_slip_is_the_report_that_was_meant(phase, slip, meant):
    role = ROLES[phase]
    assert read_report(role, json.dumps(slip)) == role.report(**meant)


@pytest.mark.parametrize(
    ("tool", "slip", "meant"),
    [
        ("read_file", {"file_path": "a", "startLine": "3", "end_line": ""}, {"path": "a", "start_line": 3}),
        (
            "edit_file",
            {"path": "a", "old_string": "[1]", "new_string": "", "replace_all": "true"},
            {"path": "a", "old": "[1]", "new": "", "all": True},
        ),
        ("edit_file", {"path": "a", "old": 1, "new": "null"}, {"path": "a", "old": "1", "new": "null"}),
        ("run", {"cmd": "ls", "description": "List", "timeout": 5}, {"command": "ls"}),
        ("run", {"command": ["bash", "-lc", "ls 'a b'"]}, {"command": "bash -lc 'ls '\"'\"'a b'\"'\"''"}),
        ("move_file", {"source": "a", "destination": "b"}, {"path": "a", "to": "b"}),
    ],
)
def test_a_call_with_a_slip_is_the_call_that_was_meant(tool, slip, meant):
    assert parse_arguments(tool, CALLS[tool], json.dumps(slip)) == CALLS[tool](**meant)


def test_an_argument_that_would_change_the_meaning_is_not_ignored():
    with pytest.raises(ToolError, match="no argument `append`"):
        parse_arguments("write_file", CALLS["write_file"], '{"path": "a", "content": "x", "append": true}')


def test_a_field_named_title_stays_in_the_schema():
    schema = report_spec(ROLES[Phase.SIZE]).parameters
    assert schema["properties"]["title"]["type"] == "string" and "title" not in schema


def test_no_schema_holds_a_reference():
    assert "$ref" not in report_spec(ROLES[Phase.CRITIQUE]).model_dump_json()
