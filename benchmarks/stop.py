"""How long `stop` takes to end a model call, and a command."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter

import psutil

from benchmarks.rig import PATIENCE, Rig, running
from benchmarks.table import duration, show
from tests import replies
from tests.standins.model import Silence, call

DELAYS = [0.3 + n * 0.07 for n in range(8)]
"""Seconds before `stop` is said. They differ, so that it meets the bot's polling at every point."""


async def _stop(rig: Rig, thread: str, delay: float, ended: Callable[[], bool]) -> tuple[float, float]:
    """Seconds until the work has ended, and until the thread has also been told."""
    await asyncio.sleep(delay)
    began = perf_counter()
    await rig.slack.say("stop", thread=thread)
    await rig.model.until(ended, PATIENCE)
    over = perf_counter() - began
    await rig.slack.wait_for(thread, "Stopped")
    return over, perf_counter() - began


async def model_call(rig: Rig, delay: float) -> tuple[float, float]:
    model = rig.model
    requests, abandoned = len(model.requests), model.abandoned
    model.script(Silence())
    sent = await rig.slack.say("Think about the calculator")
    await model.until(lambda: len(model.requests) > requests, PATIENCE)
    return await _stop(rig, sent.thread, delay, lambda: model.abandoned > abandoned)


async def command(rig: Rig, delay: float) -> tuple[float, float]:
    rig.model.script(replies.estimate("simple"), call("run", command="sleep 120"))
    sent = await rig.slack.say("Run the slow script")
    sleeper = await rig.model.until(lambda: next(filter(_sleeps, rig.processes()), None), PATIENCE)
    return await _stop(rig, sent.thread, delay, lambda: not _sleeps(sleeper))


def _sleeps(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.name() == "sleep" and process.status() != psutil.STATUS_ZOMBIE
    return False


async def main() -> None:
    rows = []
    async with running() as rig:
        for name, trial in (("a model call", model_call), ("a command", command)):
            ended, told = zip(*[await trial(rig, delay) for delay in DELAYS], strict=True)
            rows.append((f"`stop` ends {name}, slowest of {len(DELAYS)}", duration(max(ended))))
            rows.append(("The same, until the thread is told", duration(max(told))))
    show(("Figure", "Mastermind"), *rows)


if __name__ == "__main__":
    asyncio.run(main())
