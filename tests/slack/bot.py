"""The real adapter against the stand-in, with a reception that records."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from adapters.slack.adapter import SlackAdapter
from core.chat.posts import Bubble, Button
from tests.recorder import OPENS_A_FORM, Recorder
from tests.waiting import eventually

either_way = pytest.mark.parametrize("slack", ["socket", "http"], indirect=True)

CARD = Bubble(
    marker="0123456789abcdef0123",
    title="Plan",
    text="Fix a &lt; b",
    footer="COMPLEX",
    card=True,
    buttons=(
        Button(label="Approve", token="yes:1", style="primary"),
        Button(label="Revise", token=OPENS_A_FORM),
    ),
)


def adapter_for(slack, groups=(), **settings):
    env = slack.env | settings
    return SlackAdapter(
        env["SLACK_BOT_TOKEN"],
        app_token=env.get("SLACK_APP_TOKEN"),
        signing_secret=env.get("SLACK_SIGNING_SECRET"),
        api_url=env["SLACK_API_URL"],
        groups=frozenset(groups),
    )


def server_for(adapter):
    app = web.Application()
    app.router.add_post("/slack/events", adapter.handle_http)
    return TestServer(app)


@asynccontextmanager
async def running(slack, groups=()):
    async with AsyncExitStack() as stack:
        adapter = await stack.enter_async_context(adapter_for(slack, groups))
        bot = Recorder(slack, adapter)
        bot.listening = asyncio.create_task(adapter.gateway.listen(bot))
        try:
            await eventually(lambda: adapter.gateway.connected)
            if "SLACK_SIGNING_SECRET" in slack.env:
                server = await stack.enter_async_context(server_for(adapter))
                slack.deliver_over_http(server.make_url("/slack/events"))
            yield bot
        finally:
            if bot.listening.cancel():
                with suppress(asyncio.CancelledError):
                    await bot.listening
