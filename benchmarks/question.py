"""A one-line question, alone and in 100 threads at once, beside another bot if one is given."""

import argparse
import asyncio
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median, quantiles
from time import perf_counter

from benchmarks.rig import PATIENCE, SERVE, Rig, running
from benchmarks.table import duration, megabytes, show
from tests.standins.model import Scripted

QUESTION = "What is the capital of France?"
ANSWER = "The capital of France is Paris."
WARM_UP, QUESTIONS, THREADS = 3, 50, 100
PAUSE = 0.1
"""Seconds between questions, so that none pays for what the bot does after answering the one before."""


@dataclass(frozen=True)
class Timing:
    reaction: float
    answer: float


async def ask(rig: Rig, thread: str | None = None) -> Timing:
    slack, earlier = rig.slack, len(rig.slack.shown)
    rig.model.respond = ANSWER
    began = perf_counter()
    sent = await slack.say(QUESTION, thread=thread)

    async def reacted() -> float:
        await slack.until(lambda: sent.reactions, PATIENCE)
        return perf_counter() - began

    async def answered() -> float:
        await slack.until(lambda: any(ANSWER in post.text for post in slack.shown[earlier:]), PATIENCE)
        return perf_counter() - began

    timing = Timing(*await asyncio.gather(reacted(), answered()))
    await asyncio.sleep(PAUSE)
    return timing


async def ask_many(rig: Rig, count: int = QUESTIONS) -> list[Timing]:
    return [await ask(rig) for _ in range(count)]


async def burst(rig: Rig) -> float:
    """Seconds until the last answer. Each thread is another person's, as one person's runs would queue."""
    slack, earlier = rig.slack, len(rig.slack.shown)
    rig.model.respond = Scripted(ANSWER, delay=1)
    began = perf_counter()
    threads = {(await slack.say(QUESTION, user=f"person{n}")).thread for n in range(THREADS)}
    await slack.until(
        lambda: threads <= {post.thread for post in slack.shown[earlier:] if ANSWER in post.text}, PATIENCE
    )
    return perf_counter() - began


async def measure(command: Sequence[str]) -> dict[str, tuple[float, str]]:
    """Each figure as a number, and as it is printed."""
    async with running(command) as rig:
        first, *_ = await ask_many(rig, WARM_UP)
        rig.model.requests.clear()
        before = rig.cpu_seconds()
        timings = await ask_many(rig)
        between = rig.cpu_seconds()
        characters = sum(request.size for request in rig.model.requests) / QUESTIONS
        seconds = await burst(rig)
        after, memory = rig.cpu_seconds(), rig.memory()
    answers = [timing.answer for timing in timings]
    figures = (
        ("Start to an open socket", rig.connected_after, duration),
        ("Mention to answer, instant model, median", median(answers), duration),
        ("The same, 95th percentile", quantiles(answers, n=20)[-1], duration),
        ("The same, first after starting", first.answer, duration),
        ("First reaction, median", median(timing.reaction for timing in timings), duration),
        ("CPU time a question", (between - before) / QUESTIONS, duration),
        ("Characters sent to the model", characters, "{:,.0f}".format),
        (f"{THREADS} threads at once, 1 s model", seconds, duration),
        ("CPU time for those", after - between, duration),
        ("Memory after that, RSS", memory.rss, megabytes),
        ("Memory after that, PSS", memory.pss, megabytes),
    )
    return {name: (value, written(value)) for name, value, written in figures}


async def main(other: str | None) -> None:
    ours = await measure(SERVE)
    if other is None:
        show(("Figure", "Mastermind"), *((name, text) for name, (_, text) in ours.items()))
        return
    theirs = await measure(shlex.split(other))
    rows = ((name, text, theirs[name][1], f"{x / theirs[name][0]:.2f}") for name, (x, text) in ours.items())
    show(("Figure", "Mastermind", "Other", "Ratio"), *rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.question", description=__doc__)
    parser.add_argument(
        "--other",
        metavar="COMMAND",
        help="starts another bot, in a temporary folder, with SLACK_API_URL, SLACK_BOT_TOKEN, "
        "SLACK_APP_TOKEN, MASTERMIND_API_BASE and OPENAI_API_KEY set for the stand-ins",
    )
    asyncio.run(main(parser.parse_args().other))
