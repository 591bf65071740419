"""The state of one run."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from core.flow.attempt import Attempt
from core.flow.checkpoints import Answer, Checkpoint, Choice, DeliveryApproval
from core.flow.destination import BeyondDiff, Conflict
from core.flow.evidence import Evidence
from core.flow.forge_page import ForgePage
from core.flow.place import Place, Purpose
from core.flow.reports import CommandRun, Critique, Findings, Pick, Plan, Result, Review
from core.flow.sizing import Estimate, Level
from core.flow.spend import Spend, total
from core.flow.value import Value

Origin = Literal["message", "schedule", "forge", "mention", "auto_review"]
"""What asked for a run. `forge` is a fix of a followed pull request, and a `mention` is one on the forge."""


class Phase(StrEnum):
    PLACE = "place"
    SIZE = "size"
    EXPLORE = "explore"
    PLAN = "plan"
    EXECUTE = "execute"
    IMPLEMENT = "implement"
    PARTS = "parts"
    COMPARE = "compare"
    CHOOSE = "choose"
    MERGE = "merge"
    VERIFY = "verify"
    REVIEW = "review"
    CRITIQUE = "critique"
    CLOSE = "close"
    DELIVER = "deliver"


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    STOPPED = "stopped"
    REJECTED = "rejected"
    EXPIRED = "expired"


class Working(Value):
    kind: Literal["working"] = "working"
    phase: Phase


class Waiting(Value):
    kind: Literal["waiting"] = "waiting"
    subject: Checkpoint
    number: int
    """Counts the run's checkpoints, so it names one version of the plan or diff."""
    then: Phase

    @property
    def checkpoint(self) -> str:
        return self.subject.kind

    @property
    def choices(self) -> tuple[Choice, ...]:
        refused = isinstance(self.subject, DeliveryApproval) and self.subject.holds_secret
        return tuple(choice for choice in self.subject.choices if not (refused and choice is Choice.APPROVE))


class Ended(Value):
    kind: Literal["ended"] = "ended"
    outcome: Outcome
    reason: str = ""
    reopens: Waiting | None = None
    """The checkpoint that `retry` opens again."""
    resumes: Phase | None = None
    """The phase that a fault interrupted, which `retry` carries on with."""


State = Annotated[Working | Waiting | Ended, Field(discriminator="kind")]
Cause = Literal["unusable", "check", "review", "critic", "person", "conflict", "merge"]
DONE = Ended(outcome=Outcome.SUCCEEDED)


class Setback(Value):
    """Why a phase had to run again, or would have had to with no retry left."""

    phase: Phase
    cause: Cause
    detail: str = ""
    retry: int | None
    """Which of the phase's retries it used, if there was one."""


class Move(Value):
    to: Level
    cause: Literal["files", "check", "explorer", "executor"]
    work_kept: bool = False
    """The work was already done, so the run went straight on to the new level's judges."""


class Omission(Value):
    """Why a COMPLEX run had no Critic."""

    why: Literal["not_triggered", "no_strong_model", "unreachable", "unusable"]
    detail: str = ""


class Crossing(Value):
    """How one attempt did against another's tests."""

    attempt: int
    tests_of: int
    passed: bool | None
    """None if the check could not tell."""
    failures: tuple[str, ...] = ()


class Published(Value):
    """Where a part that is delivered on its own has gone."""

    location: str
    """The branch or the folder."""
    commit: str = ""
    pull_url: str = ""
    base_moved: bool = False


