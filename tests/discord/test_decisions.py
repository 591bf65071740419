import pytest

from core.chat.events import Address
from core.chat.posts import Bubble, Button
from tests.recorder import OPENS_A_FORM

BUTTONS = (
    Button(label="Approve", token="approve", style="primary"),
    Button(label="Revise", token=OPENS_A_FORM),
)
CARD = Bubble(marker="c" * 20, text="The plan", title="Plan", card=True, buttons=BUTTONS)


@pytest.fixture
async def card(discord, platform, address):
    """Posted by one process, before any other listens."""
    await platform.send(address, CARD, again=False)
    return discord.shown[0]


async def test_a_button_works_on_a_process_that_never_saw_its_message(discord, address, card, bot):
    await discord.click(card, "Approve", user="cleo")
    event = bot.events.pop(0)
    assert (event.kind, event.address, event.token, event.feedback) == ("click", address, "approve", "")
    assert (event.author.groups, event.server) == ({discord.id_of("leads")}, discord.id_of("server"))


async def test_a_button_works_in_an_archived_thread(discord, address, card, listen):
    discord.archive(card.thread)
    bot = await listen()
    await discord.click(card, "Approve")
    assert (await bot.next()).address == address


async def test_a_form_is_one_click_with_its_feedback(discord, card, bot):
    await discord.click(card, "Revise", feedback="Skip step 2")
    event = bot.events.pop(0)
    assert (event.token, event.feedback, bot.events) == (OPENS_A_FORM, "Skip step 2", [])


async def test_cards_and_forms_leave_nothing_in_memory(discord, address, bot):
    await bot.adapter.platform.send(address, CARD, again=False)
    await discord.click(discord.shown[0], "Revise")
    await discord.click(discord.shown[0], "Approve")
    client = bot.adapter._client
    views = client._connection._view_store
    assert not (views._views or views._modals or client.cached_messages)


async def test_a_click_is_stored_before_it_is_acknowledged(discord, card, bot):
    bot.failures = 2
    await discord.click(card, "Approve")
    assert bot.events.pop(0).token == "approve"


async def test_replicas_give_each_act_the_same_event_and_lose_the_race_quietly(discord, card, listen, caplog):
    one, two = await listen(), await listen()
    await discord.click(card, "Revise", feedback="Shorter")
    await discord.click(card, "Approve")
    await discord.react(card, "👍")
    await discord.say("status", thread=card.thread)
    first, second = [{await bot.next() for _ in range(4)} for bot in (one, two)]
    assert first == second
    assert len({event.id for event in first}) == 4
    await discord.until(lambda: sum("/callback" in path for _, path in discord.rest.requests) == 6)
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


async def test_only_other_peoples_reactions_to_the_bots_messages_count(discord, card, bot):
    talk = await discord.say("talk", mention=False)
    await discord.react(talk, "✅")
    await bot.adapter.platform.acknowledge(card.id)
    await discord.react(card, "👍🏽", user="cleo")
    event = await bot.next()
    assert (event.platform, event.message_id, event.emoji) == ("discord", card.id, "👍🏽")
    assert (event.author.name, event.author.groups) == ("cleo", {discord.id_of("leads")})
    assert not bot.events


async def test_a_reaction_that_omits_the_messages_author_is_looked_up(discord, card, bot):
    channel, message = card.id.split(":")
    reaction = {"channel_id": channel, "message_id": message, "emoji": {"id": None, "name": "✅"}, "type": 0}
    where = {"user_id": discord.id_of("ana"), "guild_id": discord.id_of("server")}
    discord.gateway.dispatch("MESSAGE_REACTION_ADD", reaction | where)
    assert (await bot.next()).message_id == card.id


async def test_buttons_and_reactions_work_in_a_dm(discord, platform, listen):
    sent = await discord.say("a task", direct=True)
    address = Address(platform="discord", channel=sent.thread, thread=sent.thread)
    await platform.send(address, CARD, again=False)
    bot = await listen()
    await discord.click(discord.shown[0], "Approve")
    await discord.react(discord.shown[0], "✅")
    click, reaction = await bot.next(), await bot.next()
    assert (click.address, click.direct, click.author.outsider) == (address, True, False)
    assert (reaction.direct, reaction.author.outsider) == (True, False)
    assert await platform.name_of(reaction.author) == "ana"
