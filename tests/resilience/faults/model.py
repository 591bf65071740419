"""A model whose reply follows from the request, so that any replica can go on with any run.

Every reply carries a serial number, by which it can be found in a journal.
"""

import asyncio
import re
import time
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import count

from redis.exceptions import RedisError

from tests import replies
from tests.parts import crew
from tests.resilience.faults.tasks import ANSWER, CHOSEN, PARTS, SHARED_OUT, file_of
from tests.standins.model import Failure, Scripted, call

RETRIES = 2
"""The bot's default. No call is failed more often than this, since the run is then meant to fail."""


class Model:
    def __init__(self, redis, random):
        self.served = defaultdict(list)
        """For each distinct call, the serial numbers of its replies."""
        self.repeats = []
        """When, and by which key, a call was made whose reply was already in a journal."""
        self.failures = []
        self.failed = Counter()
        self.on_call = None
        self._redis = redis
        self._random = random
        self._serials = count()

    async def __call__(self, request):
        kind, tag = re.search(r"<request>\nDo (\w+) (task-\d+)", request.text).groups()
        turn = sum(message["role"] == "assistant" for message in request.messages)
        part = "".join(re.findall(r'<your_\w+ number="(\d)"', request.text))
        identity = (tag, part, request.system, turn, request.text.count("<added_later"))
        key, arrived = request.headers["authorization"].removeprefix("Bearer "), time.monotonic()
        if (earlier := set(self.served[identity])) and earlier & await self.journaled():
            self.repeats.append((arrived, key))
        if self.failures and self.failed[identity] < RETRIES:
            self.failed[identity] += 1
            return Failure(self.failures.pop())
        if self.on_call:
            self.on_call(key)
        self.served[identity].append(serial := f"reply-{next(self._serials)}")
        reply, delay = _reply(request, kind, tag, part, turn), self._random.uniform(0.05, 0.6)
        if isinstance(reply, str):
            return Scripted(text=f"{reply} ({serial})", delay=delay)
        return Scripted(calls=[replace(reply, id=serial)], delay=delay)

    async def journaled(self):
        while True:
            try:
                async with self._redis.pipeline() as pipe:
                    for key in await self._redis.keys("mastermind:journal:*"):
                        pipe.lrange(key, 0, -1)
                    entries = [entry.decode() for journal in await pipe.execute() for entry in journal]
            except RedisError:
                await asyncio.sleep(0.05)
            else:
                own = (entry for entry in entries if '"kind":"reply"' in entry)
                return {serial for entry in own for serial in re.findall(r"reply-\d+", entry)}


def _reply(request, kind, tag, part, turn):
    if "estimate" in request.tools:
        if kind == "question":
            return f"The answer to {tag}"
        if kind == "scheduling":
            return call("schedule", task=f"Do question {tag}", cron="0 0 29 2 *")
        if kind in SHARED_OUT:
            return replies.estimate(
                "complex", risk="medium", attempts=len(PARTS) if kind == "attempts" else 1
            )
        return (
            replies.estimate(kind, risk="medium")
            if kind in replies.SIZES.keys() - {"simple"}
            else replies.estimate("simple")
        )
    for report in (
        replies.findings(),
        crew.plan(crew.part("One"), crew.part("Two"), crew.part("Three", after=[1]))
        if kind == "parts"
        else replies.plan(),
        call("report_choice", attempt=CHOSEN, why="It is the plainest."),
        replies.review(),
        replies.critique(),
        replies.result(),
    ):
        if report.name in request.tools:
            return report
    first = {
        "asking": call("ask", question="Tabs or spaces?", options=[ANSWER, "Spaces"]),
        "calling": call("notes__echo", text=tag),
    }.get(kind)
    if first and turn == 0:
        return first
    turn -= bool(first)
    if turn == 0:
        return replies.write(file_of(kind, tag, part), "written\n")
    # After another restart, word of the new sandbox follows the result.
    result = next(message for message in reversed(request.messages) if message["role"] == "tool")
    if turn == 1 or "interrupted" in result["content"]:
        # Run twice, or not undone after an interruption, this would leave a second line.
        return call("run", command=f"echo appended >> {file_of(kind, tag, part)}; sleep 0.3 # {turn}")
    return "Done."
