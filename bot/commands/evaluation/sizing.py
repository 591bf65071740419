"""Puts a sizing example to the model, with the prompt and the rules of a real run."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta

from bot.commands.evaluation.tasks import SizingExample
from core.agents.briefs import BriefInputs, ThreadContext, open_context
from core.agents.journal import transcript
from core.agents.parse_report import read_last_words, read_report
from core.agents.roles import ROLES, tool_specs
from core.flow.run import Phase, Run
from core.flow.signals import Unusable
from core.flow.sizing import Estimate, Level, level_of
from core.flow.spend import Spend
from core.flow.value import Value
from core.models.client import Models
from core.models.config import ModelError
from core.workspace.values import Overview

# The examples belong to no project, and an empty listing would tell the model that there are no files.
OVERVIEW = Overview(listing="(an ordinary software repository, too large to list)")


class Sized(Value):
    request: str
    expected: Level
    level: Level | None = None
    """None if the reply could not be used."""
    changes_right: bool = False
    detail: str = ""
    spend: Spend = Spend()


def spread(examples: Sequence[SizingExample], count: int) -> list[SizingExample]:
    """Evenly through the levels, so that a few are still a fair sample."""
    ordered = sorted(examples, key=lambda example: Level(example.level.upper()).band)
    count = min(count, len(ordered))
    return [ordered[(2 * index + 1) * len(ordered) // (2 * count)] for index in range(count)]


async def size(example: SizingExample, models: Models, time_limit: timedelta) -> Sized:
    role, asked = ROLES[Phase.SIZE], Sized(request=example.request, expected=Level(example.level.upper()))
    material = BriefInputs(Run(request=example.request), ThreadContext(), OVERVIEW)
    turns = transcript([open_context(role, material, models.context_tokens(role.tier))])
    try:
        async with asyncio.timeout(time_limit.total_seconds()):
            reply = await models.complete(role.tier, turns, tool_specs(role))
    except (ModelError, TimeoutError) as error:
        return asked.model_copy(update={"detail": str(error) or "It reached the time limit."})
    found: dict[str, object] = {}
    match (
        read_report(role, reply.tool_calls[0].arguments) if reply.tool_calls else read_last_words(role, reply)
    ):
        case Estimate() as estimate:
            found = {"level": level_of(estimate), "changes_right": estimate.changes == example.changes}
        case str():  # A plain answer is a SIMPLE run that changes nothing.
            found = {"level": Level.SIMPLE, "changes_right": not example.changes}
        case Unusable(reason):
            found = {"detail": reason}
    return asked.model_copy(update={**found, "spend": reply.spend})
