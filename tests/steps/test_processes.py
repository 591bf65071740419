"""Starting git is most of what a step costs, so it is not asked what is known."""

import asyncio
from collections import Counter

from core.flow.run import Working
from tests import replies


async def test_git_is_asked_each_question_about_a_change_once(begin, model, monkeypatch):
    started, start = Counter(), asyncio.create_subprocess_exec

    def counted(*arguments, **options):
        started[" ".join(arguments[3:])] += 1
        return start(*arguments, **options)

    monkeypatch.setattr(asyncio, "create_subprocess_exec", counted)
    model.script(replies.estimate("simple"), replies.ADD_SUBTRACT, "Added it.")
    task = begin("Add subtraction")
    while isinstance(task.run.state, Working):
        await task.step()

    assert task.run.evidence.unbroken
    for question in ("cat-file blob", "--numstat", "--git-path hooks"):
        assert {count for command, count in started.items() if question in command} == {1}
