"""Turns what a role ended with into a signal for the flow, or says why it cannot be used."""

from pydantic import ValidationError
from pydantic_core import from_json

from core.agents.roles import Role
from core.agents.tokens import count_tokens, cut_to_tokens
from core.agents.turns import Reply
from core.flow.reports import Findings, Plan
from core.flow.signals import Report, Unusable


def read_report(role: Role, arguments: str) -> Report | Unusable:
    assert role.report
    try:
        fields = from_json(arguments)
        if isinstance(fields, dict):  # Models write null for a field that they mean to leave out.
            fields = {name: value for name, value in fields.items() if value is not None}
        report = role.report.model_validate(fields)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors()[:6])
        return Unusable(f"{role.report_tool} had invalid arguments ({'; '.join(faults)})")
    except ValueError as error:
        return Unusable(f"{role.report_tool} had arguments that are not JSON ({error})")

    if role.token_budget and isinstance(report, Findings | Plan):
        tokens = count_tokens(report.text())
        if tokens > role.token_budget:
            reason = f"{role.report_tool} was {tokens} tokens long, and the limit is {role.token_budget}"
            if isinstance(report, Findings):
                return Unusable(
                    reason, cut=Findings(findings=cut_to_tokens(report.text(), role.token_budget))
                )
            return Unusable(reason)
    return report


def fault_in_last_words(role: Role, reply: Reply) -> Unusable | None:
    if not role.speaks:
        return Unusable(f"the reply was plain text, not a call to {role.report_tool}")
    if reply.truncated:
        return Unusable("the reply was too long, and the model's output limit cut it off")
    return None if reply.text.strip() else Unusable("the reply was empty")
