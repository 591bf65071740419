"""Holds a plan to what can be delivered, and a choice to the attempts that there are."""

import re

from core.flow.attempts import survivors
from core.flow.reports import Pick, Plan
from core.flow.run import Run
from core.flow.signals import PhaseEnd, Unusable
from core.flow.splitting import objection
from core.forges.links import pull_number
from core.steps.step import StepInput, StepMeans

_NAMES_A_PULL = re.compile(r"\W*(?:PR|pull request) ?#?([1-9])\b", re.I)


async def vetted(report: PhaseEnd, given: StepInput, means: StepMeans) -> PhaseEnd:
    """The report as the rules are to have it, or why it goes back to its author."""
    match report:
        case Plan():
            return await _deliverable(report, given, means)
        case Pick() if report.attempt not in (numbers := [part.number for part in survivors(given.run)]):
            return Unusable(f"attempt {report.attempt} is not among those shown: {numbers}")
    return report


async def _deliverable(plan: Plan, given: StepInput, means: StepMeans) -> Plan | Unusable:
    run, channel, home = given.run, means.channel, given.run.place.workspace
    parts = []
    for number, part in enumerate(plan.parts, 1):
        named = part.workspace.strip()
        if not (name := home if named in ("", home) else await channel.called(named, home)):
            known = ", ".join(map(channel.label, channel.names))
            return Unusable(f"part {number} is in `{named}`, but this channel's workspaces are only: {known}")
        parts.append(part.model_copy(update={"workspace": name}))
    if not (elsewhere := {part.workspace for part in parts} - {home}):
        parts = [part.model_copy(update={"workspace": ""}) for part in parts]
    plan = plan.model_copy(update={"parts": tuple(parts)})
    if not run.changes or run.purpose != "change" or run.attempts > 1:
        if elsewhere and run.changes:
            return Unusable("this run can change only its own workspace, so plan for that and name the rest")
        return _without_parts(plan)
    if why := objection(plan, run.place) or _beyond_the_workspaces(plan, {home, *elsewhere}, means):
        return Unusable(why)
    if not (plan.separate or elsewhere) and _promises_several_pulls(plan, run):
        return Unusable("it names several pull requests, but without `parts` and `separate` there is one")
    return _without_parts(plan) if len(parts) == 1 and not elsewhere else plan


def _promises_several_pulls(plan: Plan, run: Run) -> bool:
    """Whether its steps count off new pull requests, as opposed to citing those that the run was shown."""
    labels = [*plan.steps, *(part.title for part in plan.parts)]
    named = {int(found[1]) for label in labels if (found := _NAMES_A_PULL.match(label))}
    return {1, 2} <= named and not named <= set(map(pull_number, run.place.read))


def _beyond_the_workspaces(plan: Plan, names: set[str], means: StepMeans) -> str | None:
    channel = means.channel
    sources = [workspace.config.source for name in names if (workspace := channel.workspace(name))]
    if len(names) > 1 and not (all(sources) and len(set(sources)) == len(names)):
        return "each workspace that it changes must have a repository or folder of its own"
    if plan.separate and not all(map(channel.repository, names)):
        return "`separate` needs a git repository"
    return None


def _without_parts(plan: Plan) -> Plan:
    steps = (*plan.steps, *(step for part in plan.parts for step in part.steps))
    return plan.model_copy(update={"steps": steps, "parts": (), "separate": False})
