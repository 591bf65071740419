"""Several replicas on one Redis act as one bot."""

import asyncio
import io
from datetime import timedelta
from unittest.mock import AsyncMock

from rich.console import Console

from bot.commands.terminal import open_terminal
from bot.settings.loading import load_settings
from tests.resilience.scenes import LongJobs, at_the_deliver_card, metric, on_one_platform
from tests.standins.model import Scripted, Silence
from tests.waiting import eventually


async def test_each_event_acts_once_however_many_gateways_get_it(replicas, chat, model, project, redis):
    """Discord sends every event to every gateway. Slack sends a mention twice, each time to any of them."""
    ports = [await replicas.start(), await replicas.start()]
    model.respond = "Here is the answer."
    questions = [await chat.say(f"Question {number}?", user=f"member{number}") for number in range(5)]
    for asked in questions:
        await chat.wait_for(asked.thread, "the answer")
    card = await at_the_deliver_card(chat, model)
    await chat.click(card, "Approve")
    await chat.wait_for(card.thread, "Delivered")

    async def counted(result):
        samples = [f'events_total{{platform="{name}",result="{result}"}}' for name in ("slack", "discord")]
        return sum([await metric(port, sample) for port in ports for sample in samples])

    async def all_heard():
        return await counted("duplicate") >= 6 and not await redis.keys("mastermind:due:*")

    await eventually(all_heard)
    assert await counted("new") == 7
    assert len(model.requests) == 5 + 3
    assert [len(chat.posts(asked.thread)) for asked in questions] == [1] * 5
    assert len(chat.posts(card.thread)) == 3  # The card, its diff and the delivery.
    assert len(project.branches) == 1


async def test_a_gateway_only_stores_events_and_a_worker_needs_no_socket(replicas, chat, model):
    model.script("Here is the answer.")
    await replicas.start("gateway")
    asked = await chat.say("A question")
    await chat.until(lambda: asked.reactions)
    assert not model.requests

    await replicas.start("worker")
    await chat.wait_for(asked.thread, "the answer")
    assert chat.connections == 1


@on_one_platform
async def test_the_terminal_takes_none_of_a_bots_runs(replicas, chat, model, redis):
    model.respond = "Here is the answer."
    await replicas.start("gateway")
    asked = await chat.say("The bot's question")
    await chat.until(lambda: asked.reactions)

    async with open_terminal(load_settings(), Console(file=io.StringIO())) as terminal:
        await terminal.do("The terminal's question", yes=True)
    assert ["terminal's question" in request.text for request in model.requests] == [True]

    await replicas.start("worker")
    await chat.wait_for(asked.thread, "the answer")
    assert not await redis.keys("*terminal-*")


@on_one_platform
async def test_the_daily_budget_is_shared_between_replicas(replicas, chat, model, monkeypatch):
    monkeypatch.setenv("MASTERMIND_DAILY_BUDGET_TOKENS", "1000")
    model.respond = Scripted("Here is the answer.", tokens=(1000, 10))
    await replicas.start("gateway")
    spender = await replicas.start("worker")
    await chat.wait_for((await chat.say("A question")).thread, "the answer")
    await replicas.stop(spender)

    await replicas.start("worker")
    await chat.wait_for((await chat.say("Another")).thread, "daily budget")
    await chat.wait_for((await chat.say("Another", user="ben")).thread, "the answer")
    assert len(model.requests) == 2


@on_one_platform
async def test_a_worker_takes_new_work_after_a_redis_restart_while_a_long_step_goes_on(
    own_redis, replicas, chat, model
):
    model.respond = jobs = LongJobs()
    await replicas.start()
    job = await chat.say("job 1")
    await model.until(lambda: jobs.started)

    await own_redis.kill()
    meanwhile = await chat.say("A question while Redis is down")
    await asyncio.sleep(0.5)
    await own_redis.start()
    await chat.wait_for(meanwhile.thread, "the answer")

    jobs.released[1].set()
    await chat.wait_for(job.thread, "The job is finished.")
    assert jobs.started == [1] and not model.abandoned


@on_one_platform
async def test_a_worker_that_stalls_does_not_take_over_its_own_threads(replicas, chat, model, monkeypatch):
    # A stall silences both signs of life.
    monkeypatch.setattr("docket.worker.renew_leases", AsyncMock())
    monkeypatch.setattr("core.store.leases.Lease.beat", AsyncMock())
    model.respond = jobs = LongJobs()
    port = await replicas.start(takeover_after=timedelta(seconds=1))
    job = await chat.say("job 1")
    await model.until(lambda: jobs.started)
    await asyncio.sleep(2)

    jobs.released[1].set()
    await chat.wait_for(job.thread, "The job is finished.")
    assert jobs.started == [1]
    assert await metric(port, "takeovers_total") == 0


@on_one_platform
async def test_a_worker_can_leave_while_redis_is_down_and_its_run_is_taken_over(
    own_redis, replicas, chat, model, monkeypatch
):
    monkeypatch.setattr("core.engine.worker.engine.GRACE", 1)
    model.script(Silence(), "Here is the answer.")
    first = await replicas.start()
    asked = await chat.say("A question")
    await model.until(lambda: model.requests)
    await own_redis.kill()
    async with asyncio.timeout(40):  # A command alone would wait a minute for Redis.
        await replicas.stop(first)

    await own_redis.start()
    await replicas.start(takeover_after=timedelta(seconds=2))
    await chat.wait_for(asked.thread, "the answer")
