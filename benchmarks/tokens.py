"""The tokens that each phase sends to its model, for scripted runs on modules of Python's own library."""

import argparse
import asyncio
import json
import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path

from benchmarks.rig import PATIENCE, Rig, running
from benchmarks.table import show
from core.agents.roles import ROLES
from core.models.tokens import count_tokens
from tests import replies
from tests.project import git
from tests.standins.model import Request, call

MODULES = (argparse, shutil, textwrap)
PHASES = ("size", "explore", "plan", "execute", "review", "critique", "close")
REQUEST = "Make `textwrap.shorten` refuse a negative width with a ValueError"
LOOK = {"read": ["lib/textwrap.py"], "search": ["def shorten"]}
WORK = [
    call("edit_file", path="lib/textwrap.py", old="def shorten(", new="# Refuses.\ndef shorten("),
    call("run", command="true"),
    call("finish", summary="It refuses a negative width.", commit="Refuse a negative width"),
]


def findings() -> object:
    lines = Path(textwrap.__file__).read_text(encoding="utf-8").split("\n")
    line = next(number for number, text in enumerate(lines, 1) if text.startswith("def shorten"))
    return replies.findings(
        f"- `lib/textwrap.py:{line}` is `shorten`.\n- `test_calc.py:4` is a test to imitate."
    )


def phase_of(request: Request) -> str:
    return str(next(phase for phase, role in ROLES.items() if role.report_tool in request.tools))


def tokens(request: Request) -> int:
    calls = [message.get("tool_calls") for message in request.messages if message.get("tool_calls")]
    return count_tokens(request.text + json.dumps([request.body["tools"], *calls]))


async def measure(rig: Rig, name: str, script: Sequence[object], *ends: str) -> tuple[str, ...]:
    """Approves each of the cards named in `ends` but the last."""
    before = len(rig.model.requests)
    rig.model.script(*script)
    sent = await rig.slack.say(REQUEST)
    for end in ends:
        card = await rig.slack.wait_for(sent.thread, end, timeout=PATIENCE)
        if end != ends[-1]:
            await rig.slack.click(card, "Approve")
    requests = rig.model.requests[before:]
    by_phase = [
        sum(tokens(request) for request in requests if phase_of(request) == phase) for phase in PHASES
    ]
    return (
        name,
        *(f"{count:,}" if count else "" for count in by_phase),
        f"{sum(by_phase):,}",
        str(len(requests)),
    )


async def main() -> None:
    async with running(files=3) as rig:
        repository, ready = rig.data.with_name("repository"), "Ready to deliver"
        (repository / "lib").mkdir()
        for module in MODULES:
            shutil.copy(str(module.__file__), repository / "lib")
        git(repository, "add", "--all")
        git(repository, "commit", "--message", "Add the library")
        explore = [call("search", pattern=r"shorten\("), findings()]
        judge = [replies.review(), replies.critique(), replies.result()]
        medium = [replies.estimate("medium", risk="medium", **LOOK), *explore, WORK, replies.review()]
        large = [
            replies.estimate("complex", high_impact=True, **LOOK),
            *explore,
            replies.plan(),
            WORK,
            *judge,
        ]
        rows = [
            await measure(rig, "Question", ["It raises nothing."], "It raises nothing."),
            await measure(rig, "SIMPLE", [replies.estimate("simple", **LOOK), WORK], ready),
            await measure(rig, "MEDIUM, reviewed", medium, ready),
            await measure(rig, "COMPLEX", large, "Plan: approve it?", ready),
        ]
    show(("Run", *map(str.capitalize, PHASES), "Total", "Calls"), *rows)


if __name__ == "__main__":
    asyncio.run(main())
