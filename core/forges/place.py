"""Where a run works and where its change goes, as it is stored with the run."""

from typing import Literal

from core.flow.evidence import Evidence
from core.flow.value import Value
from core.forges.links import issue_at
from core.workspace.sources.target import Target


class Place(Value):
    target: Target = Target()
    name: str = ""
    """The workspace, as people know it. Empty until the run is sized, and where there is no workspace."""
    into: str = ""
    """The base branch, whether it was chosen or not."""
    delivery: Literal["", "pull_request", "branch", "folder"] = ""
    pull_url: str = ""
    """The address of the target's pull request."""
    issues: tuple[str, ...] = ()
    """The addresses of the issues that the request links."""
    mentioned: tuple[str, ...] = ()
    """Links from earlier in the thread, for a request that has none of its own."""
    fixed: frozenset[Literal["workspace", "pull"]] = frozenset()
    branch: str = ""
    """With `fixed`, what an option or a link chose, which the estimate cannot overrule."""
    feedback: tuple[str, ...] = ()
    """The ids of the comments that the run was shown."""
    read: tuple[str, ...] = ()
    """The addresses of the issues and pull requests that it was shown."""
    links_read: bool = False
    reviewed: Evidence | None = None
    """What running the branch under review showed."""

    def was_read(self, url: str) -> bool:
        """The page would add what the forge's API was filtered for: comments by anyone at all."""
        issue = issue_at(url.lower())
        return bool(issue) and any(issue_at(known.lower()) == issue for known in self.read)

    def work_key(self, workspace: str) -> str:
        """Undelivered work passes only between runs with the same key, since it fits no other branch."""
        target = self.target
        if not (target.base or target.branch):
            return workspace
        return " ".join([workspace, target.base, target.branch, target.purpose, target.head])
