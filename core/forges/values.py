"""What a forge tells, in the form that GitHub and Gitea are both translated to."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from core.workspace.values import DeliveryFailed

FAILURES = ("failure", "error", "timed_out", "startup_failure")


class ForgeError(DeliveryFailed):
    """Names the cause and the fix, and holds no token."""

    def __init__(self, reason: str, *, status: int = 0, until: datetime | None = None) -> None:
        super().__init__(reason)
        self.status = status
        """0 where there was no answer."""
        self.until = until
        """When a rate limit ends."""

    @property
    def refused(self) -> bool:
        """This one thing is missing or not allowed. The forge and the token work."""
        return self.status in (403, 404, 410) and not self.until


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
class Comment:
    id: str
    author: str
    text: str
    at: str
    kind: Literal["comment", "changes_requested", "approved"] = "comment"
    place: str = ""
    """`path:line`, for a comment on the diff."""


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


@dataclass(frozen=True)
class CiResult:
    jobs: tuple[CiJob, ...]

    @property
    def failed(self) -> list[CiJob]:
        return [job for job in self.jobs if job.state in FAILURES]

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