class Run(BaseModel):
    request: str
    chosen_level: Level | None = None
    strong_model: bool = False
    inherits_unreviewed: bool = False
    """It starts from work that an earlier run left without the review that it needed."""
    place: Place = Place()
    asked_on: ForgePage | None = None
    base: str = ""
    """The commit that its files start from, once it has needed them."""
    ref: str = ""
    """The branch that `base` was the head of."""
    reviewed: Evidence | None = None
    """What running the branch showed, if its purpose is to review one."""
    state: State = Working(phase=Phase.SIZE)
    step: int = 0
    """Counts the fresh contexts. A report that is sent back stays in the same one."""
    checkpoints: int = 0

    level: Level = Level.SIMPLE
    estimate: Estimate | None = None
    partial_estimate: Estimate | None = None
    unplaced_estimate: Estimate | None = None
    """The sizer's estimate, while the run is being placed by it."""
    findings: Findings | None = None
    findings_cut: bool = False
    plan: Plan | None = None
    text: str = ""
    """The answer, or what the executor last said."""
    commit: str = ""
    """The commit's message, by whoever finished the work: a subject, a blank line and a body."""
    earlier_summaries: tuple[str, ...] = ()
    """What was said of the change before a revision or a follow-up added to it."""
    replies: dict[str, str] = {}
    """To reviewers' comments, by the comment's id."""
    files_read: int = 0
    commands: tuple[CommandRun, ...] = ()
    """The latest that the executor ran."""
    conflicts: dict[str, Conflict] = {}
    """By path, what clashed when the work was merged with newer commits."""
    evidence: Evidence = Evidence()
    beyond_diff: BeyondDiff = BeyondDiff()
    review: Review | None = None
    critique: Critique | None = None
    omission: Omission | None = None
    result: Result | None = None

    parts: list["Part"] = []
    """As they are stored. `part` gives one that a step or the rules can work with."""
    merged: bool = False
    """The parts' work has become the run's own."""
    attempts: int = 1
    crossed: tuple[Crossing, ...] = ()
    pick: Pick | None = None
    """The Reviewer's choice among the attempts."""
    picked: int = 0
    """The attempt that is the run's work."""

    instructions: list[str] = []
    """What people added after the request, by steering or revising."""
    heeded: int = 0
    """How many of those the executor has seen."""
    remarks: list[str] = []
    """What people said at checkpoints without asking for a change. Later roles are told."""
    answers: list[Answer] = []
    installs: dict[str, bool] = {}
    """By version of the lock files, whether people allowed it to be installed."""
    outage: str = ""
    """Why the phase's model is being waited for, if it is."""
    sent_back_by: Cause | None = None
    retries: dict[Phase, int] = {}
    setbacks: list[Setback] = []
    moves: list[Move] = []
    check_failed: bool = False

    spend: dict[Phase, Spend] = {}
    spend_allowed: Spend = Spend()
    """What had been spent when someone last chose to continue."""

    @property
    def purpose(self) -> Purpose:
        return self.place.target.purpose

    @property
    def reviews(self) -> str:
        """The address of the pull request that it reviews, if it reviews one."""
        return self.place.pull_url if self.purpose == "review" else ""

    @property
    def attempt(self) -> Attempt:
        """The attempt that its next step belongs to."""
        at_home = [part for part in self.parts if part.place.workspace == self.place.workspace]
        if at_home and self.apart:  # The last part of a repository holds the work of them all.
            return Attempt(journal=str(self.step), patch=at_home[-1].attempt.patch)
        return Attempt(journal=str(self.step))

    @property
    def apart(self) -> bool:
        """Whether its parts are delivered as several pull requests, and so never merged into the run."""
        return any(part.own_pull for part in self.parts)

    @property
    def separate(self) -> bool:
        return self.plan is not None and self.plan.separate

    def part(self, number: int) -> "Part":
        own = next(part for part in self.parts if part.number == number)
        return own.model_copy(update={name: getattr(self, name) for name in _SHARED})

    def keep_part(self, part: "Part") -> None:
        own = Part.model_construct(request="", **{name: v for name, v in part if name not in _SHARED})
        self.parts = [own if other.number == part.number else other for other in self.parts]

    @property
    def heard_from_chat(self) -> bool:
        """People have added words in the thread, which anything that the run says may repeat."""
        return bool(self.instructions or self.remarks or any(answer.text for answer in self.answers))

    @property
    def changes(self) -> bool:
        return self.estimate is not None and self.estimate.changes

    @property
    def commit_subject(self) -> str:
        """The commit's subject line, or the nearest thing to one so far."""
        title = self.estimate.title.strip() if self.estimate else ""
        if self.beyond_diff.commits and not self.evidence.undelivered:  # Only their pull request is left.
            title = self.beyond_diff.commits[0].subject
        return self.commit.strip().partition("\n")[0] or title or self.request

    @property
    def summaries(self) -> tuple[str, ...]:
        """Together they cover the whole change."""
        latest = self.result.summary if self.result else self.text
        return tuple(dict.fromkeys(filter(None, [*self.earlier_summaries, latest])))

    @property
    def executor(self) -> Phase:
        unplanned = self.plan is None and any(move.work_kept for move in self.moves)
        return Phase.IMPLEMENT if self.level is Level.COMPLEX and not unplanned else Phase.EXECUTE

    @property
    def total_retries(self) -> int:
        return sum(setback.retry is not None for run in (self, *self.parts) for setback in run.setbacks)

    @property
    def total_spend(self) -> Spend:
        return total(self.spend.values())


PartKind = Literal["part", "attempt", "whole"]
"""A `whole` is the parts of one repository put together, in a run that is delivered apart."""
_SHARED = (
    "request",
    "level",
    "estimate",
    "findings",
    "plan",
    "parts",
    "strong_model",
    "instructions",
    "remarks",
    "installs",
    "asked_on",
)
"""What a part has in common with its run, which alone stores it."""


class Part(Run):
    """One Implementer's share of a run: a run of its own, which ends with its check."""

    key: str
    """Names its journals and patches."""
    number: int
    kind: PartKind = "part"
    title: str = ""
    steps: tuple[str, ...] = ()
    after: tuple[int, ...] = ()
    origin: str = ""
    """The name of the patch with the work that its repository had before the plan, if any."""
    own_pull: bool = False
    """It is delivered on its own."""
    refusal: str = ""
    """Why its last delivery failed."""
    published: Published | None = None

    @property
    def attempt(self) -> Attempt:
        key = self.key
        return Attempt(journal=f"{key}.{self.step}", patch=key, start=f"{key}:start", part=self.number)

    @property
    def own_patch(self) -> str:
        """The name of its patch without the parts that it builds on."""
        return f"{self.key}:own"

    @property
    def apart(self) -> bool:
        return False

    def alone(self) -> "Part":
        """A copy that counts no file of the parts that it builds on as its own."""
        evidence = self.evidence.model_copy(update={"undelivered": self.evidence.changed})
        return self.model_copy(update={"evidence": evidence})


Run.model_rebuild()
