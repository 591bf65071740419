"""A COMPLEX task from mention to branch, through the real `mastermind serve`."""

import signal
import subprocess
import sys

from tests import replies
from tests.bots import Replica


async def test_a_complex_task_goes_through_every_phase_and_becomes_a_branch(
    configured, chat, model, project, tmp_path, monkeypatch
):
    monkeypatch.delenv("REDIS_URL")
    test = "from calc import subtract\n\n\ndef test_subtract():\n    assert subtract(5, 3) == 2\n"
    model.script(
        replies.estimate("complex", risk="medium"),
        replies.findings(),
        replies.plan(),
        [replies.ADD_SUBTRACT, replies.write("test_subtract.py", test), replies.BREAK_ADD],
        "Added subtract. All tests pass.",
        replies.MEND_ADD,
        "Restored add.",
        replies.review(),
        replies.critique(),
        replies.result(),
    )
    head = project.git("rev-parse", "HEAD")

    async with Replica(tmp_path / "log") as replica:
        await chat.until(lambda: chat.connections, timeout=90)
        asked = await chat.say("Add subtraction to the calculator")
        # It connects while it is still starting.
        plan = await chat.wait_for(asked.thread, "Plan: approve it?", button="Approve", timeout=90)
        await chat.react(plan, "👍")
        card = await chat.wait_for(asked.thread, "Ready to deliver", button="Approve")
        assert not project.branches
        await chat.click(card, "Approve")
        await chat.wait_for(asked.thread, "Delivered")
        await chat.wait_for(asked.thread, "COMPLEX · done")
        assert await replica.end(signal.SIGTERM) == 0

    messages = [post for post in chat.posts(asked.thread) if not post.files]
    assert [post.text.splitlines()[0].strip("*") for post in messages] == [
        "🔴 COMPLEX · done",
        "Explorer",
        "Plan: approve it?",
        "Implementer",
        "Implementer",
        "Reviewer: PASS",
        "CRITIC REPORT: APPROVE",
        "Ready to deliver",
        "Delivered",
    ]
    assert "The change breaks the check" in messages[3].text
    assert [message for message in messages if "Check passed" in message.text] == [card]
    assert not plan.buttons and not card.buttons
    assert "Approved by" in plan.text and "Approved by" in card.text
    [diff] = [content for post in chat.posts(asked.thread) for content in post.files.values()]
    assert b"+def subtract(a, b):" in diff
    assert asked.reactions == ["👀"]
    assert [request.model for request in model.requests] == [
        "standard",
        "fast",
        *["standard"] * 6,
        "strong",
        "standard",
    ]
    assert "Traceback" not in replica.log.read_text()

    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (head, "")
    [branch] = project.branches
    project.git("clone", "--quiet", "--branch", branch, ".", str(tmp_path / "clone"))
    tests = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path / "clone", capture_output=True, text=True
    )
    assert "2 passed" in tests.stdout
