"""The thread reports what git and the check show, whatever a model says."""

from tests import replies
from tests.conversation.threads import QUICK_CHECK, change, plain
from tests.standins.model import call

JUNIT = """import os
failure = "" if "a + b" in open("calc.py").read() else "<failure/>"
cases = f'<testcase name="test_old"><failure/></testcase><testcase name="test_add">{failure}</testcase>'
open(os.environ["MASTERMIND_JUNIT"], "w").write(f"<testsuite>{cases}</testsuite>")
raise SystemExit(1)
"""


async def test_a_claim_with_no_change_behind_it_is_shown_for_what_it_is(idle_bot, threads, project):
    await idle_bot.start(check=QUICK_CHECK)
    thread = await threads.open("Fix it", replies.estimate("simple"), "Fixed. All tests pass.")
    answer = await thread.sees("No files were changed", "Nothing was verified by tests")
    assert not answer.buttons and not project.branches


async def test_a_change_with_no_check_or_one_that_cannot_start_is_not_verified(idle_bot, threads):
    await idle_bot.start()
    card = (await threads.at_delivery(edit=replies.write("test_new.py"))).card
    assert "not verified by tests" in card.text and "touches tests: `test_new.py`" in card.text
    await idle_bot.restart(check="no-such-program")
    assert "not verified by tests: the check could not start" in (await threads.at_delivery()).card.text


async def test_new_dependencies_that_are_refused_leave_the_change_unverified(idle_bot, threads, project):
    await idle_bot.start(f'[workspaces.app]\nsource = "{project.path}"\nsetup = "true"\ncheck = "true"')
    thread = await threads.open("Add rich", *change(replies.write("requirements.txt", "rich\n")))
    await thread.sees("Install the new dependencies?")
    await thread.press("Reject", "Ready to deliver", "not verified: dependencies not installed")


async def test_a_card_opens_with_its_doubts_and_shows_no_tick(idle_bot, threads, project):
    project.commit({"check.sh": QUICK_CHECK})
    await idle_bot.start(check="sh check.sh")
    edits = [replies.BREAK_ADD, replies.write("check.sh", "exit 0\n")]
    card = plain((await threads.at_delivery(edit=edits)).card)
    assert "is the same with `calc.py` garbled" in card and "edits the check itself: `check.sh`" in card
    assert "✅" not in card and card.index("garbled") < card.index("Check passed")


async def test_a_card_says_that_a_new_test_fails_without_the_change(idle_bot, threads):
    await idle_bot.start(check="python -S -m unittest")
    test = "import calc, unittest\nclass T(unittest.TestCase):\n    def test_it(self): calc.subtract(2, 1)\n"
    thread = await threads.at_delivery(edit=[replies.ADD_SUBTRACT, replies.write("test_subtract.py", test)])
    assert "✅ Check passed" in plain(thread.card) and "1 test fails without this change" in plain(
        thread.card
    )


async def test_a_simple_run_that_breaks_the_check_moves_up_and_is_reviewed(idle_bot, threads, model):
    await idle_bot.start(check=QUICK_CHECK)
    mended = [[replies.MEND_ADD, replies.ADD_SUBTRACT], "Mended.", replies.review()]
    thread = await threads.open("Add it", *change(replies.BREAK_ADD), replies.findings(), *mended)
    await thread.sees("breaks the check", "Moving up to MEDIUM: the change broke the check")
    await thread.sees("Ready to deliver", "Check passed", "Reviewer: PASS", "MEDIUM")


async def test_a_run_that_outgrows_its_band_with_a_broken_check_is_planned_with_its_diff(idle_bot, threads):
    await idle_bot.start(check=QUICK_CHECK)
    six = [replies.BREAK_ADD, *(replies.write(f"part{number}.py") for number in range(1, 6))]
    thread = await threads.open("Split it", *change(*six), replies.findings(), replies.plan())
    await thread.sees("Moving up to COMPLEX: 6 files changed")
    assert "part5.py" in await thread.file()
    await thread.sees("Plan: approve it?", "changes so far")


