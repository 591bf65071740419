"""Who may use the bot, and who may decide."""

from tests import replies

WELCOME = "Mention me with a task"


async def test_by_default_members_are_served_and_outsiders_are_not(bot, threads, model):
    await threads.told("help", WELCOME, user="ben", channel="ops")
    await threads.told("help", WELCOME, user="ben", direct=True)
    await threads.told("Print the README", "only work for members", user="outsider", direct=True)
    assert not model.requests


async def test_channels_users_groups_and_direct_messages_can_be_limited(idle_bot, threads, chat, model):
    ana, dev, leads = map(chat.id_of, ("ana", "dev", "leads"))
    await idle_bot.start(
        f'[access]\nchannels = ["{dev}"]\nusers = ["{ana}"]\ngroups = ["{leads}"]\ndirect_messages = false'
    )
    await threads.told("help", WELCOME)
    await threads.told("help", WELCOME, user="cleo")
    await threads.told("Fix it", "not among the people", chat.id_of("ben"), user="ben")
    await threads.told("Fix it", "I do not work here", channel="ops")
    await threads.told("Fix it", "I do not work here", direct=True)
    assert not model.requests


async def test_a_named_outsider_and_a_named_approver_are_let_in(idle_bot, threads, chat):
    users = [chat.id_of("ana"), chat.id_of("outsider")]
    await idle_bot.start(f'[access]\nusers = {users}\napprovers = ["{chat.id_of("ben")}"]')
    await threads.told("help", WELCOME, user="outsider", direct=True)
    thread = await threads.at_delivery()
    await thread.press("Approve", "not among the people", user="cleo")
    await thread.press("Approve", "Delivered", user="ben")


async def test_with_self_approval_off_only_another_approver_can_approve(
    idle_bot, threads, chat, model, project
):
    ana, leads = chat.id_of("ana"), chat.id_of("leads")
    await idle_bot.start(
        f'[access]\nself_approval = false\napprovers = ["{ana}"]\napprover_groups = ["{leads}"]'
    )
    thread = await threads.at_delivery()
    await thread.press("Approve", "Self-approval is off")
    await thread.say("stop", "Stopped")
    model.script(replies.estimate("simple"), "It is there.")
    await thread.say("retry", "Ready to deliver", user="cleo")
    await thread.say("approve", "Self-approval is off")
    assert not project.branches
    await chat.react(thread.card, "✅", user="cleo")
    await thread.sees("Delivered")
    assert "approved by cleo" in thread.card.text.lower()
