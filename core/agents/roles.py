"""The roles, as data. A new one is a prompt file, a report type and a row here."""

from dataclasses import dataclass

from core.flow.reports import FINDINGS_TOKENS, PLAN_TOKENS, Critique, Findings, Plan, Result, Review
from core.flow.run import Phase
from core.flow.signals import Report
from core.flow.sizing import Estimate
from core.models.turns import Tier, ToolSpec
from core.tools.schemas import spec_of
from core.tools.workspace_tools import TOOLS

READ = frozenset({"read"})
READ_RUN = READ | {"run"}
EVERYTHING = READ_RUN | {"write"}


@dataclass(frozen=True)
class Role:
    name: str
    """Also the name of its prompt file."""
    tier: Tier
    may: frozenset[str]
    report_tool: str | None = None
    report: type[Report] | None = None
    token_budget: int | None = None
    speaks: bool = False
    """It may end in plain text."""
    reasons: bool = False
    """Its model is asked to reason, where it can."""
    unasked: frozenset[str] = frozenset()
    """Fields of its report that are of no use in this run."""


ROLES = {
    Phase.SIZE: Role("sizer", Tier.STANDARD, frozenset(), "estimate", Estimate, speaks=True),
    Phase.EXPLORE: Role("explorer", Tier.FAST, READ, "report_findings", Findings, FINDINGS_TOKENS),
    Phase.PLAN: Role("planner", Tier.STANDARD, READ, "report_plan", Plan, PLAN_TOKENS),
    Phase.EXECUTE: Role("executor", Tier.STANDARD, EVERYTHING, speaks=True),
    Phase.IMPLEMENT: Role("implementer", Tier.STANDARD, EVERYTHING, speaks=True),
    Phase.REVIEW: Role("reviewer", Tier.STANDARD, READ_RUN, "report_review", Review),
    Phase.CRITIQUE: Role("critic", Tier.STRONG, READ_RUN, "report_critique", Critique, reasons=True),
    Phase.CLOSE: Role("closer", Tier.STANDARD, frozenset(), "report_result", Result),
}
EXPLAINER = Role("explainer", Tier.STANDARD, READ, speaks=True)
"""Answers a question asked at a checkpoint."""


def report_spec(role: Role) -> ToolSpec | None:
    return spec_of(role.report_tool, role.report, role.unasked) if role.report and role.report_tool else None


def tool_specs(role: Role) -> tuple[ToolSpec, ...]:
    """The role's tools on the private copy, then its report."""
    specs = [
        ToolSpec(name=tool.name, description=tool.description, parameters=tool.parameters)
        for tool in TOOLS.values()
        if tool.access in role.may
    ]
    return (*specs, *filter(None, [report_spec(role)]))
