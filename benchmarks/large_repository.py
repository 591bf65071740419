"""What a thread costs in CPU and disk on a very large repository, once a first one has run.

Give a smaller number of files to try it quickly. `setup` makes half as many again.
"""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from statistics import median

from benchmarks.repository import module_path
from benchmarks.rig import SERVE, Rig, running
from benchmarks.table import duration, megabytes, show
from core.workspace.copies.disk import size_of
from tests import replies
from tests.standins.model import call

FILES = 100_000
THREADS = 3
PATIENCE = 1200
CHECK = "test -e node_modules/0/0.js && python -c 'import test_calc; test_calc.test_add()'"
WITH_SETTINGS = 'printf %s "$0" >mastermind.toml; unset MASTERMIND_WORKSPACE MASTERMIND_CHECK; exec "$@"'
"""Only the file can hold `setup`."""


def setup(files: int) -> str:
    folders, each = f"seq 0 {max(1, files // 100) - 1}", "for n in {0..99}; do echo $n > $n.js; done"
    return f"for f in $({folders}); do mkdir -p node_modules/$f; (cd node_modules/$f; {each}); done"


async def warm_up(rig: Rig) -> None:
    """So that starting is not counted."""
    rig.model.script("Hello.")
    await rig.slack.wait_for((await rig.slack.say("Are you there?")).thread, "Hello.", timeout=PATIENCE)


async def question(rig: Rig, number: int) -> None:
    rig.model.script(
        replies.estimate("simple", changes=False), call("read_file", path=module_path(number)), "It scales."
    )
    sent = await rig.slack.say(f"What does {module_path(number)} do?")
    await rig.slack.wait_for(sent.thread, "It scales.", timeout=PATIENCE)
    assert f"def scale_{number}_0(" in rig.model.requests[-1].text


async def edit(rig: Rig, number: int) -> None:
    """Up to the Deliver card, with the check and the counter-check."""
    change = call("edit_file", path="calc.py", old="a + b", new=f"a + b  # {number}")
    rig.model.script(replies.estimate("simple"), change, "Added a comment.")
    sent = await rig.slack.say("Add a comment to add")
    await rig.slack.wait_for(sent.thread, "Check passed", button="Approve", timeout=PATIENCE)


async def measure(rig: Rig, thread: Callable[[Rig, int], Awaitable[None]]) -> tuple[str, ...]:
    """The first thread's CPU time and disk, and then the median CPU time and mean disk of later ones."""
    seconds, sizes = [], [size_of(rig.data)]
    for number in range(1 + THREADS):
        before = rig.cpu_seconds()
        await thread(rig, number)
        seconds.append(rig.cpu_seconds() - before)
        if number in (0, THREADS):
            sizes.append(size_of(rig.data))
    first, later = (sizes[1] - sizes[0]) / 2**20, (sizes[2] - sizes[1]) / THREADS / 2**20
    return duration(seconds[0]), megabytes(first), duration(median(seconds[1:])), f"{later:.2f} MB"


async def main(files: int) -> None:
    workspace = {"source": "repository", "setup": setup(files // 2), "check": CHECK}
    lines = ["[workspaces.default]", *(f"{name} = {json.dumps(value)}" for name, value in workspace.items())]
    async with running(("sh", "-c", WITH_SETTINGS, "\n".join(lines), *SERVE), files=files) as rig:
        await warm_up(rig)
        asked, edited, memory = await measure(rig, question), await measure(rig, edit), rig.memory()
    show(
        (f"On {files:,} files", "First: CPU", "First: disk", "Later: CPU", "Later: disk"),
        ("A question that reads one file", *asked),
        ("A one-line edit, checked", *edited),
    )
    print(f"Memory after that, RSS: {megabytes(memory.rss)}")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else FILES))
