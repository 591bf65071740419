"""Where a base branch and a working branch stand, on each remote that has them."""

from dataclasses import dataclass, field

from core.workspace.git.bare_repository import BareRepository, differing
from core.workspace.git.program import git
from core.workspace.git.remote import Remote

_SQUASH_CANDIDATES = 20


@dataclass
class Survey:
    base_branch: str
    base: str
    heads: dict[Remote, str] = field(default_factory=dict)
    """The working branch on each remote, or "" where it does not exist."""
    merged: set[str] = field(default_factory=set)
    tip: str = ""
    """The newest of those heads that is not merged."""

    async def note(self, objects: BareRepository, remote: Remote, head: str) -> None:
        """Takes in the thread's own branch, which starts afresh once it is merged."""
        self.heads[remote] = head
        if head:
            await remote.fetch(objects, head)
            if await is_merged(objects, head, self.base):
                self.merged.add(head)
            elif not self.tip or await objects.is_ancestor(self.tip, head):
                self.tip = head


async def is_merged(objects: BareRepository, head: str, base: str) -> bool:
    """By a merge, a rebase or a squash, even if the same lines were edited again afterwards."""
    fork = await objects.fork_point(head, base)
    if fork in (head, base, ""):
        return fork == head
    if await objects.contains(base, fork, head):
        return True
    paths = differing(await objects.tree(fork), await objects.tree(head))[:100]
    later = await git(objects.path, "rev-list", "--reverse", f"{fork}..{base}", "--", *paths)
    for commit in later.text.split()[:_SQUASH_CANDIDATES]:
        if await objects.contains(commit, fork, head):
            return True
    return False
