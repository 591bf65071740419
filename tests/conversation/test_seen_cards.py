"""A decision counts only if it was made after its card, with its diff, was shown."""

import asyncio
from unittest.mock import patch

import pytest
from redis import Redis

from adapters.slack.platform import SlackPlatform
from core.chat.platform import Refused, TryAgain
from core.engine.inbox import shown
from core.engine.outbox import live_updates, sender
from core.store import keys
from tests import replies
from tests.conversation.threads import change, on_slack
from tests.standins.model import Scripted, Silence
from tests.waiting import eventually

UPLOAD = "files.getUploadURLExternal"


def long_file(lines):
    return replies.write("table.py", "".join(f"row_{number} = {number}\n" for number in range(lines)))


@pytest.fixture
def held_cards(monkeypatch):
    """Slack rate-limits the Deliver card until `released` is set. `tried` is set at its first attempt."""
    tried, released, send = asyncio.Event(), asyncio.Event(), SlackPlatform.send

    async def limited(self, address, part, *, again):
        if getattr(part, "title", "") == "Ready to deliver" and not released.is_set():
            tried.set()
            raise TryAgain("rate-limited")
        return await send(self, address, part, again=again)

    monkeypatch.setattr(SlackPlatform, "send", limited)
    monkeypatch.setattr(sender, "PAUSES", (0.05,) * 2000)
    return tried, released


@pytest.fixture
def late_receipt(monkeypatch):
    """The Deliver card is in the thread, but its sender hears so only once the event is set."""
    heard, send = asyncio.Event(), SlackPlatform.send

    async def unanswered(self, address, part, *, again):
        sent = await send(self, address, part, again=again)
        if getattr(part, "title", "") == "Ready to deliver":
            await heard.wait()
        return sent

    monkeypatch.setattr(SlackPlatform, "send", unanswered)
    yield heard
    heard.set()


async def has_read_and_let_go(redis_url, chat, message):
    await chat.until(lambda: message.reactions)
    with Redis.from_url(redis_url) as redis:
        await eventually(lambda: not (redis.keys(keys.inbox("*")) or redis.keys(keys.lane("steps", "*"))))


@on_slack
async def test_a_message_that_waited_for_a_late_receipt_is_handled_once(
    bot, late_receipt, threads, chat, redis_url
):
    thread = await threads.at_delivery()
    await has_read_and_let_go(redis_url, chat, await chat.say("approve", thread=thread.id))
    late_receipt.set()
    await thread.sees("Delivered")
    await thread.say("runs", "Add subtraction")
    assert "Nothing in this thread is waiting" not in thread.transcript


@on_slack
async def test_stop_does_not_wait_for_a_late_receipt_and_ends_what_did(
    bot, late_receipt, threads, chat, model, project, redis_url
):
    thread = await threads.at_delivery()
    for text in ("approve", "Then add docs", "runs", "stop"):
        await has_read_and_let_go(redis_url, chat, await chat.say(text, thread=thread.id))
    late_receipt.set()
    await thread.sees("Stopped before")
    await thread.sees("Stopped")
    await thread.sees("Add subtraction")
    assert not project.branches and len(model.requests) == 3


@on_slack
async def test_a_late_receipt_wakes_the_decisions_that_wait_for_it_in_their_order(
    bot, late_receipt, threads, chat, project, redis_url
):
    thread = await threads.at_delivery()
    await chat.say("stop", thread=thread.id, user="ben")
    rejection = await chat.say("reject", thread=thread.id)
    await has_read_and_let_go(redis_url, chat, rejection)
    await chat.click(thread.card, "Approve")
    await has_read_and_let_go(redis_url, chat, rejection)
    late_receipt.set()
    await thread.sees("Rejected")
    await thread.sees("out of date")
    assert not project.branches


@on_slack
async def test_a_message_is_woken_by_a_successors_receipt_though_it_is_the_same(
    bot, threads, chat, redis_url, monkeypatch
):
    typed, send, record = [], SlackPlatform.send, sender._Sending._record

    async def refused_once(self, address, part, *, again):
        if getattr(part, "buttons", ()) and not typed:
            typed.append(await chat.say("approve", thread=thread.id))
            await has_read_and_let_go(redis_url, chat, typed[0])
            raise Refused("not_in_channel")
        return await send(self, address, part, again=again)

    async def after_a_predecessor(self, receipt):
        if receipt.state == "refused":  # Its wake-up is read only when the card is being sent again.
            with patch.object(shown, "awaits_receipt", return_value=True):
                await record(self, receipt)
                await has_read_and_let_go(redis_url, chat, typed[0])
        await record(self, receipt)

    monkeypatch.setattr(SlackPlatform, "send", refused_once)
    monkeypatch.setattr(sender._Sending, "_record", after_a_predecessor)
    thread = await threads.open("Add it", *change(replies.ADD_SUBTRACT))
    await thread.sees("decides nothing")
    await thread.sees("Ready to deliver")


