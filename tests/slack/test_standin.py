"""The stand-in must notice what a careless bot does, or the other tests prove nothing."""

import asyncio

import pytest
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.web.async_client import AsyncWebClient

from tests.slack.bot import running


@pytest.fixture
def client(slack):
    return AsyncWebClient(slack.env["SLACK_BOT_TOKEN"], slack.env["SLACK_API_URL"])


def section(text):
    return [{"type": "section", "text": {"type": "mrkdwn", "text": text}}]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ({"text": "x" * 4001}, "msg_too_long"),
        ({"text": "x", "blocks": section("x" * 3001)}, "invalid_blocks"),
    ],
)
async def test_a_broken_limit_is_refused_and_recorded(slack, client, content, error):
    posted = await client.chat_postMessage(channel=slack.id_of("dev"), text="short")
    with pytest.raises(SlackApiError, match=error):
        await client.chat_update(channel=posted["channel"], ts=posted["ts"], **content)
    assert slack.violations.pop().startswith("chat.update")
    assert slack.shown[0].versions == ["short"]


async def test_pings_are_recorded(slack, client):
    await client.chat_postMessage(channel=slack.id_of("dev"), text="<!channel>", blocks=section("@here"))
    assert slack.pings == ["<!channel>", "@here"]
    slack.pings.clear()


async def test_an_unknown_method_is_a_harmless_error(client):
    with pytest.raises(SlackApiError, match="unknown_method"):
        await client.emoji_list()


async def test_the_sdks_own_socket_client_can_hold_a_conversation(slack, client):
    async def answer(socket, request):
        await socket.send_socket_mode_response({"envelope_id": request.envelope_id})
        if (event := request.payload["event"])["type"] == "app_mention":
            await client.chat_postMessage(channel=event["channel"], thread_ts=event["ts"], text="pong")

    socket = SocketModeClient(slack.env["SLACK_APP_TOKEN"], web_client=client)
    socket.socket_mode_request_listeners.append(answer)
    sent = await slack.say("ping")
    try:
        await socket.connect()
        await slack.wait_for(sent.thread, "pong")
        await slack.settled()
    finally:
        await socket.close()
    assert slack.transcript(sent.thread) == "pong"


async def test_an_event_that_a_stuck_bot_holds_goes_to_another(slack, bot):
    slack.redeliver_after = 0.2
    held = []

    async def hang(event):
        held.append(event.id)
        await asyncio.Event().wait()

    async with running(slack) as stuck:
        stuck.accept = hang
        sent = {(await slack.say("hello", direct=True)).id for _ in range(20)}
        assert {event.id for event in await bot.heard()} == sent
    assert held
