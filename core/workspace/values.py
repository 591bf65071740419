"""The values that a workspace hands to the engine."""

from typing import Literal

from pydantic import Field

from core.flow.destination import Conflict
from core.flow.evidence import FileChange
from core.flow.value import Value


class WorkspaceError(Exception):
    """Its message names the cause and the fix, holds no secret, and is fit to show to people."""


class BaseGone(WorkspaceError):
    """The version that a run started from cannot be had, so only a new run can go on."""


class DeliveryFailed(WorkspaceError):
    """Nothing is lost, and the delivery can be tried again."""

    def __init__(self, reason: str, *, pushed: str = "", own_commits: tuple[str, ...] = ()) -> None:
        super().__init__(reason)
        self.pushed = pushed
        """The branch, if it was pushed and only its pull request failed."""
        self.own_commits = own_commits


class Patch(Value):
    """All that any worker needs to rebuild a private copy: one binary patch on a base commit."""

    base: str
    patch: bytes = b""
    delivered: bytes = b""
    """With no workspace the base stays empty, so this keeps `patch` as it was at the last delivery."""

    @property
    def undelivered(self) -> bool:
        return self.patch != self.delivered


class Overview(Value):
    """What a model is told about a workspace before any copy exists."""

    listing: str = ""
    guide: str = ""
    """The opening of the team's instruction file."""
    skills: tuple[str, ...] = ()
    """The names of its skills."""


class Start(Value):
    work: Patch
    ref: str = ""
    """The branch that `work.base` is the head of. Empty for a plain folder or no workspace."""
    into: str = ""
    """The base branch that the work is meant for."""
    conflicts: tuple[Conflict, ...] = ()


class DependencyEdits(Value):
    """The lock files that a change edits."""

    files: tuple[str, ...]
    version: str
    """Differs for any other content of the lock files."""


class CommandEffect(Value):
    status: int
    text: str
    """The exit status and output, as a model should read them."""
    changed: tuple[FileChange, ...] = ()


class Delivery(Value):
    kind: Literal["branch", "folder", "files"]
    work: Patch
    """What a follow-up starts from."""
    location: str = ""
    """The branch or the folder."""
    commit: str = ""
    """The branch's head. Where the change was there already, it may be a person's."""
    pull_request: str = ""
    own_commits: tuple[str, ...] = ()
    """Those of the pull request's commits that the bot made for this change, oldest first."""
    base_moved: bool = False
    """The check did not see what is newer: on the base branch, on the thread's own, or in the folder."""
    files: dict[str, bytes] = Field(default_factory=dict)
    """With no workspace, the files to attach."""
