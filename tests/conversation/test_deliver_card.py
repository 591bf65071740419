"""The Deliver card holds what is needed to decide."""

from tests import replies
from tests.conversation.threads import QUICK_CHECK, change, on_slack, plain
from tests.standins.model import Silence, call


async def test_a_one_line_fix_shows_its_title_its_proof_and_its_diff(idle_bot, threads):
    await idle_bot.start(check="python3 -B -c 'import calc'")
    fix = call("edit_file", path="calc.py", old="a + b", new="b + a")
    thread = await threads.open(
        "swap them", replies.estimate("simple", title="Swap the operands"), fix, "Done."
    )
    card = await thread.sees("Ready to deliver", "Swap the operands", "✅ Check passed")
    assert "-    return a + b\n+    return b + a" in card.text


@on_slack
async def test_a_card_with_a_doubt_opens_with_it_and_has_no_tick(idle_bot, threads):
    await idle_bot.start(check="true")
    card = (await threads.at_delivery()).card
    assert plain(card).splitlines()[1].startswith("⚠️ The check does not exercise this change")
    assert "✅" not in card.text


@on_slack
async def test_a_large_change_lists_its_source_first_and_sums_up_the_rest(bot, threads):
    command = "mkdir docs zoo; for name in docs/{1..27}.md zoo/{a,b,c}.py; do echo x > $name; done"
    script = [replies.estimate("simple"), call("run", command=command), "Renamed."]
    thread = await threads.open("Rename it", *script, replies.review(), replies.critique(), replies.result())
    await thread.sees("Moving up to COMPLEX", "straight to the Reviewer")
    listed = plain(await thread.sees("Ready to deliver")).partition("Changed files: 30")[2]
    assert [line[2:] for line in listed.splitlines()[1:5]] == [
        "`zoo/a.py` +1 −0 (new)",
        "`zoo/b.py` +1 −0 (new)",
        "`zoo/c.py` +1 −0 (new)",
        "`docs/` +27 −0 (docs: 27, new: 27)",
    ]


@on_slack
async def test_after_a_revise_the_card_shows_only_what_changed_since_the_last_one(bot, threads, model):
    thread = await threads.at_delivery()
    model.script(call("edit_file", path="calc.py", old="a - b", new="-b + a"), "Turned it round.")
    await thread.press("Revise", "Ready to deliver", "Since the last card", feedback="Turn it round")
    assert "-    return a - b\n+    return -b + a" in thread.card.text
    assert "+def subtract" not in thread.card.text

    model.script("It is fine as it is.")
    await thread.say("revise again", "Ready to deliver", "Nothing has changed since the last card")


@on_slack
async def test_a_question_back_is_not_marked_unverified(bot, threads):
    for script in (["Which file do you mean?"], [replies.estimate("simple"), "Which file do you mean?"]):
        answer = await (await threads.open("Fix it", *script)).sees("Which file do you mean?")
        assert not any(mark in answer.text for mark in ("⚠️", "verified", "no files were read"))


@on_slack
async def test_a_change_that_holds_a_secret_cannot_be_approved(bot, threads, model, project):
    thread = await threads.open("Save it", *change(replies.write("a.txt", model.env["OPENAI_API_KEY"])))
    assert (await thread.sees("Ready to deliver", "configured secret")).buttons == ["Revise", "Reject"]
    await thread.say("approve", "cannot be delivered")
    assert not project.branches


@on_slack
async def test_a_follow_ups_card_is_not_compared_with_a_card_of_the_run_before(bot, threads, model):
    thread = await threads.at_delivery()
    model.script("It is fine as it is.")
    await thread.say("revise again", "Ready to deliver")
    await thread.press("Reject", "undone")
    await bot.restart()
    model.script(*change(replies.write("more.py")))
    card = await thread.say("Add another", "Ready to deliver")
    assert "last card" not in card.text and "+x = 1" in card.text


@on_slack
async def test_a_check_that_fails_in_silence_is_named(idle_bot, threads):
    await idle_bot.start(check=QUICK_CHECK)
    script = replies.estimate("medium"), replies.findings(), replies.BREAK_ADD, "Done.", Silence()
    told = await (await threads.open("Speed it up", *script)).sees("Retry 1 of 2")
    assert f"breaks the check: `{QUICK_CHECK}`\nIt printed nothing." in told.text
