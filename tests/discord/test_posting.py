import asyncio

import pytest

from core.chat.platform import Refused, TryAgain
from core.chat.posts import Bubble, Button, File, Post, Upload

PLAIN = Bubble(marker="a" * 20, text="See https://example.com", footer="SIMPLE · 1 s", topic="Fix\nthe bug")
BUTTONS = tuple(Button(label=f"Choice {n}", token=f"t{n}") for n in range(6))
CARD = Bubble(marker="b" * 20, text="Steps", title="Plan", footer="v1", card=True, buttons=BUTTONS)
UPLOAD = Upload(marker="c" * 20, file=File(name="change.diff", content=b"+1\n"))
each_part = pytest.mark.parametrize("part", [PLAIN, CARD, UPLOAD], ids=["plain", "card", "upload"])


async def test_the_first_post_opens_the_thread_and_later_ones_cost_one_request(discord, platform, address):
    message_id = await platform.send(address, PLAIN, again=False)
    discord.rest.requests.clear()
    await platform.send(address, UPLOAD, again=False)
    text, upload = discord.posts(address.thread)
    assert (text.id, text.marker) == (message_id, PLAIN.marker)
    assert text.text == "See https://example.com\n-# SIMPLE · 1 s"
    assert upload.files == {"change.diff": b"+1\n"}
    assert discord.world.channels[address.thread]["name"] == "Fix the bug"
    assert len(discord.rest.requests) == 1


@pytest.mark.parametrize(("topic", "name"), [(" \n", "Mastermind"), ("x" + "🙂" * 200, "x" + "🙂" * 49)])
async def test_any_topic_makes_a_valid_thread_name(discord, platform, address, topic, name):
    await platform.send(address, PLAIN.model_copy(update={"topic": topic}), again=False)
    assert discord.world.channels[address.thread]["name"] == name


@pytest.mark.parametrize(
    ("name", "shown"),
    [("año 1.md", "año 1.md"), ("src/a.py", "src_a.py"), ('a"b\r\n\\.txt', "a_b___.txt")],
)
async def test_a_file_of_any_name_is_uploaded(discord, platform, address, name, shown):
    await platform.send(address, Upload(marker="c" * 20, file=File(name=name, content=b"x")), again=False)
    assert discord.shown[0].files == {shown: b"x"}


async def test_two_processes_can_open_one_thread_at_once(discord, platform, adapter_for, address):
    async with adapter_for() as other:
        await asyncio.gather(
            platform.send(address, PLAIN, again=False), other.platform.send(address, CARD, again=False)
        )
    assert len(discord.posts(address.thread)) == 2


async def test_a_long_post_arrives_whole_and_within_the_limits(discord, platform, address):
    lines = [f"line{number:04}" for number in range(600)]
    for title in ("", "Result"):
        post = Post(id=title, title=title, text="\n".join(lines), footer="f" * 300, buttons=BUTTONS)
        discord.shown.clear()
        for part in platform.lay_out(post):
            await platform.send(address, part, again=False)
        assert all(line in discord.transcript(address.thread) for line in lines)


async def test_neither_a_post_nor_an_edit_can_ping(discord, platform, address):
    loud = Bubble(marker="d" * 20, text=f"@everyone <@{discord.id_of('ana')}> <@&{discord.id_of('leads')}>")
    await platform.edit(address, await platform.send(address, loud, again=False), loud)
    assert discord.shown[0].versions == [loud.text] * 2
    assert discord.pings == []


async def test_an_edit_turns_text_into_a_card_and_back(discord, platform, address):
    message_id = await platform.send(address, PLAIN, again=False)
    [shown] = discord.shown
    await platform.edit(address, message_id, CARD)
    assert (shown.text, len(shown.buttons)) == ("Plan\nSteps\nv1", 6)
    await platform.edit(address, message_id, PLAIN)
    assert (shown.text, shown.buttons) == (shown.versions[0], [])
    assert discord.payload(shown)["embeds"] == []
    assert discord.payload(shown)["flags"] == 4  # no link previews


async def test_an_edit_reopens_an_archived_thread_but_not_a_locked_one(discord, platform, address):
    message_id = await platform.send(address, CARD, again=False)
    discord.archive(address.thread)
    await platform.edit(address, message_id, CARD.model_copy(update={"text": "", "buttons": ()}))
    assert discord.transcript(address.thread) == "Plan\nv1"
    discord.archive(address.thread, locked=True)
    with pytest.raises(Refused, match="Unlock it"):
        await platform.edit(address, message_id, CARD)


async def test_a_message_is_acknowledged_with_a_reaction(discord, platform):
    sent = await discord.say("a task")
    await platform.acknowledge(sent.id)
    assert sent.reactions == ["👀"]


@each_part
@pytest.mark.parametrize("delay", [0, 3600], ids=["at once", "after the nonce lapsed"])
async def test_a_post_whose_reply_was_lost_is_not_repeated(discord, platform, address, part, delay):
    discord.world.lag = delay
    discord.lose_replies()
    with pytest.raises(TryAgain):
        await platform.send(address, part, again=False)
    discord.world.lag = 0
    assert [await platform.send(address, part, again=True)] == [shown.id for shown in discord.shown]


async def test_an_earlier_answer_with_the_same_words_does_not_swallow_a_retry(discord, platform, address):
    discord.world.lag = 3600
    await platform.send(address, PLAIN, again=True)
    await discord.say("status", thread=address.thread)
    discord.world.lag = 0
    await platform.send(address, PLAIN.model_copy(update={"marker": "e" * 20}), again=True)
    assert len(discord.shown) == 2


async def test_a_short_rate_limit_is_waited_out_and_a_long_one_says_how_long(discord, platform, address):
    discord.fail_posts(429, times=2)
    await platform.send(address, UPLOAD, again=False)
    assert discord.shown[0].files == {"change.diff": b"+1\n"}
    discord.rest.retry_after = 90
    discord.fail_posts(429)
    with pytest.raises(TryAgain) as caught:
        await platform.send(address, PLAIN, again=False)
    assert caught.value.after == 90


async def test_a_call_cancelled_in_a_global_rate_limit_does_not_block_the_next(
    discord, platform, address, caplog
):
    discord.rest.retry_after, discord.rest.global_limit = 20, True
    discord.fail_posts(429)
    sending = asyncio.create_task(platform.send(address, PLAIN, again=False))
    while "Global rate limit" not in caplog.text:
        await asyncio.sleep(0.01)
    sending.cancel()
    await asyncio.wait([sending])
    assert await platform.send(address, PLAIN, again=False) == discord.shown[0].id


async def test_a_server_error_can_be_tried_again(discord, platform, address):
    discord.fail_posts(503)
    with pytest.raises(TryAgain, match="503"):
        await platform.send(address, PLAIN, again=False)


@pytest.mark.parametrize(
    ("denied", "part", "name"),
    [
        ("create_threads", PLAIN, "Create Public Threads"),
        ("send_in_threads", PLAIN, "Send Messages in Threads"),
        ("embed", CARD, "Embed Links"),
        ("attach", UPLOAD, "Attach Files"),
    ],
)
async def test_a_missing_permission_is_named(discord, platform, address, denied, part, name):
    discord.world.denied.add(denied)
    with pytest.raises(Refused, match=name):
        await platform.send(address, part, again=False)


async def test_a_deleted_request_is_refused_for_good(discord, platform, address):
    discord.world.messages[address.channel].clear()
    with pytest.raises(Refused, match="was deleted"):
        await platform.send(address, PLAIN, again=False)
