"""The model sees what the person sees, and the thread is told of whatever it cannot."""

from adapters.slack.platform import SlackPlatform
from core.engine import limits
from core.store.store import Store
from tests import replies
from tests.conversation.threads import on_discord, on_slack
from tests.documents import samples
from tests.standins.model import call

ERROR = "KeyError: 'total'"


async def test_a_forwarded_message_and_its_file_reach_the_model(bot, threads, chat, model):
    report = await chat.say(ERROR, user="ben", channel="ops", mention=False, files={"a.log": b"line 12"})
    model.script("A key is missing.")
    asked = await chat.forward(report, "Can you look at this?")
    await chat.wait_for(asked.thread, "A key is missing.")
    assert f"> {ERROR}" in model.requests[0].text and "line 12" in model.requests[0].text

    model.script("Add it.")
    await chat.say("And the fix?", thread=asked.thread)
    await chat.wait_for(asked.thread, "Add it.")
    assert f"> {ERROR}" in model.requests[1].text and "2-a.log" not in model.requests[1].text


@on_slack
async def test_a_forwarded_command_decides_nothing(bot, threads, chat, model, project):
    thread = await threads.at_delivery()
    order = await chat.say("approve", user="ben", channel="ops", mention=False)
    model.script("Ben wrote that elsewhere.")
    await chat.forward(order, "", thread=thread.id)
    await thread.sees("Ben wrote that elsewhere.")
    assert "[forwarded message from ben]\n> approve" in model.requests[-1].text
    assert not project.branches


@on_slack
async def test_a_long_pasted_table_is_shown_in_part_and_kept_whole(bot, threads, model):
    rows = [[{"type": "raw_text", "text": f"item {number}"}] for number in range(2000)]
    table = {"fallback": "[no preview available]", "blocks": [{"type": "table", "rows": rows}]}
    script = (
        replies.estimate("simple", changes=False),
        call("run", command="grep -c item .attachments/quoted.txt"),
    )
    await (await threads.open("Sum it", *script, "A lot.", attachments=[table])).sees("A lot.")
    assert "> | item 0 |" in model.requests[0].text and "item 500 " not in model.requests[0].text
    assert "2000" in model.requests[2].messages[-1]["content"]


async def test_a_colleagues_earlier_file_is_in_the_copy(bot, threads, model):
    log = ("." * 2000 + f"\n{ERROR}\n" + "." * 2000).encode()
    thread = await threads.open("It crashed", user="ben", mention=False, files={"crash.log": log})
    model.script(replies.estimate("simple", changes=False, read=[".attachments/crash.log"]), "Found it.")
    await thread.say("fix what that shows", "Found it.")
    assert "ben: It crashed\n  [crash.log]" in model.requests[0].text
    assert ERROR in model.requests[1].text


@on_slack
async def test_what_a_colleague_posts_during_a_run_comes_with_the_next_mention(bot, threads, model):
    thread = await threads.at_delivery()
    await thread.say("It fails for me", user="ben", mention=False, files={"crash.log": ERROR.encode()})
    model.script("It is unrelated.")
    await thread.say("Is that from this change?", "It is unrelated.")
    assert "> ben: It fails for me" in model.requests[-1].text
    assert "(attached: .attachments/crash.log)" in model.requests[-1].text


@on_discord
async def test_a_reply_brings_the_message_and_its_file(bot, threads, chat, model):
    report = await chat.say("It crashed", user="ben", mention=False, files={"crash.log": ERROR.encode()})
    await (await threads.open("", "A key is missing.", reply_to=report)).sees("A key is missing.")
    assert "[in reply to a message from ben]" in model.requests[0].text
    assert model.requests[0].text.count(ERROR) == 1


async def test_a_linked_message_is_read_only_for_someone_who_can_see_it(bot, threads, chat, model):
    link = chat.link_to(await chat.say(ERROR, user="ben", channel="ops", mention=False))
    chat.restrict("ops", ["ben"])
    await (await threads.open(f"Explain {link}.", "A key.", user="ben")).sees("A key.")
    assert f"[linked message from ben]\n> {ERROR}" in model.requests[0].text

    thread = await threads.open(f"Explain {link}", "I cannot.")
    await thread.sees("I did not read", link)
    await thread.sees("I cannot.")
    model.script("Still no.")
    await thread.say("Explain the link above", "Still no.", user="ben")
    assert ERROR not in model.requests[1].text + model.requests[2].text
    assert thread.transcript.count("I did not read") == 1


