"""An app that the operator names can start a run. It never decides, and never loops with the bot."""

from tests import replies
from tests.conversation.threads import on_slack

WELCOME = "Mention me with a task"


async def start_with_robot(idle_bot, chat, more=""):
    await idle_bot.start(f'[access]\nbots = ["{chat.id_of("robot")}"]\n{more}')


async def test_an_app_that_is_not_named_gets_no_answer(bot, threads, model):
    thread = await threads.open("Why is the disk full?", user="robot")
    await thread.say("help", WELCOME)
    assert len(thread.posts) == 1 and not model.requests


async def test_a_named_app_starts_one_run_until_a_person_starts_another(idle_bot, threads, chat, model):
    await start_with_robot(idle_bot, chat)
    thread = await threads.open("Why is the disk full?", "Old logs.", user="robot")
    await thread.sees("Old logs.")
    await thread.say("Thank you. Why?", user="robot")
    model.script("Since May.")
    await thread.say("Since when?", "Since May.")
    model.script("More logs.")
    await thread.say("It is full again", "More logs.", user="robot")
    assert len(model.requests) == len(thread.posts) == 3


async def test_an_app_cannot_decide_on_its_run_and_with_no_approvers_any_member_can(
    idle_bot, threads, chat, project
):
    await start_with_robot(idle_bot, chat)
    thread = await threads.at_delivery(user="robot")
    await thread.say("approve", user="robot")
    await chat.react(thread.card, "✅", user="robot")
    await thread.say("stop", user="robot")
    await thread.say("help", WELCOME)
    assert thread.card.buttons and not project.branches
    await thread.press("Approve", "Delivered", user="ben")


@on_slack
async def test_where_there_are_approvers_only_they_decide_on_an_apps_run(idle_bot, threads, chat):
    await start_with_robot(idle_bot, chat, f'approvers = ["{chat.id_of("cleo")}"]')
    thread = await threads.at_delivery(user="robot")
    await thread.press("Approve", "Only", user="ben")
    await thread.press("Approve", "Delivered", user="cleo")


@on_slack
async def test_a_workflow_is_named_by_its_app_id_and_its_blocks_are_read(idle_bot, threads, chat, model):
    await idle_bot.start(f'[access]\nbots = ["A0ALERTS"]\nusers = ["{chat.id_of("ana")}"]')
    text = {"type": "mrkdwn", "text": f"<@{chat.id_of('bot')}> Disk full on db-1"}
    post = {"subtype": "bot_message", "app_id": "A0ALERTS", "blocks": [{"type": "section", "text": text}]}
    script = replies.estimate("simple", changes=False), "Old logs."
    await (await threads.open("", *script, user="robot", mention=False, **post)).sees("Old logs.")
    assert "Disk full on db-1" in model.requests[0].text


@on_slack
async def test_an_app_is_refused_in_silence_outside_the_chosen_channels(idle_bot, threads, chat, model):
    await start_with_robot(idle_bot, chat, f'channels = ["{chat.id_of("dev")}"]')
    thread = await threads.open("Why?", user="robot", channel="ops")
    await thread.say("help", "I do not work here")
    assert len(thread.posts) == 1 and not model.requests
