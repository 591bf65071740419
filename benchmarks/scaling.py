"""Time and memory at one and ten times the usual repository, thread and journal. Each gets a new bot."""

import asyncio
from collections.abc import Awaitable, Callable
from statistics import median
from time import perf_counter

from benchmarks.complex_run import typical_run, whole_run
from benchmarks.question import WARM_UP, ask, ask_many
from benchmarks.repository import USUAL_FILES, module_path
from benchmarks.rig import PATIENCE, running
from benchmarks.table import duration, megabytes, show
from tests import replies
from tests.standins.model import Silence, call

USUAL_MESSAGES, USUAL_CALLS = 100, 50
SAMPLES = 10

Figures = dict[str, tuple[float, Callable[[float], str]]]


async def repository(files: int) -> Figures:
    async with running(files=files) as rig:
        await ask_many(rig, WARM_UP)
        answer = median(timing.answer for timing in await ask_many(rig, SAMPLES))
        await whole_run(rig)
        run = await typical_run(rig, 3)
        return {
            "a question": (answer, duration),
            "a COMPLEX run": (run.seconds, duration),
            "its CPU time": (run.cpu_seconds, duration),
            "RSS": (rig.memory().rss, megabytes),
        }


async def thread(messages: int) -> Figures:
    async with running() as rig:
        await ask_many(rig, WARM_UP)
        answers = []
        for _ in range(SAMPLES):
            opening = await rig.slack.say("Notes on the release", mention=False)
            rig.slack.seed(
                opening.thread, [f"Note {n}: {'the build is green. ' * 10}" for n in range(messages)]
            )
            answers.append((await ask(rig, opening.thread)).answer)
        return {
            "a question in it": (median(answers), duration),
            "characters sent to the model": (rig.model.requests[-1].size, "{:,.0f}".format),
            "RSS": (rig.memory().rss, megabytes),
        }


async def journal(calls: int) -> Figures:
    """One role reads a file a call. The bot is then restarted, while it waits for the next reply."""
    async with running() as rig:
        await ask_many(rig, WARM_UP)
        model = rig.model
        model.requests.clear()
        reads = [call("read_file", path=module_path(n)) for n in range(calls)]
        model.script(replies.estimate("simple", changes=False), *reads, Silence(), "They all scale a value.")
        cpu, began = rig.cpu_seconds(), perf_counter()
        sent = await rig.slack.say("What do the modules do?")
        await model.until(lambda: len(model.requests) == calls + 2, PATIENCE)
        seconds, cpu, memory = perf_counter() - began, rig.cpu_seconds() - cpu, rig.memory()

        await rig.stop()
        await rig.start()
        await rig.until_working()
        began = perf_counter()
        await rig.slack.wait_for(sent.thread, "They all scale a value.", timeout=PATIENCE)
        resumed = perf_counter() - began
        assert model.requests[-1].messages == model.requests[-2].messages, "It resumed somewhere else."
        return {
            "making the calls": (seconds, duration),
            "their CPU time": (cpu, duration),
            "RSS": (memory.rss, megabytes),
            "resuming after a restart": (resumed, duration),
            "RSS after resuming": (rig.memory().rss, megabytes),
        }


async def _compare(what: str, measure: Callable[[int], Awaitable[Figures]], usual: int) -> list[list[str]]:
    small, large = await measure(usual), await measure(10 * usual)
    return [
        [f"{what.format(usual)}: {name}", written(x), written(large[name][0]), f"{large[name][0] / x:.1f}"]
        for name, (x, written) in small.items()
    ]


async def main() -> None:
    show(
        ("Figure", "Usual", "Ten times", "Ratio"),
        *await _compare("Repository of {:,} files", repository, USUAL_FILES),
        *await _compare("Thread of {:,} messages", thread, USUAL_MESSAGES),
        *await _compare("Journal of {:,} calls", journal, USUAL_CALLS),
    )


if __name__ == "__main__":
    asyncio.run(main())