async def test_a_reaction_to_a_preview_does_not_approve_the_card_after_it(
    bot, threads, chat, model, project, monkeypatch
):
    monkeypatch.setattr(live_updates, "FIRST_AFTER", 0)
    reacted = asyncio.Event()

    async def edit(_):
        await reacted.wait()
        return replies.ADD_SUBTRACT

    thinking = Scripted(text="Let me think. " * 60, calls=[replies.estimate("simple")], chunk_delay=0.01)
    thread = await threads.open("Add it", thinking, edit, "Added it.")
    preview = await thread.sees("Let me think")
    await chat.react(preview, "👍")
    reacted.set()
    card = await thread.sees("Ready to deliver")
    await thread.say("status", "waiting for delivery")
    assert card is not preview and preview.text == "See below."
    assert card.buttons and not project.branches


@on_slack
async def test_approve_typed_twice_while_posts_are_rate_limited_delivers_nothing(
    held_cards, bot, threads, chat, model, project
):
    tried, released = held_cards
    thread = await threads.at_plan()
    model.script(replies.ADD_SUBTRACT, "Added it.", replies.review(), replies.result())
    await thread.say("approve")
    await tried.wait()
    again = await chat.say("approve", thread=thread.id)
    await chat.until(lambda: again.reactions)
    released.set()
    await thread.sees("Ready to deliver")
    await thread.sees("sent before the card was shown")
    assert not project.branches
    await thread.say("approve", "Delivered")


@on_slack
async def test_approval_delivers_while_a_silent_model_is_answering_a_question(bot, threads, model, project):
    thread = await threads.at_delivery()
    model.script(Silence(), Silence())
    await thread.say("Why this way?")
    await model.until(lambda: len(model.requests) == 4)
    await thread.press("Approve", "Delivered")
    await thread.say("status", "done")
    await thread.say("stop", "before I had an answer")
    assert "subtract" in project.delivered("calc.py")


async def test_a_long_diff_is_in_the_thread_before_its_buttons(bot, threads):
    thread = await threads.open("Add a table", *change(long_file(40)))
    assert "+row_39 = 39" in await thread.file()
    assert "row_39" not in (await thread.sees("Ready to deliver", "`table.py` +40 −0 (new)")).text


@on_slack
async def test_a_diff_that_cannot_be_uploaded_is_shown_as_text(bot, threads, chat):
    chat.fail(UPLOAD, "file_uploads_disabled", times=2)
    thread = await threads.open("Add a table", *change(long_file(40)))
    await thread.sees("could not upload", "file_uploads_disabled")
    await thread.sees("+row_39 = 39")
    await thread.sees("Ready to deliver")
    assert "attached" not in (await thread.say("diff", "The changes of run")).text
    await thread.sees("+row_39 = 39")
    await thread.press("Approve", "Delivered")


@on_slack
async def test_a_diff_that_cannot_be_shown_at_all_cannot_be_approved_until_it_is(bot, threads, chat, project):
    chat.fail(UPLOAD, "file_uploads_disabled")
    thread = await threads.open("Add a table", *change(long_file(2000)))
    await thread.sees("could not upload", "does not fit")
    blind = await thread.sees("Ready to deliver")
    assert blind.buttons == ["Revise", "Reject"]

    await chat.react(blind, "✅")
    await thread.sees("cannot be approved")
    assert "+row_1999" in await thread.file()
    await thread.sees("Ready to deliver")
    assert not project.branches and not blind.buttons
    await thread.press("Approve", "Delivered")


@on_slack
async def test_a_card_refused_while_the_bot_was_out_of_the_channel_is_posted_at_the_next_contact(
    bot, threads, chat, project
):
    chat.fail("chat.postMessage", "not_in_channel")
    thread = await threads.open("Add it", *change(replies.ADD_SUBTRACT))
    await chat.until(lambda: any(method == "chat.postMessage" for method, _ in chat.calls))
    await thread.say("approve", "decides nothing")
    await thread.sees("Ready to deliver")
    assert thread.transcript.count("Ready to deliver") == 1 and not project.branches
    await thread.press("Approve", "Delivered")


@on_slack
async def test_a_reaction_to_a_card_without_its_diff_does_not_approve_the_copy_still_on_its_way(
    bot, threads, chat, project, monkeypatch
):
    chat.fail(UPLOAD, "file_uploads_disabled")
    thread = await threads.open("Add a table", *change(long_file(2000)))
    blind = await thread.sees("Ready to deliver")
    tried, released, send = asyncio.Event(), asyncio.Event(), SlackPlatform.send

    async def slow_upload(self, address, part, *, again):
        if hasattr(part, "file"):
            tried.set()
            await released.wait()
        return await send(self, address, part, again=again)

    monkeypatch.setattr(SlackPlatform, "send", slow_upload)
    await chat.react(blind, "✅")
    await tried.wait()
    await chat.react(blind, "👍")
    after = await chat.say("status", thread=thread.id)
    await chat.until(lambda: after.reactions)
    released.set()
    await thread.sees("out of date")
    assert not project.branches
