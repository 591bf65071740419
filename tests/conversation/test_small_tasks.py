"""A task costs only as much as its size needs."""

import pytest

from tests import replies


async def test_a_question_costs_one_model_call_and_gets_one_message(bot, chat, model):
    model.script("A mutex lets one thread in at a time.")
    asked = await chat.say("What is a mutex?")
    answer = await chat.wait_for(asked.thread, "one thread in at a time")
    await bot.stop()

    assert chat.posts(asked.thread) == [answer]
    assert "SIMPLE" in answer.text and "no files were read" in answer.text
    [request] = model.requests
    assert request.tools == ["schedule", "estimate"]
    assert "calc.py" in request.text
    assert request.size <= 4000


async def test_reading_a_file_costs_two_model_calls(bot, chat, model):
    model.script(replies.estimate("simple", changes=False, read=["README.md"]), "It is Heron.")
    asked = await chat.say("What is the release called?")
    answer = await chat.wait_for(asked.thread, "It is Heron.")
    await bot.stop()

    assert chat.posts(asked.thread) == [answer]
    assert "no files were read" not in answer.text
    _, reading = model.requests
    assert "The release name is Heron." in reading.text
    assert "write_file" not in reading.tools


@pytest.mark.parametrize(("risk", "reviewed"), [("low", False), ("medium", True)])
async def test_a_medium_run_has_a_reviewer_only_when_critical(bot, chat, model, risk, reviewed):
    model.script(replies.estimate("medium", risk=risk), replies.findings(), replies.ADD_SUBTRACT, "Added it.")
    model.respond = replies.review()
    asked = await chat.say("Add subtract")
    card = await chat.wait_for(asked.thread, "Ready to deliver")

    assert any("report_review" in request.tools for request in model.requests) == reviewed
    assert ("Reviewer: PASS" in card.text) == reviewed
