"""Real processes that die at the worst moment."""

import json
import signal

import pytest

from tests import replies
from tests.resilience.scenes import at_the_deliver_card, on_one_platform
from tests.standins.model import Failure, Silence, call
from tests.waiting import eventually

pytestmark = [on_one_platform, pytest.mark.timeout(400)]


@pytest.fixture(autouse=True)
def _quick_takeovers(configured, monkeypatch):
    monkeypatch.setenv("MASTERMIND_TAKEOVER_AFTER", "3s")


async def test_another_replica_goes_on_from_the_journal_and_does_not_replay_a_command(
    replicas, chat, model, project, tmp_path
):
    model.script(
        replies.estimate("simple"),
        replies.ADD_SUBTRACT,
        call("run", command="echo once >> half-done.txt; sleep 100"),
        "Added it.",
    )
    first = await replicas.spawn()
    asked = await chat.say("Add subtract")
    await eventually(lambda: list((tmp_path / first.name).rglob("half-done.txt")))
    await first.stop()
    await replicas.start()
    await chat.click(await chat.wait_for(asked.thread, "Ready to deliver"), "Approve")
    await chat.wait_for(asked.thread, "Delivered")

    # The stand-in refuses a transcript in which a call has no result.
    _, _, before, after = model.requests
    assert after.messages[: len(before.messages)] == before.messages
    assert after.messages[-1]["role"] == "tool"
    assert "interrupted by a restart" in after.messages[-1]["content"]
    assert "def subtract" in project.delivered("calc.py")
    assert project.git("diff", "--name-only", "main", *project.branches).split() == ["calc.py"]


async def test_a_run_continues_when_the_process_dies_just_after_recording_its_approval(
    replicas, chat, model, project
):
    await replicas.start("gateway")
    first = await replicas.spawn("worker", sabotage="approval")
    card = await at_the_deliver_card(chat, model)
    await chat.click(card, "Approve")
    await eventually(lambda: first.exits)
    await first.stop()
    assert first.exits == [-signal.SIGKILL] and not project.branches

    await replicas.start("worker")
    await chat.wait_for(card.thread, "Delivered")
    assert "Approved by" in card.text and not card.buttons
    assert "def subtract" in project.delivered("calc.py")


async def test_a_step_that_kills_every_worker_fails_its_run_with_a_message(replicas, chat, model):
    model.script(replies.estimate("simple"), call("read_file", path="poison"), "Still here.")
    await replicas.start("gateway")
    worker = await replicas.spawn("worker", sabotage="poison")
    asked = await chat.say("Read the poison")
    failure = await chat.wait_for(asked.thread, "Failed", timeout=300)

    assert "interrupted 2 times in a row" in failure.text
    assert worker.exits == [-signal.SIGKILL] * 2
    await chat.say("Are you there?", thread=asked.thread)
    await chat.wait_for(asked.thread, "Still here.")


async def test_sigterm_hands_a_run_over_without_waiting_for_its_lease_and_logs_it_as_json(
    replicas, chat, model, monkeypatch
):
    monkeypatch.setenv("MASTERMIND_TAKEOVER_AFTER", "1h")
    first = await replicas.spawn(MASTERMIND_LOG_FORMAT="json", MASTERMIND_LOG_LEVEL="debug")
    model.script(
        Failure(401, f"Bad key {first.key}"), replies.estimate("simple"), Silence(), "Nothing to do."
    )
    await chat.wait_for((await chat.say("Hello")).thread, "Failed")
    asked = await chat.say("Tidy up")
    await model.until(lambda: len(model.requests) == 3)
    await replicas.start()

    assert await first.stop(signal.SIGTERM) == 0
    await chat.wait_for(asked.thread, "Nothing to do.")
    assert model.requests[3].messages == model.requests[2].messages
    lines = [json.loads(line) for line in first.log.read_text().splitlines()]
    runs = [(line["message"], line["run_id"]) for line in lines if line["message"].startswith("Run ")]
    assert [message for message, _ in runs] == ["Run started", "Run failed", "Run started"]
    assert None not in dict(runs).values() and runs[0][1] == runs[1][1] != runs[2][1]
    assert first.key not in first.log.read_text()
