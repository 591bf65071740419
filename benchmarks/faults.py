"""Mixed runs on real replicas under seeded faults. The exit status is 1 if anything was lost or repeated."""

import argparse
import asyncio
import shutil
import signal
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from core.engine.limits import Limits
from tests.environment import environment
from tests.resilience.faults.storm import FAULTS, Size, weather
from tests.resilience.servers import Node, RedisServer
from tests.standins.model import ModelStandIn, Silence
from tests.standins.slack import SlackStandIn
from tests.waiting import eventually


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--faults", type=int, default=60)
    parser.add_argument("--apart", action="store_true", help="two gateways and two workers, not 3 of both")
    parser.add_argument("--break", dest="sabotage", choices=["outbox", "fencing"], help="to see the run fail")
    parser.add_argument("--takeover", action="store_true", help="instead, time takeovers and hand-overs")
    options = parser.parse_args()
    if options.takeover:
        with tempfile.TemporaryDirectory() as scratch:
            asyncio.run(_time_takeovers(Path(scratch)))
        return
    if min(options.runs, options.faults) < 1:
        parser.error("--runs and --faults must be at least 1")
    size = Size(
        runs=options.runs,
        faults=tuple(islice(cycle(FAULTS), options.faults)),
        roles=("gateway", "worker") * 2 if options.apart else ("all",) * 3,
        takeover=Limits().takeover_after.total_seconds(),
        patience=60,
    )
    folder, began = Path(tempfile.mkdtemp(prefix="mastermind-faults-")), time.monotonic()
    count = asyncio.run(
        weather(size, folder, seed=options.seed, sabotage=options.sabotage, say=_progress),
    )

    print(f"Seed {options.seed}, {len(size.roles)} replicas, {time.monotonic() - began:.0f} s")
    print(f"{count.faults.total()} faults:", ", ".join(f"{n} {f}" for f, n in sorted(count.faults.items())))
    for name, number in sorted(count.seen.items()):
        print(f"{number:6} {name}")
    print("\nMust be 0:")
    for name, cases in count.harms.items():
        print(f"{len(cases):6} {name}")
    if count.harmed:
        report = (f"== {name}: {case}" for name, cases in count.harmed.items() for case in cases)
        (folder / "harms.txt").write_text("\n\n".join(report))
        sys.exit(f"Each case is in {folder / 'harms.txt'}, beside the replicas' logs.")
    shutil.rmtree(folder)


async def _time_takeovers(folder: Path) -> None:
    """From the signal to a replica that waits for the model, until the other one asks the model again."""
    async with RedisServer() as redis, ModelStandIn() as model, SlackStandIn() as chat:
        env = environment(redis, model, chat)
        async with Node("one", folder, env) as one, Node("two", folder, env) as two:
            for number in [signal.SIGKILL, signal.SIGTERM] * 5:
                await eventually(one.ready, 180)
                await eventually(two.ready, 180)
                model.requests.clear()
                model.script(Silence(), "Here is the answer.")
                asked = await chat.say("A question")
                [request] = await model.until(lambda: model.requests)
                holder = one if one.key in request.headers["authorization"] else two
                began = time.monotonic()
                holder.signal(number)
                await model.until(lambda: len(model.requests) == 2)
                print(f"{number.name}: resumed after {time.monotonic() - began:.2f} s", flush=True)
                await chat.wait_for(asked.thread, "the answer")


def _progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
