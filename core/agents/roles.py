"""The roles, as data. A new one is a prompt file, a report type and a row here."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from core.flow.reports import FINDINGS_TOKENS, PLAN_TOKENS, Critique, Findings, Plan, Result, Review
from core.flow.run import Phase
from core.flow.signals import Report
from core.flow.sizing import Estimate
from core.models.turns import Tier, ToolSpec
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


ROLES = {
    Phase.SIZE: Role("sizer", Tier.STANDARD, frozenset(), "estimate", Estimate, speaks=True),
    Phase.EXPLORE: Role("explorer", Tier.FAST, READ, "report_findings", Findings, FINDINGS_TOKENS),
    Phase.PLAN: Role("planner", Tier.STANDARD, READ, "report_plan", Plan, PLAN_TOKENS),
    Phase.EXECUTE: Role("executor", Tier.STANDARD, EVERYTHING, speaks=True),
    Phase.IMPLEMENT: Role("implementer", Tier.STANDARD, EVERYTHING, speaks=True),
    Phase.REVIEW: Role("reviewer", Tier.STANDARD, READ_RUN, "report_review", Review),
    Phase.CRITIQUE: Role("critic", Tier.STRONG, READ_RUN, "report_critique", Critique),
    Phase.CLOSE: Role("closer", Tier.STANDARD, frozenset(), "report_result", Result),
}
EXPLAINER = Role("explainer", Tier.STANDARD, READ, speaks=True)
"""Answers a question asked at a checkpoint."""


@cache
def tool_specs(role: Role) -> tuple[ToolSpec, ...]:
    specs = [
        ToolSpec(name=tool.name, description=tool.description, parameters=tool.parameters)
        for tool in TOOLS.values()
        if tool.access in role.may
    ]
    if role.report and role.report_tool:
        schema = role.report.model_json_schema()
        description = schema.pop("description")
        parameters = _inline(schema, schema.pop("$defs", {}))
        specs.append(ToolSpec(name=role.report_tool, description=description, parameters=parameters))
    return tuple(specs)


def _inline(node: Any, definitions: Mapping[str, Any]) -> Any:
    """Some providers refuse references, and titles and defaults only cost tokens."""
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _inline(definitions[node["$ref"].rpartition("/")[2]], definitions)
    noise = ("title", "default", "minLength", "minimum")
    return {key: _inline(value, definitions) for key, value in node.items() if key not in noise}
