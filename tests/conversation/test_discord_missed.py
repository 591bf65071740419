"""What is said on Discord while no gateway is connected is acted on later, once."""

import asyncio

import pytest
from redis import Redis

from adapters.discord.missed import Missed
from tests.conversation.threads import on_discord

pytestmark = on_discord
HELP = "Mention me with a task"


@pytest.fixture
def redis(redis_url):
    with Redis.from_url(redis_url) as client:
        yield client


async def helped(threads, **place):
    thread = await threads.open("help", **place)
    await thread.sees(HELP)
    return thread


async def start_and_catch_up(bot, threads, chat):
    """The bot reads archived threads last, so an answer in one shows that it has been everywhere."""
    archived = await threads.open("help", channel="forum")
    chat.archive(archived.id)
    await bot.start()
    await archived.sees(HELP)


async def test_mentions_in_every_kind_of_place_are_answered_once(bot, threads, chat):
    old, direct = await helped(threads), await helped(threads, direct=True)
    await bot.stop()
    await chat.say("help", thread=old.id)
    await chat.say("help", direct=True, mention=False)
    new = [
        await threads.open("help", **place)
        for place in ({}, {"role": True}, {"channel": "voice"}, {"thread": chat.private_thread()})
    ]
    chatter = await threads.open("help", mention=False)
    for _ in range(150):
        await chat.say("Lunch?", mention=False)

    for _ in range(2):
        await start_and_catch_up(bot, threads, chat)
        for thread in (old, direct):
            await chat.until(lambda t=thread: len(t.posts) > 1)
        await chat.until(lambda: all(thread.posts for thread in new))
        await bot.stop()
    assert [len(thread.posts) for thread in (old, direct, *new, chatter)] == [2, 2, 1, 1, 1, 1, 0]


async def test_a_session_that_cannot_be_resumed_is_made_up_for_though_history_fails_at_first(
    bot, threads, chat
):
    await threads.told("help", HELP)
    chat.gateway.go_down()
    missed = await threads.open("help")
    chat.rest.history_failures += [503] * 3
    chat.gateway.refusals = 0
    await missed.sees(HELP)


async def test_a_mention_that_is_over_a_day_old_is_left_alone(idle_bot, threads, chat):
    chat.world.lag = 25 * 3600
    stale = await threads.open("help")
    chat.world.lag = 23 * 3600
    recent = await threads.open("help")
    chat.world.lag = 0
    await idle_bot.start()
    await recent.sees(HELP)
    assert not stale.posts


@pytest.mark.parametrize("denied", [set(), {"react"}], ids=["with its reaction", "without"])
async def test_a_new_install_does_not_replay_what_an_earlier_one_handled(bot, threads, chat, redis, denied):
    chat.world.denied = denied
    handled = await helped(threads)
    await handled.say("help", HELP)
    await bot.stop()
    redis.flushall()
    missed = await threads.open("help")
    await start_and_catch_up(bot, threads, chat)
    await missed.sees(HELP)
    await handled.say("runs", "no runs")
    assert len(handled.posts) == 3


async def test_after_an_upgrade_it_knows_the_direct_messages_that_had_runs(bot, threads, chat, redis):
    direct = await threads.open("What is a mutex?", "A lock.", direct=True)
    await direct.sees("A lock.")
    await bot.stop()
    assert redis.delete(*redis.keys("*:hearing-since:*"), *redis.keys("*:conversations:*")) == 2
    await chat.say("help", direct=True)
    await bot.start()
    await direct.sees(HELP)
    assert len(direct.posts) == 2


@pytest.mark.parametrize("way", ["word", "reaction"])
async def test_a_late_decision_counts_with_its_authors_roles(idle_bot, threads, chat, way):
    await idle_bot.start(toml=f'[access]\napprover_groups = ["{chat.id_of("leads")}"]')
    thread = await threads.at_delivery()
    await idle_bot.stop()
    if way == "word":
        await chat.say("approve", thread=thread.id, user="cleo")
    else:
        await chat.react(thread.card, "✅", user="cleo")
    await idle_bot.start()
    await thread.sees("Delivered")


async def test_a_late_decision_does_not_count_for_a_card_that_came_after_it(bot, threads, chat):
    thread = await threads.at_delivery()
    await bot.stop()
    card = int(thread.card.id.partition(":")[2])
    place, ana = chat.world.channels[thread.id], chat.world.user("ana")
    chat.world.add_message(place, ana, id=str(card - 1), content="approve", mentions=[chat.world.bot])
    await bot.start()
    await thread.sees("That was sent before")
    assert thread.card.buttons


async def test_a_new_message_does_not_overtake_a_missed_one(bot, threads, chat):
    thread = await threads.at_delivery()
    await bot.stop()
    await chat.say("reject", thread=thread.id)
    await bot.start()
    await thread.say("approve", "Nothing in this thread is waiting")
    assert "Rejected" in thread.transcript and "Delivered" not in thread.transcript


async def test_a_click_is_acknowledged_while_it_waits_behind_a_missed_message(
    bot, threads, chat, monkeypatch
):
    thread = await threads.at_delivery()
    await bot.stop()
    await chat.say("reject", thread=thread.id)
    clicked, events_in = asyncio.Event(), Missed.events_in

    async def slowly(*arguments):
        await clicked.wait()
        async for event in events_in(*arguments):
            yield event

    monkeypatch.setattr(Missed, "events_in", slowly)
    await bot.start()
    await chat.click(thread.card, "Approve")
    clicked.set()
    await thread.sees("Rejected")
    await thread.sees("out of date")
