import asyncio
from contextlib import AsyncExitStack, suppress

import pytest

from adapters.discord.adapter import DiscordAdapter
from core.chat.events import Address
from tests.recorder import Recorder
from tests.standins.discord import DiscordStandIn


@pytest.fixture
async def discord(request):
    """Parametrize it indirectly to give the stand-in options."""
    async with DiscordStandIn(**getattr(request, "param", {})) as standin:
        yield standin
    assert standin.violations == []
    assert standin.pings == []


@pytest.fixture
def adapter_for(discord):
    def build(servers=None, **settings):
        env = discord.env | settings
        return DiscordAdapter(
            env["DISCORD_TOKEN"],
            api_url=env["DISCORD_API_URL"],
            gateway_url=env["DISCORD_GATEWAY_URL"],
            servers=frozenset([env["MASTERMIND_DISCORD_SERVERS"]] if servers is None else servers),
        )

    return build


@pytest.fixture
async def platform(adapter_for):
    """A worker's: it never opens a socket."""
    async with adapter_for() as adapter:
        yield adapter.platform


@pytest.fixture
async def listen(discord, adapter_for):
    """Starts a replica, and returns its `Recorder` with the adapter and the listening task on it."""

    async def stop(task):
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    async def start(**options):
        before = discord.connections
        recorder = Recorder(discord, await stack.enter_async_context(adapter_for(**options)))
        recorder.task = asyncio.create_task(recorder.adapter.gateway.listen(recorder))
        stack.push_async_callback(stop, recorder.task)
        await discord.until(lambda: discord.connections > before)
        return recorder

    async with AsyncExitStack() as stack:
        yield start


@pytest.fixture
async def bot(listen):
    return await listen()


@pytest.fixture
async def address(discord):
    """Where a reply to a message in #dev goes. Its thread does not exist yet."""
    sent = await discord.say("a task")
    return Address(platform="discord", channel=discord.id_of("dev"), thread=sent.thread)
