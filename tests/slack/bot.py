"""The real adapter against the stand-in, with a reception that records."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from adapters.slack.adapter import SlackAdapter
from core.chat.posts import Bubble, Button, Form

either_way = pytest.mark.parametrize("slack", ["socket", "http"], indirect=True)

CARD = Bubble(
    marker="0123456789abcdef0123",
    title="Plan",
    text="Fix a &lt; b",
    footer="COMPLEX",
    card=True,
    buttons=(Button(label="Approve", token="yes:1", style="primary"), Button(label="Revise", token="form:1")),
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


async def eventually(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.002)


class Recorder:
    def __init__(self, slack, adapter):
        self.slack = slack
        self.adapter = adapter
        self.events = []
        self.failures = 0

    async def accept(self, event):
        if self.failures:
            self.failures -= 1
            raise ConnectionError("The store is away.")
        self.events.append(event)

    def form_for(self, token):
        form = Form(title="What should change in this plan?", label="Feedback", submit="Send")
        return form if token.startswith("form:") else None

    async def heard(self):
        """The distinct events since the last call, once Slack has every acknowledgement."""
        await self.slack.settled()
        events, self.events = self.events, []
        return list(dict.fromkeys(events))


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
