"""An approved call to a real MCP server, when the bot is killed while it is under way."""

import sys

import pytest

from tests import replies
from tests.conversation.test_outside_tools import settings
from tests.resilience.scenes import on_one_platform
from tests.standins.model import call
from tests.waiting import eventually

pytestmark = [on_one_platform, pytest.mark.timeout(400)]


async def test_an_approved_call_is_not_sent_again_after_a_kill(
    replicas, chat, model, project, tmp_path, monkeypatch
):
    # The hook holds the server inside its checkout, and `tee` records what the server is sent.
    hook, sent, held = project.path / ".git/hooks/post-checkout", tmp_path / "sent", tmp_path / "held"
    project.git("branch", "other")
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\ntouch {held}\nfor _ in $(seq 300); do test -e {held} && sleep 0.1; done\n")
    hook.chmod(0o755)
    git = {
        "command": ["sh", "-c", f"tee -a {sent} | {sys.executable} -m mcp_server_git"],
        "ask": ["git_checkout"],
    }
    (tmp_path / "mastermind.toml").write_text(settings(project, git=git))
    monkeypatch.setenv("MASTERMIND_CONFIG", str(tmp_path / "mastermind.toml"))
    monkeypatch.setenv("MASTERMIND_TAKEOVER_AFTER", "3s")
    checkout = call("git__git_checkout", repo_path=str(project.path), branch_name="other")
    model.script(replies.estimate("simple", changes=False), checkout, "It may have switched.")

    first = await replicas.spawn()
    asked = await chat.say("Switch the branch")
    await chat.click(await chat.wait_for(asked.thread, "Allow this call?", button="Approve"), "Approve")
    await eventually(held.exists)
    await first.stop()
    held.unlink()
    await replicas.start()
    await chat.wait_for(asked.thread, "It may have switched.")

    assert sent.read_text().count('"tools/call"') == 1
    assert "interrupted by a restart" in model.requests[-1].messages[-1]["content"]
