from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.slack.reading import as_typed, without_mention
from core.chat.events import Address, Message, Person
from tests.slack.bot import either_way


@either_way
async def test_both_events_of_a_mention_and_their_replays_are_one_message(slack, bot):
    sent = await slack.say("is a < b && c?")
    await slack.replay(sent)
    await slack.settled()
    assert len(bot.events) == 4
    assert await bot.heard() == [
        Message(
            id=sent.id,
            author=Person(id=slack.id_of("ana")),
            address=Address(platform="slack", channel=slack.id_of("dev"), thread=sent.thread),
            text="is a < b && c?",
        )
    ]


async def test_a_mention_costs_no_api_call(slack, bot):
    slack.calls.clear()
    await slack.say("hello")
    assert await bot.heard()
    assert slack.calls == []


@either_way
async def test_talk_edits_unfurls_and_other_events_are_acknowledged_and_dropped(slack, bot):
    sent = await slack.say("fix it")
    await bot.heard()
    await slack.say("lunch?", mention=False)
    await slack.say("@bot has joined the channel", subtype="channel_join")
    await slack.edit(sent, " please")
    await slack.unfurl(sent, "A page")
    slack.emit({"type": "app_home_opened", "user": slack.id_of("ana")})
    assert await bot.heard() == []


async def test_a_direct_message_needs_no_mention_and_starts_a_thread(slack, bot):
    sent = await slack.say("hello", direct=True)
    [message] = await bot.heard()
    assert (message.direct, message.address.thread, message.has_history) == (True, sent.thread, False)


@pytest.mark.parametrize("fields", [{}, {"subtype": "thread_broadcast"}, {"files": {"a.txt": b"a"}}])
async def test_a_mention_in_a_thread_stays_in_it(slack, bot, address, fields):
    sent = await slack.say("more", thread=address.thread, **fields)
    [message] = await bot.heard()
    assert (message.id, message.address, message.has_history) == (sent.id, address, True)


async def test_another_bot_is_marked_as_one(slack, bot):
    await slack.say("hello", user="robot")
    [message] = await bot.heard()
    assert message.author.bot


@pytest.mark.parametrize(
    ("wire", "typed"),
    [
        ("<@U1>", ""),
        ("<@U1>: status", "status"),
        ("<@U1>\xa0status", "status"),
        ("status <@U1|mastermind>", "status"),
        ("please <@U1> fix it", "please fix it"),
        ("thanks <@U1>, go on", "thanks, go on"),
        ("<@U1> run\n    this  too", "run\n    this  too"),
        ("ask <@U12> in <#C1|dev>, <!here> <!subteam^S1|@leads>", "ask @U12 in #dev, @here @leads"),
        ("read <http://setup.py|setup.py>", "read setup.py"),
        ("<mailto:a@example.com|a@example.com>", "a@example.com"),
        ("<https://example.com/?a=1&amp;b=2>", "https://example.com/?a=1&b=2"),
        ("<https://example.com/a|the docs>", "the docs (https://example.com/a)"),
        ("&amp;lt; &lt;@U1&gt; &copy;", "&lt; <@U1> &copy;"),
    ],
)
def test_text_arrives_as_it_was_typed(wire, typed):
    assert as_typed(without_mention(wire, "U1")) == typed


@given(st.lists(st.sampled_from(["&", "<", ">", "amp;", "lt;", "|", "@U1", " ", "é", "\n"])).map("".join))
def test_escaping_is_undone_exactly(text):
    assert as_typed(without_mention(f"<@U1> {escape(text)}", "U1")) == text.strip()
