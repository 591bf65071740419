"""What a thread is told where silence would mislead it."""

from tests import replies
from tests.standins.model import Failure, Scripted, Silence


async def test_work_that_failed_review_is_flagged_when_a_small_follow_up_carries_it(idle_bot, chat, model):
    await idle_bot.start(check=None)
    model.script(replies.estimate("medium", risk="medium"), replies.findings(), replies.ADD_SUBTRACT)
    model.script(*["Done.", replies.review("FAIL", "It loses data.")] * 3)
    asked = await chat.say("Add subtract")
    await chat.wait_for(asked.thread, "Failed")

    model.script(replies.estimate("simple"), replies.write("n.txt"), "Added.")
    await chat.say("Add n.txt", thread=asked.thread)
    card = await chat.wait_for(asked.thread, "Ready to deliver")
    assert "needed a review and did not pass one" in card.text


async def test_a_diff_that_had_a_secret_taken_out_says_so(bot, chat, model):
    model.script(replies.estimate("simple"), replies.write("a.txt", model.env["OPENAI_API_KEY"]), "Saved.")
    asked = await chat.say("Save it")
    card = await chat.wait_for(asked.thread, "Ready to deliver", button="Reject")
    await chat.click(card, "Reject")
    await chat.wait_for(asked.thread, "Nothing was delivered")
    assert "differs from the real files" in card.text


async def test_steering_a_run_that_only_reads_says_that_it_cannot_change_anything(bot, chat, model):
    model.script(replies.estimate("simple", changes=False), Silence())
    asked = await chat.say("Audit calc.py")
    await model.until(lambda: len(model.requests) == 2)
    await chat.say("and fix what you find", thread=asked.thread)
    assert "only reads" in (await chat.wait_for(asked.thread, "Noted")).text


async def test_asking_why_after_sizing_failed_leaves_retry_working(bot, chat, model):
    model.script(Failure(500), Failure(500), "The provider was down.", Scripted(text="Second time lucky."))
    asked = await chat.say("Explain the calculator")
    await chat.wait_for(asked.thread, "Failed")
    await chat.say("why?", thread=asked.thread)
    await chat.wait_for(asked.thread, "provider was down")
    await chat.say("retry", thread=asked.thread)
    await chat.wait_for(asked.thread, "Second time lucky.")
    assert "<request>\nExplain the calculator" in model.requests[-1].text


async def test_the_commit_is_named_by_the_estimate_not_by_a_bare_reply(idle_bot, chat, model, project):
    await idle_bot.start(check=None)
    model.script(replies.estimate("simple", title="Add subtract"), replies.ADD_SUBTRACT, "Added.")
    asked = await chat.say("the first one")
    await chat.click(await chat.wait_for(asked.thread, button="Approve"), "Approve")
    await chat.wait_for(asked.thread, "Delivered")
    assert project.git("log", "-1", "--format=%s", *project.branches) == "Add subtract"
