import asyncio

import aiohttp
import pytest

from core.chat.events import Said
from core.chat.platform import Refused, TryAgain
from core.chat.posts import Bubble, File, Post, Upload
from tests.slack.bot import CARD, adapter_for

UPLOAD = Upload(marker="f" * 20, file=File(name="change.diff", content=b"+\xff\n"))
FULL = Bubble(marker=CARD.marker, title="t" * 150, text="@here " * 500, footer="f" * 300)
either_part = pytest.mark.parametrize("part", [CARD, UPLOAD], ids=["bubble", "upload"])


async def test_a_card_shows_whole_and_does_not_come_back_as_an_event(slack, bot, platform, address):
    sent = await platform.send(address, CARD, again=False)
    [shown] = slack.posts(address.thread)
    assert (shown.id, shown.text, shown.marker) == (sent, "Plan\nFix a &lt; b\nCOMPLEX", CARD.marker)
    assert shown.buttons == ["Approve", "Revise"]
    arguments = dict(slack.calls)["chat.postMessage"]
    assert (arguments["unfurl_links"], arguments["unfurl_media"]) == (False, False)
    assert await bot.heard() == []


async def test_the_bot_does_not_hear_itself_in_a_direct_message(slack, bot, platform):
    await slack.say("hello", direct=True)
    [message] = await bot.heard()
    await platform.edit(message.address, await platform.send(message.address, CARD, again=False), FULL)
    await platform.send(message.address, UPLOAD, again=False)
    assert await bot.heard() == []


async def test_a_long_post_arrives_whole_and_pings_nobody(slack, platform, address):
    lines = [f"line{number}x <!channel> <@U123> @everyone" for number in range(150)]
    for part in platform.lay_out(Post(id="p", title="<!here>", text="\n\n".join(lines), footer="<!here>")):
        await platform.send(address, part, again=False)
    assert all(f"line{number}x" in slack.transcript(address.thread) for number in range(150))
    assert slack.pings == []


@pytest.mark.parametrize("rejections", [0, 1])
async def test_an_edit_to_the_largest_bubble_drops_the_buttons_and_loses_nothing(
    slack, platform, address, rejections
):
    sent = await platform.send(address, CARD, again=False)
    slack.reject_blocks(rejections)
    await platform.edit(address, sent, FULL)
    [shown] = slack.shown
    assert (shown.text, shown.buttons) == (f"{FULL.title}\n{FULL.text}\n{FULL.footer}", [])


async def test_rejected_blocks_go_as_plain_text_that_can_be_found_again(slack, platform, address):
    slack.reject_blocks()
    sent = await platform.send(address, CARD, again=False)
    assert await platform.send(address, CARD, again=True) == sent
    assert [shown.text for shown in slack.shown] == ["Plan\nFix a &lt; b\nCOMPLEX"]


@either_part
@pytest.mark.parametrize(("status", "after"), [(429, 1), (500, None)])
async def test_a_passing_fault_is_one_attempt(slack, platform, address, part, status, after):
    slack.fail_posts(status)
    with pytest.raises(TryAgain) as fault:
        await platform.send(address, part, again=False)
    assert (fault.value.after, slack.shown) == (after, [])
    await platform.send(address, part, again=True)
    assert len(slack.shown) == 1


@either_part
@pytest.mark.parametrize("keeps_metadata", [True, False])
async def test_a_lost_reply_makes_no_second_post(slack, platform, address, part, keeps_metadata):
    slack.keeps_metadata = keeps_metadata
    slack.seed(address.thread, map(str, range(450)))
    slack.lose_replies()
    with pytest.raises(TryAgain):
        await platform.send(address, part, again=False)
    await platform.send(address, part, again=True)
    assert len(slack.shown) == 1
    await platform.send(address, part.model_copy(update={"marker": "e" * 20}), again=True)
    assert len(slack.shown) == 2


