"""Everything that can happen to a run, besides a role's report."""

from dataclasses import dataclass

from core.flow.evidence import Evidence
from core.flow.reports import Critique, Findings, Plan, Result, Review
from core.flow.run import Choice
from core.flow.sizing import Estimate


@dataclass(frozen=True)
class Spoke:
    """A role that ends in plain text has done so, having seen `heard` of the run's instructions."""

    text: str
    heard: int = 0
    files_read: int = 0


@dataclass(frozen=True)
class Unusable:
    reason: str
    cut: Findings | None = None
    """Oversized findings, cut to fit."""
    partial: Estimate | None = None
    """An estimate that only left criteria out, with the lowest in their place."""
    start_over: bool = False
    """The context itself is spoilt, so a retry gets a fresh one."""


@dataclass(frozen=True)
class Unreachable:
    """The phase's model failed, transport retries and fallbacks included."""

    reason: str


@dataclass(frozen=True)
class Fault:
    reason: str
    redeliver: bool = False
    """Only the delivery failed, and it can be tried again as it is."""


@dataclass(frozen=True)
class Decision:
    number: int
    choice: Choice
    feedback: str = ""


@dataclass(frozen=True)
class Steer:
    text: str


class OverBudget: ...


class Delivered: ...


class Stop: ...


class Expire: ...


class Reopen: ...


Report = Estimate | Findings | Plan | Review | Critique | Result
PhaseEnd = Report | Spoke | Evidence | Unusable | Unreachable | Fault | OverBudget | Delivered
Signal = PhaseEnd | Decision | Steer | Stop | Expire | Reopen