async def test_a_mention_added_by_editing_starts_one_run(bot, threads, chat, model):
    thread = await threads.open("What is a mutex?", "A lock.", mention=False)
    await chat.edit(thread.sent, " @bot")
    await thread.sees("A lock.")
    await chat.edit(thread.sent, " please")
    await thread.say("help", "Mention me with a task")
    assert len(model.requests) == 1 and len(thread.posts) == 2


async def test_half_an_emoji_in_a_request_above_it_or_in_a_reply_does_no_harm(bot, threads, model):
    thread = await threads.open("Hello \ud83d", user="ben", mention=False)
    model.script(replies.estimate("simple", title="Cut \ud83d"), replies.ADD_SUBTRACT, "Added \ud83d it.")
    await thread.say("Add it \ud83d", "Ready to deliver", "Cut \ufffd", "Added \ufffd it.")
    assert "ben: Hello \ufffd" in model.requests[0].text and "Add it \ufffd" in model.requests[0].text
    await thread.press("Approve", "Delivered")


@on_slack
async def test_documents_are_read_and_a_bad_one_is_named_while_the_run_goes_on(bot, threads, model):
    files = {"spec.pdf": samples.pdf("Refunds take 14 days"), "pay.pdf": samples.locked_pdf()}
    thread = await threads.open("How long do refunds take?", "14 days.", files=files)
    await thread.sees("`pay.pdf` is protected by a password")
    await thread.sees("14 days.")
    assert "[Page 1]\nRefunds take 14 days" in model.requests[0].text and "%PDF" not in model.requests[0].text


@on_slack
async def test_earlier_files_that_cannot_be_read_are_named_once_and_stop_nothing(
    bot, threads, chat, model, monkeypatch
):
    monkeypatch.setattr(limits, "ATTACHMENTS", 2)
    monkeypatch.setattr(limits, "ATTACHMENT_MB", 1)
    files = {"old.txt": b"old", "gone.txt": b"gone", "huge.log": bytes(2 * 2**20)}
    thread = await threads.open("Logs", user="ben", mention=False, files=files)
    chat.contents.clear()
    model.script("First.", "Second.")
    await thread.say("Why?", "not `old.txt`", "no longer has gone.txt", "`huge.log` is 2.0 MB")
    await thread.sees("First.")
    await thread.say("And then?", "Second.")
    assert len(thread.posts) == 3


@on_slack
async def test_a_picture_in_an_apps_post_is_named(bot, threads, model):
    graph = {"type": "image", "image_url": "https://example.com/a.png", "alt_text": "Latency"}
    thread = await threads.open("Alert", user="robot", mention=False, blocks=[graph])
    model.script("I cannot tell.")
    await thread.say("Why?", "I cannot read `Latency`")
    await thread.sees("I cannot tell.")


@on_slack
async def test_each_file_is_stored_before_the_next_is_downloaded(bot, threads, monkeypatch):
    steps = []
    for owner, name in [(SlackPlatform, "download"), (Store, "keep_attachment")]:

        def noted(*arguments, name=name, real=getattr(owner, name)):  # noqa: B008
            steps.append(name)
            return real(*arguments)

        monkeypatch.setattr(owner, name, noted)
    await (await threads.open("Read", "Done.", files={"a.txt": b"a", "b.txt": b"b"})).sees("Done.")
    assert steps == ["download", "keep_attachment"] * 2


@on_slack
async def test_a_commands_word_on_a_forward_is_about_the_forward(bot, threads, model):
    forward = {"is_share": True, "author_name": "ben", "text": ERROR}
    for text in ("help", "remember this"):
        await (await threads.open(text, "A key is missing.", attachments=[forward])).sees("A key is missing.")
        assert ERROR in model.requests[-1].text
