"""What a forge tells, in the form that GitHub and Gitea are both translated to."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from core.workspace.values import DeliveryFailed

FAILURES = ("failure", "error", "timed_out", "startup_failure", "cancelled")
"""GitHub calls a job `cancelled` when it runs past its time limit."""


class ForgeError(DeliveryFailed):
    """Names the cause and the fix, and holds no token."""

    def __init__(self, reason: str, fix: str = "", *, status: int = 0, until: datetime | None = None) -> None:
        super().__init__(f"{reason}\n{fix}" if fix else reason)
        self.reason = reason
        self.status = status
        """0 where there was no answer."""
        self.until = until
        """When a rate limit ends."""

    @property
    def refused(self) -> bool:
        """This one thing is missing or not allowed. The forge and the token work."""
        return self.status in (403, 404, 410) and not self.until

    @property
    def may_pass(self) -> bool:
        """The same call may well work later."""
        return not 400 <= self.status < 500 or bool(self.until)


@dataclass(frozen=True)
class Issue:
    number: int
    url: str
    title: str
    body: str
    author: str
    state: str
    is_pull: bool


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    title: str
    body: str
    author: str
    state: Literal["open", "merged", "closed"]
    base: str
    branch: str
    head: str
    fork: bool
    may_conflict: bool
    """Gitea also says so of a draft, and while it is still finding out."""
    updated: str


@dataclass(frozen=True)
class Branch:
    head: str
    protected: bool


@dataclass(frozen=True)
class Lines:
    """The part of a diff that a comment is about."""

    path: str
    first: int = 0
    last: int = 0
    """0 for a comment on the whole file."""
    removed: bool = False
    """The numbers count the lines of the base's version."""
    commit: str = ""
    """The commit that the numbers hold for."""
    hunk: str = ""
    """The diff as the author saw it, which ends with these lines."""


@dataclass(frozen=True)
class Comment:
    id: str
    author: str
    text: str
    at: str
    kind: Literal["comment", "changes_requested", "approved"] = "comment"
    lines: Lines | None = None
    """Where it is, for a comment on the diff."""
    answers: str = ""
    """The id of the first comment in its conversation, unless it is that comment."""
    by_app: bool | None = None
    """None where the forge does not tell apps from people."""

    @property
    def location(self) -> str:
        """Such as `calc.py:10-14`, for a comment on the diff."""
        if not (lines := self.lines):
            return ""
        numbers = "-".join(map(str, dict.fromkeys(filter(None, [lines.first, lines.last]))))
        return f"{lines.path}:{numbers}" if numbers else lines.path


@dataclass(frozen=True)
class LineComment:
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class CiJob:
    """A commit's status or check run."""

    name: str
    state: str
    summary: str
    workflow: str = ""

    @property
    def title(self) -> str:
        """Two workflows may each have a job of one name."""
        return " / ".join(dict.fromkeys(filter(None, [self.workflow, self.name])))


@dataclass(frozen=True)
class CiResult:
    jobs: tuple[CiJob, ...]

    @property
    def failed(self) -> list[CiJob]:
        return [job for job in self.jobs if job.state in FAILURES]

    @property
    def blocked(self) -> list[CiJob]:
        """Those that wait for a person, such as a maintainer who must let them run."""
        return [job for job in self.jobs if job.state == "action_required"]

    @property
    def passed(self) -> bool:
        return bool(self.jobs) and all(job.state in ("success", "skipped", "neutral") for job in self.jobs)


@dataclass(frozen=True)
class Ability:
    """Something that the bot needs its token for, as `doctor` found it."""

    what: str
    allowed: bool | None
    """None where the forge does not tell."""
    fix: str
    essential: bool = False
