import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from core.flow.checkpoints import Choice
from core.flow.evidence import CheckVerdict, Gate
from core.flow.rules import advance
from core.flow.run import Working
from core.flow.signals import Decision
from core.steps.deliver.change import wrapped
from core.views import phases
from core.wording import Words
from tests import replies
from tests.flow import runs
from tests.standins.model import call

RUFF = f"{sys.executable} -m ruff"
COMMIT_MSG = """#!/bin/sh
grep -q '^feat: ' "$1" || { echo 'Start with feat:'; exit 1; }
! grep '.\\{73\\}' "$1"
"""


async def test_a_change_is_formatted_sent_back_by_its_gates_and_delivered_as_it_passed(begin, model, project):
    hook = project.path / ".git/hooks/commit-msg"
    hook.write_text(COMMIT_MSG)
    hook.chmod(0o755)
    model.script(
        replies.estimate("medium"),
        replies.findings(),
        call("write_file", path="shop.py", content="import os\nname='shop'\n"),
        call("finish", summary="Added it.", commit="Add a shop"),
        call("edit_file", path="shop.py", old="import os\n\n", new=""),
        call("finish", summary="Added it. " * 12, commit="feat: add a shop"),
        replies.review(),
    )
    lint = f"{RUFF} check --no-cache --select F401 ."
    task = begin("Add a shop", lint=lint, format=f"{RUFF} format --no-cache {{files}}")
    while isinstance(task.run.state, Working):
        await task.step()
    retry = model.requests[4].text
    assert "F401" in retry and "Start with feat:" in retry and 'name = "shop"' in retry
    assert task.run.evidence.green
    assert [(gate.kind, gate.files) for gate in task.run.evidence.gates] == [
        ("lint", ()),
        ("hook", ()),
        ("format", ("shop.py",)),
    ]
    task.signal(Decision(task.run.state.number, Choice.APPROVE))
    task.given = replace(task.given, approved=datetime.now(UTC))
    await task.step()
    assert project.delivered("shop.py").strip() == 'name = "shop"'


def test_only_the_prose_of_a_commits_body_is_wrapped():
    long = " ".join(["word"] * 16)
    whole = f"https://example.com/{'a-' * 40}\n\n    {long}\n```\n{long}\n```\nCo-authored-by: {long}"
    assert wrapped(f"- {long}\n{whole}") == f"- {long[10:]}\n  word word\n{whole}"


@pytest.mark.parametrize("check", [runs.GREEN, runs.BROKEN], ids=["alone", "beside a broken check"])
def test_the_thread_is_told_which_gate_sent_a_change_back(check):
    gate = Gate(kind="lint", name="eslint .", outcome=CheckVerdict.BROKEN, output="a.js:1 unused")
    found, before = runs.evidence(check=check).with_gates([gate]), runs.medium()
    before = advance(before, runs.spoke(before))
    told = phases.reply(before, advance(before, found), found, Words("en"))
    assert "`eslint .`" in told.text and "a.js:1 unused" in told.text
