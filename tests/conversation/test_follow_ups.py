"""A thread remembers its messages and its work."""

from core.engine import limits
from tests import replies
from tests.conversation.threads import change


async def test_a_follow_up_adds_to_the_branch_and_keeps_a_teammates_commit(bot, threads, model, project):
    thread = await threads.at_delivery()
    await thread.press("Approve", "Delivered")
    [branch] = project.branches
    project.git("switch", "--quiet", branch)
    project.commit({"theirs.py": "y = 2\n"})
    project.git("switch", "--quiet", "main")

    model.script(*change(replies.write("more.py")))
    await thread.say("Add more.py too", "Ready to deliver", "Changed files: 1", branch, user="ben")
    await thread.press("Approve", "Delivered", user="ben")
    assert project.git("diff", "--name-only", "main", branch).split() == ["calc.py", "more.py", "theirs.py"]


async def test_reject_undoes_its_own_run_and_no_more(bot, threads, model, project):
    thread = await threads.at_delivery()
    await thread.say("stop", "Stopped")
    model.script(*change(replies.write("unwanted.py")))
    await thread.say("Add unwanted.py", "Ready to deliver", "Changed files: 2")
    await thread.say("reject", "undone", "earlier work is kept")

    model.script(*change(replies.write("wanted.py")))
    await thread.say("Add wanted.py", "Ready to deliver")
    assert "Its changes were undone" in model.requests[-1].text
    await thread.press("Approve", "Delivered")
    assert project.git("diff", "--name-only", "main", *project.branches).split() == ["calc.py", "wanted.py"]


async def test_a_mention_sees_its_thread_paged_and_bounded(bot, threads, chat, model):
    chat.page_size = 100
    thread = await threads.open("The login page is down", mention=False, user="ben")
    chat.seed(thread.id, [f"note {number} " + "x" * 100 for number in range(450)])
    model.script("Roll it back.")
    await thread.say("What should we do?", "Roll it back.")
    seen = model.requests[0].text
    assert "The login page is down" in seen and "note 449 " in seen and "note 100 " not in seen
    assert "left out" in seen and len(seen) < limits.HISTORY_CHARACTERS + 3000


async def test_a_direct_message_needs_no_mention(bot, threads, project):
    thread = await threads.at_delivery(direct=True, mention=False)
    await thread.say("approve", "Delivered", direct=True, mention=False)
    assert project.branches
