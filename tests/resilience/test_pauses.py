"""A run that waits, for a model or for an answer, is stored state that any replica can take up."""

import asyncio

import pytest

from core.workspace.copies.copy import Copy
from tests import replies
from tests.resilience.scenes import at_the_deliver_card, on_one_platform
from tests.standins.model import Failure, Silence, call

pytestmark = [on_one_platform, pytest.mark.timeout(400)]
REVIEWED = (replies.estimate("medium", risk="medium"), replies.findings(), replies.ADD_SUBTRACT, "Added it.")


async def test_a_short_outage_at_the_reviewer_is_waited_out_and_told_once(replicas, chat, model, monkeypatch):
    monkeypatch.setenv("MASTERMIND_OUTAGE_WAIT", "1m")
    await replicas.start()
    model.script(*REVIEWED, Failure(503), Failure(503), replies.review())
    asked = await chat.say("Add subtract")

    await chat.wait_for(asked.thread, "Ready to deliver", button="Approve")
    assert chat.transcript(asked.thread).count("503") == 1


async def test_retry_after_a_long_outage_resumes_the_same_phase(replicas, chat, model):
    await replicas.start()
    model.script(*REVIEWED, Failure(503, retry_after=3600), replies.review())
    asked = await chat.say("Add subtract")
    await chat.wait_for(asked.thread, "Failed")
    await chat.say("retry", thread=asked.thread)

    await chat.wait_for(asked.thread, "Ready to deliver", button="Approve")
    assert model.requests[-1].messages == model.requests[-2].messages


async def test_a_question_and_an_outage_survive_a_kill_with_no_call_repeated(
    replicas, chat, model, monkeypatch
):
    monkeypatch.setenv("MASTERMIND_OUTAGE_WAIT", "10m")
    monkeypatch.setenv("MASTERMIND_TAKEOVER_AFTER", "3s")
    first = await replicas.spawn()
    model.script(
        replies.estimate("simple"), call("ask", question="Which name?", options=["minus", "subtract"])
    )
    question = await chat.wait_for((await chat.say("Add an operation")).thread, button="subtract")
    model.script(replies.estimate("simple"), Failure(429, retry_after=8), "Nothing needs tidying.")
    outage = await chat.wait_for((await chat.say("Tidy up")).thread, "429")
    await first.stop()

    await replicas.start()
    await chat.wait_for(outage.thread, "Nothing needs tidying.")
    model.script(replies.ADD_SUBTRACT, "Added it.")
    await chat.click(question, "subtract")
    await chat.wait_for(question.thread, "Ready to deliver")

    _, asked, _, refused, answered, resumed, _ = model.requests
    assert answered.messages == refused.messages
    assert resumed.messages[: len(asked.messages)] == asked.messages
    assert "subtract" in resumed.messages[-1]["content"]


async def test_an_approval_is_delivered_while_a_silent_model_holds_a_question(replicas, chat, model):
    await replicas.start()
    card = await at_the_deliver_card(chat, model)
    model.script(Silence(), "It is safe.")
    await chat.say("Is it safe?", thread=card.thread)
    await model.until(lambda: len(model.requests) == 4)
    await chat.click(card, "Approve")

    await chat.wait_for(card.thread, "Delivered")
    assert "It is safe." in (await chat.wait_for(card.thread, "It is safe.")).text


async def test_during_a_delivery_status_and_stop_are_answered_and_a_task_waits(
    replicas, chat, model, monkeypatch, project
):
    slow_push, deliver = asyncio.Event(), Copy.deliver

    async def held(*arguments, **options):
        await slow_push.wait()
        return await deliver(*arguments, **options)

    monkeypatch.setattr(Copy, "deliver", held)
    await replicas.start()
    card = await at_the_deliver_card(chat, model)
    model.script("Paris.")
    await chat.click(card, "Approve")
    for text in ("What is the capital of France?", "status", "stop"):
        await chat.say(text, thread=card.thread)
    await chat.wait_for(card.thread, "cannot be stopped")
    await chat.wait_for(card.thread, "working: Delivery")

    slow_push.set()
    await chat.wait_for(card.thread, "Paris.")
    assert "def subtract" in project.delivered("calc.py")
