"""A COMPLEX run from mention to branch, where the model, the check and the approvals take no time."""

import asyncio
from dataclasses import dataclass
from statistics import median
from time import perf_counter

from benchmarks.repository import USUAL_FILES, module_path
from benchmarks.rig import PATIENCE, Rig, running
from benchmarks.table import duration, megabytes, show
from tests import replies
from tests.standins.chat import Shown
from tests.standins.model import call

RUNS = 5


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float


async def reach_plan(rig: Rig) -> Shown:
    """Starts a run, and returns the card of its plan checkpoint."""
    rig.model.script(
        replies.estimate("complex", risk="medium", read=["README.md"]),
        [call("list_files", path="src"), call("search", pattern="def add", path=".")],
        call("read_file", path="calc.py"),
        replies.findings(),
        replies.plan(),
    )
    sent = await rig.slack.say("Add subtraction to the calculator")
    card: Shown = await rig.slack.wait_for(sent.thread, button="Approve", timeout=PATIENCE)
    return card


def script_from_plan(rig: Rig) -> None:
    """Three files change, so the Critic runs too."""
    rig.model.script(
        replies.ADD_SUBTRACT,
        replies.write("test_subtract.py", "from calc import subtract\n\nassert subtract(5, 3) == 2\n"),
        call("edit_file", path=module_path(0), old="def scale_0_0(", new="def scale_first("),
        call("run", command="true"),
        "Added subtract.",
        call("read_file", path="calc.py"),
        replies.review(),
        replies.critique(),
        replies.result(),
    )


async def deliver(rig: Rig, thread: str) -> None:
    card = await rig.slack.wait_for(thread, "Ready to deliver", button="Approve", timeout=PATIENCE)
    await rig.slack.click(card, "Approve")
    await rig.slack.wait_for(thread, "Delivered", timeout=PATIENCE)


async def whole_run(rig: Rig) -> Cost:
    cpu, began = rig.cpu_seconds(), perf_counter()
    plan = await reach_plan(rig)
    script_from_plan(rig)
    await rig.slack.click(plan, "Approve")
    await deliver(rig, plan.thread)
    seconds = perf_counter() - began
    await rig.slack.wait_for(plan.thread, "CRITIC REPORT")
    return Cost(seconds, rig.cpu_seconds() - cpu)


async def typical_run(rig: Rig, runs: int = RUNS) -> Cost:
    costs = [await whole_run(rig) for _ in range(runs)]
    return Cost(median(cost.seconds for cost in costs), median(cost.cpu_seconds for cost in costs))


async def main() -> None:
    async with running() as rig:
        await rig.until_working()
        first, typical, memory = await whole_run(rig), await typical_run(rig), rig.memory()
    show(
        ("Figure", "Mastermind"),
        (f"COMPLEX run on {USUAL_FILES:,} files, median", duration(typical.seconds)),
        ("The same, first after starting", duration(first.seconds)),
        ("CPU time a run", duration(typical.cpu_seconds)),
        ("Memory after that, RSS", megabytes(memory.rss)),
    )


if __name__ == "__main__":
    asyncio.run(main())
