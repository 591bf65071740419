import asyncio
import json
from contextlib import AsyncExitStack
from datetime import timedelta

import aiohttp
import pytest

from core.chat.platform import Refused
from tests.recorder import Recorder
from tests.slack.bot import adapter_for, either_way, running, server_for
from tests.standins.slack.delivery import signature_headers
from tests.waiting import eventually

over_http = pytest.mark.parametrize("slack", ["http"], indirect=True)
CHALLENGE = json.dumps({"type": "url_verification", "challenge": "c0de"})


async def post(url, body, headers):
    async with aiohttp.ClientSession() as session, session.post(url, data=body, headers=headers) as reply:
        return reply.status, await reply.text()


def sockets_opened(slack):
    return [method for method, _ in slack.calls].count("apps.connections.open")


@either_way
async def test_an_event_that_was_not_stored_comes_again(slack, bot):
    slack.redeliver_after = 0.1
    bot.failures = 2
    sent = await slack.say("hello", direct=True)
    assert [event.id for event in await bot.heard()] == [sent.id]


async def test_a_bot_that_stops_while_storing_leaves_the_event_to_the_next(slack):
    slack.redeliver_after = 0.1
    storing = asyncio.Event()

    async def hang(event):
        storing.set()
        await asyncio.Event().wait()

    async with running(slack) as first:
        first.accept = hang
        sent = await slack.say("hello", direct=True)
        await storing.wait()
    assert not first.adapter.gateway.connected
    async with running(slack) as second:
        assert [event.id for event in await second.heard()] == [sent.id]


async def test_a_dropped_socket_reconnects_through_faults_and_misses_nothing(slack, bot):
    slack.fail("apps.connections.open", 500)
    await slack.drop_sockets()
    sent = await slack.say("hello")
    assert [event.id for event in await bot.heard()] == [sent.id]


@pytest.mark.parametrize("reason", ["warning", "refresh_requested"])
async def test_the_socket_is_replaced_when_slack_asks(slack, bot, reason):
    await slack.disconnect(reason)
    await slack.until(lambda: sockets_opened(slack) == 2)
    await slack.say("hello")
    assert len(await bot.heard()) == 1


async def test_a_silent_socket_is_noticed_and_replaced(slack, monkeypatch):
    monkeypatch.setattr("adapters.slack.socket_mode.HEARTBEAT", timedelta(seconds=0.3))
    async with running(slack) as bot:
        slack.silence_sockets()
        await eventually(lambda: not bot.adapter.gateway.connected)
        await slack.say("hello")
        assert len(await bot.heard()) == 1
        await eventually(lambda: bot.adapter.gateway.connected)


async def test_an_eleventh_gateway_says_why_it_is_not_connected(slack, caplog):
    async with AsyncExitStack() as stack:
        for _ in range(10):
            await stack.enter_async_context(running(slack))
        extra = await stack.enter_async_context(adapter_for(slack))
        listening = asyncio.create_task(extra.gateway.listen(Recorder(slack, extra)))
        await eventually(lambda: "10 sockets" in caplog.text)
        assert (slack.connections, extra.gateway.connected) == (10, False)
        listening.cancel()
        await asyncio.wait([listening])


async def test_socket_mode_turned_off_ends_listening(slack, bot):
    await slack.disconnect("link_disabled")
    with pytest.raises(Refused, match="Socket Mode is off"):
        await bot.listening


async def test_an_app_token_revoked_later_ends_listening(slack, bot):
    slack.fail("apps.connections.open", "token_revoked")
    await slack.drop_sockets()
    with pytest.raises(Refused, match="SLACK_APP_TOKEN"):
        await bot.listening


@pytest.mark.parametrize("token", ["xapp-wrong", "xoxb-stand-in", None])
async def test_a_wrong_or_missing_app_token_is_refused(slack, token):
    async with adapter_for(slack, SLACK_APP_TOKEN=token) as adapter:
        with pytest.raises(Refused, match="SLACK_APP_TOKEN"):
            await adapter.gateway.listen(Recorder(slack, adapter))


@pytest.mark.parametrize("token", ["xoxb-wrong", "xapp-stand-in", "“xoxb-stand-in”", "xoxb-stand\n-in"])
async def test_a_wrong_bot_token_is_refused_on_entry(slack, token):
    with pytest.raises(Refused, match=r"SLACK_BOT_TOKEN.*xoxb-"):
        await adapter_for(slack, SLACK_BOT_TOKEN=token).__aenter__()


@over_http
async def test_slack_can_verify_the_url(slack, bot):
    status, text = await post(slack.delivery.url, CHALLENGE, signature_headers(CHALLENGE))
    assert (status, json.loads(text)) == (200, {"challenge": "c0de"})


@over_http
async def test_a_request_that_is_not_freshly_signed_is_turned_away(slack, bot):
    for body, headers in [
        (CHALLENGE, {}),
        (CHALLENGE, signature_headers(CHALLENGE, secret="another")),
        (CHALLENGE, signature_headers(CHALLENGE, age=400)),
        (b"{\xff", signature_headers(CHALLENGE)),
    ]:
        assert (await post(slack.delivery.url, body, headers))[0] == 401


@over_http
async def test_requests_are_put_off_until_the_bot_listens(slack):
    async with adapter_for(slack) as adapter, server_for(adapter) as server:
        status, _ = await post(server.make_url("/slack/events"), CHALLENGE, signature_headers(CHALLENGE))
        assert (status, adapter.gateway.connected) == (503, False)
