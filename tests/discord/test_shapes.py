"""Each shape of a Discord message, as a mention and as history."""

import pytest

from core.chat.events import Quote, Unread

MEDIA = {"url": "https://example.com/graph.png?x=1"}
EMBED = {
    "type": "rich",
    "author": {"name": "Alerts"},
    "title": "Disk full",
    "url": "https://example.com/1",
    "description": "since <t:0:R>",
    "fields": [{"name": "Host", "value": "db"}],
}
LINK_BUTTON = {"type": 2, "style": 5, "label": "Runbook", "url": "https://example.com/r"}
CONTAINER = {
    "type": 17,
    "components": [
        {"type": 9, "components": [{"type": 10, "content": "Deploy failed"}], "accessory": LINK_BUTTON},
        {"type": 14},
        {
            "type": 1,
            "components": [{"type": 3, "custom_id": "a", "options": [{"label": "Retry", "value": "r"}]}],
        },
    ],
}
POLL = {
    "question": {"text": "Which?"},
    "answers": [{"answer_id": 1, "poll_media": {"text": "Redis"}}],
    "expiry": "2030-01-01T00:00:00+00:00",
    "allow_multiselect": False,
    "layout_type": 1,
    "results": {"is_finalized": False, "answer_counts": [{"id": 1, "count": 3, "me_voted": False}]},
}
SHAPES = {
    "Alerts\nDisk full (https://example.com/1)\nsince 1970-01-01 00:00 UTC\nHost: db": {"embeds": [EMBED]},
    "Deploy failed\n[Runbook (https://example.com/r)]\n[Retry]": {"components": [CONTAINER]},
    "Poll: Which?\n- Redis (3 votes)": {"poll": POLL},
    "[sticker: wave]": {"sticker_items": [{"id": "1", "name": "wave", "format_type": 1}]},
}


@pytest.fixture
def read(discord, bot, platform):
    """Sends a mention, and gives it as an event and as history."""

    async def send(text="look", **fields):
        sent = await discord.say(text, **fields)
        message = await bot.next()
        later = await discord.say("later", thread=sent.thread, mention=False)
        return message, (await platform.history(message.address, later.id, 5))[-1]

    return send


@pytest.mark.parametrize("shown", SHAPES, ids=[next(iter(shape)) for shape in SHAPES.values()])
async def test_a_shape_reads_as_people_see_it(read, shown):
    message, said = await read(**SHAPES[shown])
    assert (message.text, message.quotes, message.unread) == (
        "look",
        (Quote(kind="content", text=shown),),
        (),
    )
    assert said.text == f"look\n{shown}"


@pytest.mark.parametrize(
    "fields",
    [{"embeds": [EMBED | {"image": MEDIA}]}, {"components": [{"type": 12, "items": [{"media": MEDIA}]}]}],
)
async def test_a_picture_that_is_not_attached_is_noted(read, fields):
    message, said = await read(**fields)
    assert message.unread == said.unread == (Unread(cause="kind", name="graph.png"),)


async def test_a_links_preview_is_not_taken_for_the_authors_words(read):
    _, said = await read("see https://example.com/1", embeds=[EMBED])
    assert (said.text, [quote.kind for quote in said.quotes]) == ("see https://example.com/1", ["preview"])


async def test_a_reply_to_a_deleted_message_is_noted(read, discord):
    gone = {"channel_id": discord.id_of("dev"), "message_id": "1"}
    message, _ = await read(type=19, message_reference=gone, referenced_message=None)
    assert message.unread == (Unread(cause="deleted"),)


async def test_a_forward_goes_only_with_its_own_senders_next_message(discord, bot):
    await discord.forward(await discord.say("boom", mention=False), "Look", user="ben", mention=False)
    for user in ("ana", "ben"):
        await discord.say("hello", user=user)
        assert (await bot.next()).quotes == ()


async def test_an_apps_mention_counts_in_an_embed_and_brings_its_application_id(read, discord):
    embed = {"type": "rich", "description": f"<@{discord.world.bot['id']}> look"}
    message, _ = await read("", user="robot", mention=False, embeds=[embed], application_id="7")
    assert message.author.app_ids == {"7"}


async def test_editing_a_mention_that_the_bot_has_reacted_to_starts_nothing(discord, bot, platform):
    sent = await discord.say("fix it")
    await platform.acknowledge((await bot.next()).id)
    await discord.edit(sent, " please")
    await discord.say("next")
    assert (await bot.next()).text == "next"
