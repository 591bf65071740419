"""What several of these tests set up."""

import asyncio
import json
import re
from collections import defaultdict

import pytest

from tests import replies
from tests.resilience.servers import get
from tests.standins.slack import SlackStandIn
from tests.waiting import eventually

on_one_platform = pytest.mark.parametrize("chat", [SlackStandIn], ids=["slack"], indirect=True)


async def at_the_deliver_card(chat, model, **options):
    model.script(replies.estimate("simple"), replies.ADD_SUBTRACT, "Added it.")
    asked = await chat.say("Add subtract", **options)
    return await chat.wait_for(asked.thread, "Ready to deliver", button="Approve")


async def metric(port, sample):
    _, text = await get(port, "/metrics")
    found = re.search(rf"^mastermind_{re.escape(sample)} (.+)", text, re.M)
    return float(found[1]) if found else 0


class LongJobs:
    """A model that answers questions, and keeps each "job N" with its Explorer until that is released."""

    def __init__(self):
        self.started = []
        self.released = defaultdict(asyncio.Event)

    async def __call__(self, request):
        job = re.search(r"<request>\njob (\d+)", request.text)
        if not job:
            return "Here is the answer."
        if "estimate" in request.tools:
            return replies.estimate("medium", changes=False)
        if "report_findings" in request.tools:
            self.started.append(int(job[1]))
            await self.released[int(job[1])].wait()
            return replies.findings()
        return "The job is finished."


async def readiness(port, status):
    async def states():
        found, text = await get(port, "/readyz")
        return found == status and json.loads(text)

    return await eventually(states)