async def test_in_a_red_repository_with_junit_only_new_failures_count(idle_bot, threads, project):
    project.commit({"check.py": JUNIT})
    await idle_bot.start(check="python check.py")
    mended = [[replies.MEND_ADD, replies.ADD_SUBTRACT], "Mended.", replies.review()]
    thread = await threads.open(
        "Add it", replies.estimate("medium"), replies.findings(), replies.BREAK_ADD, "Done.", *mended
    )
    assert "test_old" not in plain(await thread.sees("breaks the check", "test_add"))
    await thread.sees("Ready to deliver", "No new failures", "Still failing", "test_old")


async def test_a_red_repository_without_junit_gets_one_more_try_and_a_mark(idle_bot, threads):
    await idle_bot.start(check="echo 3 errors; false")
    work = [replies.ADD_SUBTRACT, "Done.", "Not my change.", replies.review()]
    thread = await threads.open("Add it", replies.estimate("medium"), replies.findings(), *work)
    await thread.sees("fails before and after", "Retry 1 of 2")
    await thread.sees("Ready to deliver", "check fails before and after", "3 errors", "Reviewer: PASS")


async def test_spent_retries_fail_the_run_with_what_was_tried_and_its_work(idle_bot, threads, project):
    await idle_bot.start(check=QUICK_CHECK)
    work = [replies.ADD_SUBTRACT, "Done.", replies.review("FAIL", "No docstring."), replies.BREAK_ADD]
    thread = await threads.open(
        "Add it", replies.estimate("medium", risk="medium"), replies.findings(), *work, "Done.", "Done."
    )
    await thread.sees("Reviewer: FAIL", "No docstring.", "retry 1 of 2")
    await thread.sees("Failed", "all 3 attempts", "said FAIL: No docstring.", "the check failed", "`retry`")
    assert "+def subtract" in await thread.file()
    assert not project.branches


async def test_an_audit_has_no_write_tools_and_no_checkpoints_and_is_posted_whole(bot, threads, model):
    audit = "\n".join(f"- Finding {number}: the operands are not checked." for number in range(30))
    script = [replies.findings(), replies.plan(), call("run", command="touch left.py"), audit]
    closing = [replies.review(), replies.critique(), replies.result("Thirty findings.")]
    thread = await threads.open("Audit it", replies.estimate("complex", changes=False), *script, *closing)
    await thread.sees("Planner")
    await thread.sees("Result", "Thirty findings.", "Finding 29")
    await thread.say("diff", "no changes")
    assert "Finding 29" in next(r for r in model.requests if "report_review" in r.tools).text
    assert thread.card is None and not any("write_file" in request.tools for request in model.requests)


async def test_a_draft_that_never_passes_review_is_still_attached(bot, threads):
    attempt = ["The whole draft.", replies.review("FAIL", "Too vague.")]
    estimate = replies.estimate("medium", changes=False, risk="medium")
    thread = await threads.open("Draft it", estimate, replies.findings(), *attempt * 3)
    await thread.sees("Failed", "Too vague.", "kept and attached")
    assert await thread.file(".md") == "The whole draft."


async def test_long_findings_are_cut_and_a_long_plan_fails_its_phase(bot, threads):
    long = "The module holds many different things. " * 150
    thread = await threads.open(
        "Add it", replies.estimate("complex"), *[replies.findings(long)] * 3, *[replies.plan(long)] * 3
    )
    await thread.sees("cut to fit 500 tokens")
    await thread.sees("Failed", "Planner used all 3 attempts", "the limit is 700")


async def test_a_reviewers_commands_are_undone_and_its_reply_fits_a_phone(bot, threads, project):
    proofs = [{"criterion": f"Criterion {n}", "evidence": "I looked closely. " * 50} for n in range(12)]
    review = [
        call("run", command="echo spoilt > calc.py; touch stray.py"),
        call("report_review", evidence=proofs, verdict="PASS"),
    ]
    estimate = replies.estimate("medium", risk="medium")
    thread = await threads.open(
        "Add it", estimate, replies.findings(), replies.ADD_SUBTRACT, "Done.", *review
    )
    assert len((await thread.sees("Reviewer: PASS", "12 criteria met")).text) < 2000
    await thread.sees("Ready to deliver")
    await thread.press("Approve", "Delivered")
    assert project.git("diff", "--name-only", "main", *project.branches).split() == ["calc.py"]
    assert "def subtract" in project.delivered("calc.py")
