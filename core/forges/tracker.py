"""What the bot asks of a repository's issue tracker, which also lists its pull requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from core.forges.values import Ability, Comment, Issue


@dataclass(frozen=True)
class ListedIssue(Issue):
    created: datetime
    updated: datetime
    by_app: bool
    draft: bool
    assignees: tuple[str, ...]
    labels: tuple[str, ...]


@dataclass(frozen=True)
class IssueFilter:
    words: Sequence[str] = ()
    pulls: bool = False
    state: Literal["open", "closed", "all"] = "open"
    label: str = ""


class Tracker(Protocol):
    """Every call may raise `ForgeError`."""

    async def account(self, repository: str) -> str:
        """The login that the bot posts under."""

    async def changed(self, repository: str, since: datetime) -> list[ListedIssue]:
        """The issues and pull requests that were pushed to, edited or commented on."""

    async def search(self, repository: str, wanted: IssueFilter, most: int) -> list[ListedIssue]: ...

    async def assignment(self, repository: str, number: int, assignee: str) -> Comment | None:
        """The latest time that the issue was assigned to this account, as a comment with no text."""

    async def comment(self, repository: str, number: int, text: str) -> None: ...

    async def file_issue(self, repository: str, title: str, body: str) -> str:
        """Returns its address."""

    async def close_pull(self, repository: str, number: int) -> None: ...

    async def abilities(self, repository: str) -> list[Ability]:
        """Tries what mentions need of the token, in ways that change nothing."""