async def test_a_marker_in_another_bots_message_does_not_count(slack, platform, address):
    blocks = [{"type": "divider", "block_id": CARD.marker}]
    await slack.say("copy", user="robot", thread=address.thread, mention=False, blocks=blocks)
    assert await platform.send(address, CARD, again=True) == slack.shown[0].id


async def test_a_post_is_not_lost_because_its_thread_cannot_be_read(slack, platform, address):
    slack.scopes.remove("channels:history")
    assert await platform.send(address, CARD, again=True) == slack.shown[0].id


@pytest.mark.parametrize(
    ("outcome", "kind", "fix"),
    [
        ("not_in_channel", Refused, "/invite"),
        ("token_revoked", Refused, "Bot User OAuth Token"),
        ("restricted_action", Refused, "admin"),
        (404, Refused, "SLACK_API_URL"),
        ("internal_error", TryAgain, "Try again"),
    ],
)
async def test_an_error_names_its_cause_and_fix(slack, platform, address, outcome, kind, fix):
    slack.fail("chat.postMessage", outcome)
    with pytest.raises(kind, match=f"{outcome}.*{fix}"):
        await platform.send(address, CARD, again=False)


async def test_a_server_that_never_answers_is_a_passing_fault(slack, monkeypatch):
    monkeypatch.setattr("adapters.slack.api.TIMEOUT", aiohttp.ClientTimeout(total=0.1))

    async def stay_silent(reader, writer):
        await reader.read()
        writer.close()
        hung_up.set()

    hung_up = asyncio.Event()
    async with await asyncio.start_server(stay_silent, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        with pytest.raises(TryAgain, match="SLACK_API_URL"):
            await adapter_for(slack, SLACK_API_URL=url).__aenter__()
        await hung_up.wait()


async def test_a_rate_limit_says_how_long_to_wait(slack, platform, address):
    slack.rate_limits["chat.postMessage"] = (1, 60)
    await platform.send(address, CARD, again=False)
    with pytest.raises(TryAgain) as fault:
        await platform.send(address, FULL, again=False)
    assert 1 < fault.value.after <= 60


async def test_acknowledging_twice_leaves_one_reaction(slack, platform):
    sent = await slack.say("hello")
    await platform.acknowledge(sent.id)
    await platform.acknowledge(sent.id)
    assert sent.reactions == ["👀"]


async def test_a_hundred_threads_are_served_at_once(slack, bot, platform):
    threads = {(await slack.say(str(number))).thread for number in range(100)}
    await asyncio.gather(*(platform.send(event.address, CARD, again=False) for event in await bot.heard()))
    assert {shown.thread for shown in slack.shown} == threads


@pytest.mark.parametrize("limit", [3, 1000])
async def test_history_pages_to_the_latest_messages_before_the_mention(slack, platform, address, limit):
    slack.seed(address.thread, map(str, range(450)))
    sent = await slack.say("now", thread=address.thread)
    slack.seed(address.thread, ["later"])
    history = await platform.history(address, sent.id, limit)
    assert [said.text for said in history] == ["@mastermind hello", *map(str, range(450))][-limit:]
    assert history[-1].author == "ben"


async def test_history_has_the_full_text_of_cards_and_alerts(slack, platform, address):
    me, robot = slack.id_of("bot"), slack.id_of("robot")
    card = await platform.send(address, CARD, again=False)
    alert = {"title": "Disk full", "fields": [{"title": "Host", "value": "db"}], "fallback": "Alert"}
    posted = await slack.say("", user="robot", thread=address.thread, mention=False, attachments=[alert])
    sent = await slack.say("now", thread=address.thread)
    assert await platform.history(address, sent.id, 2) == [
        Said(author="mastermind", text="Plan\nFix a < b\nCOMPLEX", own=True, bot=True, id=card, author_id=me),
        Said(author="robot", text="Disk full\nHost: db", bot=True, id=posted.id, author_id=robot),
    ]
