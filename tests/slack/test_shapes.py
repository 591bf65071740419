"""Each shape of a Slack message, as a mention and as history."""

import pytest

from core.chat.events import Quote, Unread


def words(text, kind="mrkdwn"):
    return {"type": kind, "text": text}


def section(*elements):
    return {"type": "rich_text_section", "elements": list(elements)}


def rich(*parts):
    return {"type": "rich_text", "elements": list(parts)}


def cell(text):
    return rich(section(words(text, "text")))


TABLE = [[cell("Item"), words("a|b", "raw_text")], [None, {"type": "raw_number", "value": 0}]]
BUTTON = {"type": "button", "text": words("Runbook", "plain_text"), "url": "https://example.com/r"}
BLOCKS = {
    "Disk &": {"type": "header", "text": words("Disk &amp;", "plain_text")},
    "a\nb\n[Runbook (https://example.com/r)]": {
        "type": "section",
        "text": words("a"),
        "fields": [words("b")],
        "accessory": BUTTON,
    },
    "[image: icon]\nprod": {
        "type": "context",
        "elements": [{"type": "image", "alt_text": "icon"}, words("prod")],
    },
    "**Bold**": words("**Bold**", "markdown"),
    "| Item | a\\|b |\n|  | 0 |": {"type": "table", "rows": TABLE},
    "Sales\n| x |": {"type": "data_table", "caption": "Sales", "rows": [[cell("x")]]},
    'Load\n{"type": "pie"}': {"type": "data_visualization", "title": "Load", "chart": {"type": "pie"}},
    "(error) Down": {"type": "alert", "level": "error", "text": words("Down")},
    "T\nB": {"type": "carousel", "elements": [{"type": "card", "title": words("T"), "body": words("B")}]},
    "Box\nIn": {"type": "container", "title": words("Box"), "child_blocks": [words("In", "markdown")]},
    "Plan\n(error) Build\nexit 2": {
        "type": "plan",
        "title": "Plan",
        "tasks": [{"type": "task_card", "title": "Build", "status": "error", "output": cell("exit 2")}],
    },
    "Where?\nprod": {
        "type": "input",
        "label": words("Where?"),
        "element": {"type": "checkboxes", "options": [{"text": words("prod"), "value": "1"}]},
    },
    "1. a <b>\n2. `c`:tada:\n> q\n```\nx = 1\n```": rich(
        {
            "type": "rich_text_list",
            "style": "ordered",
            "elements": [
                section(words("a <b>", "text")),
                section(words("c", "text") | {"style": {"code": True}}, {"type": "emoji", "name": "tada"}),
            ],
        },
        {"type": "rich_text_quote", "elements": [words("q", "text")]},
        {"type": "rich_text_preformatted", "elements": [words("x = 1", "text")]},
    ),
}


@pytest.fixture
def read(slack, bot, platform):
    """Sends a mention, and gives it as an event and as history."""

    async def send(text="look", **fields):
        sent = await slack.say(text, **fields)
        [message] = await bot.heard()
        later = await slack.say("later", thread=sent.thread, mention=False)
        return message, (await platform.history(message.address, later.id, 1))[0]

    return send


@pytest.mark.parametrize("shown", BLOCKS, ids=[block["type"] for block in BLOCKS.values()])
async def test_a_block_reads_as_people_see_it(read, shown):
    message, said = await read(user="robot", blocks=[BLOCKS[shown], {"type": "divider"}])
    assert (message.text, message.quotes, message.unread) == (
        "look",
        (Quote(kind="content", text=shown),),
        (),
    )
    assert said.text == f"@mastermind look\n{shown}"


@pytest.mark.parametrize("kind", ["video", "call", "file", "hologram"])
async def test_a_block_that_words_cannot_give_is_noted(read, kind):
    message, said = await read(user="robot", blocks=[{"type": kind}])
    assert message.unread == said.unread == (Unread(cause="kind", name=kind),)


async def test_what_a_person_typed_is_not_repeated_from_its_rich_text(read):
    message, _ = await read(blocks=[cell("look")])
    assert message.quotes == ()


async def test_people_are_named(read, slack):
    message, _ = await read(wire_text=f"<@{slack.id_of('bot')}> ask <@{slack.id_of('ben')}>")
    assert message.text == "ask @ben"


async def test_a_forward_is_read_from_its_blocks_where_its_text_was_cut(read):
    shared = {"is_share": True, "author_name": "Ben", "text": "It cra…"}
    message, said = await read(
        attachments=[shared | {"message_blocks": [{"message": {"blocks": [cell("It crashed")]}}]}]
    )
    assert message.quotes == said.quotes == (Quote(kind="forward", author="Ben", text="It crashed"),)


async def test_a_links_preview_is_not_taken_for_the_authors_words(read):
    _, said = await read(attachments=[{"from_url": "https://example.com", "title": "Page", "image_url": "x"}])
    assert said.quotes == (Quote(kind="preview", text="Page", url="https://example.com"),)
    assert (said.text, said.unread) == ("@mastermind look", ())


async def test_files_that_slack_does_not_hold_are_noted_and_not_downloaded(slack, bot):
    files = [{"id": "F1", "mode": "tombstone"}, {"id": "F2", "title": "Spec", "is_external": True}]
    author = {"user": slack.id_of("ana"), "text": "look", "files": files}
    slack.emit(slack.store("D1", None, author))
    [message] = await bot.heard()
    assert message.attachments == ()
    assert message.unread == (Unread(cause="deleted", name="F1"), Unread(cause="kind", name="Spec"))


@pytest.mark.parametrize("fields", [{"subtype": "me_message"}, {"bot_id": "B0TOOL", "app_id": "A0TOOL"}])
async def test_a_persons_mention_counts_however_it_was_sent(read, slack, fields):
    message, said = await read(**fields)
    assert (message.author.id, message.author.bot, said.bot) == (slack.id_of("ana"), False, False)


async def test_a_mention_inside_a_forward_is_not_the_forwarders(slack, bot):
    sent = await slack.say("delete it all", user="ben")
    await bot.heard()
    await slack.forward(sent, "Look what Ben asked", mention=False)
    assert await bot.heard() == []


async def test_another_organisations_copy_of_an_app_lacks_its_app_id(read):
    message, _ = await read(user="robot", app_id="A0ALERTS", user_team="T0AWAY")
    assert message.author.outsider and "A0ALERTS" not in message.author.app_ids
