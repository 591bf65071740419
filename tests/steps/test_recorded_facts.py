"""A step goes by what was recorded, whatever a command, its output or a plan's wording looks like."""

from dataclasses import replace

import pytest

from core.agents.commands_run import commands_run
from core.agents.journal import Returned, Told
from core.flow.place import Place
from core.flow.reports import Plan
from core.flow.run import Run
from core.flow.signals import Spoke, Unusable
from core.flow.sizing import Estimate
from core.models.turns import Reply, ToolCall
from core.steps.parts.planning import vetted
from core.steps.role.lost_sandbox import counts_on_sandbox, told_with
from core.workspace.sandbox.kept_shell import GONE
from tests import replies
from tests.standins.model import call


def exchange(tool, text=""):
    return Reply(tool_calls=(ToolCall(id="1", name=tool, arguments="{}"),)), Returned(call_id="1", text=text)


def test_a_model_is_told_once_that_what_any_command_left_is_gone():
    ran, (asked, result) = exchange("run"), exchange("read_file", f"[{GONE}]\n")
    assert not counts_on_sandbox([asked, result])
    assert counts_on_sandbox([*ran, asked, result])
    assert not counts_on_sandbox([*ran, asked, told_with(result)])
    assert not counts_on_sandbox([*ran, Told(text=GONE)])
    assert counts_on_sandbox([*ran, Told(text=GONE), *ran])


async def test_a_commands_status_is_not_taken_from_a_failed_setups_output(begin, model):
    model.script(replies.estimate("simple"), call("run", command="true"), "Nothing to do.")
    task = begin("Add subtraction", setup="echo Exit status 1; false")
    while not isinstance(ending := (await task.step()).signals[-1], Spoke):
        pass
    assert "\nExit status 1" in model.requests[-1].text
    assert [(each.command, each.status) for each in ending.commands] == [("true", 0)]


def test_a_command_that_was_journaled_before_its_status_had_a_field_is_still_shown():
    asked, result = exchange("run", "Exit status 3\nExit status 0")
    stored = result.model_dump_json(exclude={"status"})
    assert [each.status for each in commands_run([asked, Returned.model_validate_json(stored)])] == [3]
    assert not commands_run([asked, Returned.model_validate_json(result.model_dump_json())])


@pytest.mark.parametrize(
    ("steps", "shown", "refused"),
    [
        (("PR 1: add one", "PR 2: add two"), (), True),
        (("PR 1: add one", "PR 1: test it"), (), False),
        (("PR #4 broke `add`: mend it", "PR #7 dropped its test: restore it"), (), False),
        (("PR #1 broke `add`: mend it", "PR #2 dropped its test: restore it"), (1, 2), False),
    ],
)
async def test_a_plan_may_cite_pull_requests_but_not_promise_several(begin, steps, shown, refused):
    task = begin("Mend it")
    place = Place(workspace="calc", read=tuple(f"https://forge.example/a/calc/pulls/{n}" for n in shown))
    estimate = Estimate(files=6, tool_calls=8, domain="known", risk="low", changes=True, reason="Large.")
    given = replace(task.given, run=Run(request="Mend it", place=place, estimate=estimate))
    report = await vetted(Plan(steps=steps, criteria=("It adds.",)), given, task.means)
    assert isinstance(report, Unusable) is refused
