"""A run as plain data, for `run --json` and `runs --json`."""

from datetime import UTC, datetime
from typing import Any

from core.flow.evidence import standing
from core.flow.run import Ended, Outcome
from core.flow.spend import Spend
from core.store.documents import Record


def succeeded(record: Record | None) -> bool:
    return record is not None and record.run.state == Ended(outcome=Outcome.SUCCEEDED)


def _cost(spend: Spend) -> dict[str, Any]:
    """A price that is not known is null, never zero."""
    return spend.model_dump() | {
        "dollars": None if spend.unpriced_tokens and not spend.dollars else spend.dollars
    }


def summarise(record: Record) -> dict[str, Any]:
    run = record.run
    ended = run.state if isinstance(run.state, Ended) else None
    reports = {"estimate", "findings", "plan", "review", "critique", "omission", "result", "setbacks"}
    return {
        "id": record.id,
        "request": run.request,
        "level": run.level,
        "outcome": ended.outcome if ended else run.state.kind,
        "reason": ended.reason if ended else "",
        "text": run.text,
        "base": record.base,
        "changes": [change.model_dump() for change in run.evidence.undelivered],
        "check": standing(run.evidence.check),
        "delivered_to": record.delivered_to,
        "seconds": round(record.seconds_worked(datetime.now(UTC)), 2),
        "cost": _cost(run.total_spend),
        "cost_by_phase": {phase: _cost(spend) for phase, spend in run.spend.items()},
        **run.model_dump(mode="json", include=reports),
    }
