"""Whatever a model writes arrives whole, readable and harmless."""

import re

from core.engine.outbox import live_updates
from tests.conversation.threads import plain
from tests.standins.model import Scripted, call


async def test_a_300_line_code_block_arrives_in_balanced_parts(bot, threads):
    code = [f"value{number} = {number}" for number in range(300)]
    thread = await threads.open("Show it", "```python\n" + "\n".join(code) + "\n```")
    await thread.sees("no files were read")
    assert all(post.text.count("```") == 2 for post in thread.posts)
    assert re.findall(r"value\d+ = \d+", thread.transcript) == code


async def test_an_answer_too_long_for_messages_is_attached_whole(bot, threads):
    answer = "\n\n".join(f"Paragraph {number}. " + "word " * 50 for number in range(300)).strip()
    assert await (await threads.open("Write it", answer)).file(".md") == answer


async def test_a_table_is_readable_and_nobody_is_pinged(bot, threads, chat):
    mentions = f"@everyone @here <!channel> <@{chat.id_of('ben')}> <@&{chat.id_of('leads')}>"
    table = "| Name | Count |\n|---|---|\n| apples | 3 |\n| figs | 12 |"
    answer = await (await threads.open("Count them", f"{mentions}\n\n{table}")).sees("everyone")
    assert "apples  3\nfigs    12" in answer.text and "|---" not in answer.text
    assert not chat.pings


async def test_a_long_answer_appears_as_it_is_written_and_nothing_is_lost(bot, threads, monkeypatch):
    monkeypatch.setattr(live_updates, "FIRST_AFTER", 0)
    monkeypatch.setattr(live_updates, "INTERVAL", 0.05)
    words = [f"word{number}" for number in range(560)]
    thread = await threads.open("Explain it", Scripted(text=" ".join(words), chunk_delay=0.002))
    await thread.sees("no files were read")
    assert thread.posts[0].versions[0].endswith("…")
    assert len(" ".join(words)) > 4100
    assert re.findall(r"word\d+", thread.transcript) == words and "…" not in thread.transcript


async def test_a_preview_gives_way_to_the_runs_next_post(bot, threads, monkeypatch):
    monkeypatch.setattr(live_updates, "FIRST_AFTER", 0)
    thread = await threads.open("Explain it", Scripted(text="Half an answer. " * 200, stall_after=60))
    preview = await thread.sees("Half an answer")
    await thread.say("stop")
    await thread.chat.wait_for(thread.id, "Stopped")
    assert thread.posts == [preview] and "Half" not in preview.text


async def test_secrets_are_redacted_from_posts_previews_and_files(idle_bot, threads, chat, monkeypatch):
    monkeypatch.setattr(live_updates, "FIRST_AFTER", 0)
    monkeypatch.setattr(live_updates, "INTERVAL", 0.02)
    secret = "hunter2hunter2-0123456789-abcdefghijklmnop"
    await idle_bot.start(DEPLOY_TOKEN=secret)
    request = f"Is this the token that we use to deploy it: {secret}?"
    thread = await threads.open(request, Scripted(text=f"It is {secret}. " * 15, chunk_delay=0.005))
    assert len((await thread.sees("[redacted]", "no files were read")).versions) > 1
    assert "[redacted]" in plain(await thread.say("runs", "Is this the token"))

    written = await threads.at_delivery(edit=call("write_file", path="key.txt", content=secret))
    assert "+[redacted]" in await written.file()
    assert not any("hunter2" in version for post in chat.shown for version in post.versions)
