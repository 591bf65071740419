import asyncio

import pytest

from core.chat.platform import Refused
from tests.waiting import eventually


async def test_what_was_said_while_the_socket_was_down_is_replayed(discord, bot):
    await eventually(lambda: bot.adapter.gateway.connected)
    await discord.drop_sockets()
    await discord.say("anyone there?")
    assert (await bot.next()).text == "anyone there?"
    assert len(discord.gateway.identified) == 1


@pytest.mark.parametrize("discord", [{"heartbeat": 0.3}], indirect=True)
async def test_a_silently_dead_socket_is_replaced_and_is_not_connected_meanwhile(discord, bot):
    gateway = bot.adapter.gateway
    await eventually(lambda: gateway.connected)
    discord.gateway.refusals = 1000
    discord.silence_sockets()
    await discord.say("anyone there?")
    await eventually(lambda: not gateway.connected)
    discord.gateway.refusals = 0
    assert (await bot.next()).text == "anyone there?"
    await eventually(lambda: gateway.connected)


async def test_a_request_to_reconnect_resumes_the_session(discord, bot):
    await eventually(lambda: bot.adapter.gateway.connected)
    [socket] = discord.gateway.sockets
    socket.send(7)
    await discord.say("still there?")
    assert (await bot.next()).text == "still there?"
    assert len(discord.gateway.identified) == 1


async def test_a_forgotten_session_starts_afresh_with_the_apps_present_settings(discord, bot):
    await eventually(lambda: bot.adapter.gateway.connected)
    discord.world.message_content = False
    await discord.drop_sockets()
    discord.gateway.sessions.clear()
    await discord.until(lambda: discord.connections)
    await discord.say("hello")
    assert (await bot.next()).text == "hello"
    assert discord.gateway.identified == [46593, 13825]


async def test_a_gateway_that_is_down_at_the_start_is_tried_again(discord, listen):
    discord.gateway.refusals = 2
    bot = await listen()
    await discord.say("hello")
    assert (await bot.next()).text == "hello"


async def test_an_event_that_cannot_be_read_does_not_stop_the_next(discord, bot):
    discord.gateway.dispatch("MESSAGE_REACTION_ADD", {"guild_id": discord.id_of("server")})
    await discord.say("hello")
    assert (await bot.next()).text == "hello"


async def test_messages_outlast_a_restart_of_the_store_in_order(discord, bot):
    bot.failures = 3
    for text in "abc":
        await discord.say(text)
    assert [(await bot.next()).text for _ in range(3)] == ["a", "b", "c"]


async def test_stopping_stores_what_has_arrived_and_leaves_rest_working(discord, bot):
    bot.failures = 3
    sent = await discord.say("last words")
    await eventually(lambda: bot.failures < 3)
    bot.task.cancel()
    await asyncio.wait([bot.task])
    assert (bot.events.pop(0).text, bot.adapter.gateway.connected) == ("last words", False)
    await bot.adapter.platform.acknowledge(sent.id)
    assert sent.reactions == ["👀"]


async def test_a_token_that_is_reset_while_listening_is_refused(discord, adapter_for):
    async with adapter_for() as adapter:
        listening = asyncio.create_task(adapter.gateway.listen(None))
        await eventually(lambda: adapter.gateway.connected)
        discord.world.token = "another"
        await discord.drop_sockets()
        with pytest.raises(Refused, match="DISCORD_TOKEN"):
            await listening
