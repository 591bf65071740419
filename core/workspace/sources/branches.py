"""A repository's branches: which there are, and where the two that a run concerns stand."""

import hashlib
import re
from contextlib import suppress

from core.flow.destination import Conflict
from core.flow.place import Target
from core.workspace.config import DEFAULT_BRANCH_NAME, WorkspaceConfig
from core.workspace.git.bare_repository import BareRepository
from core.workspace.git.conflicts import merge_for_editing
from core.workspace.git.remote import BranchMoved, Heads, Remote, is_url
from core.workspace.sources.destination import Destination
from core.workspace.sources.origin import origin_of
from core.workspace.sources.survey import Survey
from core.workspace.sources.target import PullRequestHost
from core.workspace.values import BaseGone, DeliveryFailed, WorkspaceError

_DEFAULT_NAME = re.compile(r"mastermind/[0-9a-f]{10}(-[\w.-]+)?")


def branch_id(thread: str, base: str = "") -> str:
    """A thread has one branch for the workspace's base, and one for each `base` that it chooses."""
    if not base:
        return thread[:10]
    if not re.fullmatch(r"\w[\w.-]{0,39}", base):
        base = f"{re.sub(r'[^A-Za-z0-9]+', '-', base)[:30]}-{hashlib.sha256(base.encode()).hexdigest()[:4]}"
    return f"{thread[:10]}-{base}"


def branch_of(thread: str, target: Target) -> str:
    """The thread's own branch."""
    return target.own_branch or DEFAULT_BRANCH_NAME.format(id=branch_id(thread, target.base))


class Branches:
    def __init__(
        self,
        objects: BareRepository,
        config: WorkspaceConfig,
        source: Remote,
        host: PullRequestHost | None,
        target: Target,
    ) -> None:
        self._objects = objects
        self._config = config
        self._source = source
        self._host = host
        self._made = objects.home / "branches-made"
        self.target = target
        self.is_local = not is_url(source.url)

    async def source(self) -> Remote:
        """The source with a fresh login, since a GitHub App's token expires."""
        return await self._host.with_login(self._source) if self._host else self._source

    async def hosted(self) -> tuple[Remote, str] | None:
        """The remote that pull requests are opened for, and its `owner/name`."""
        origin = self._host and await origin_of(self._source.url)
        if not (self._host and origin and (repository := self._host.repository(self._config, origin))):
            return None
        return await self._host.with_login(origin if self.is_local else self._source), repository

    async def remotes(self) -> list[Remote]:
        """The source, and a local source's origin if pull requests go there."""
        remotes = [await self.source()]
        with suppress(WorkspaceError):  # A local repository stays usable while its forge is out of reach.
            if self.is_local and (hosted := await self.hosted()):
                remotes.append(hosted[0])
        return remotes

    async def names(self) -> list[str]:
        await self._objects.prepare()
        source, *others = await self.remotes()
        names = list((await source.heads(self._objects, "*")).branches)
        for remote in others:
            with suppress(WorkspaceError):
                names += (await remote.heads(self._objects, "*")).branches
        return [name for name in dict.fromkeys(names) if name != "HEAD"]

    async def delete_hosted(self, branch: str, head: str) -> bool:
        """Deletes the forge's branch if it is still at `head`, and says whether it is gone.

        A forge's API deletes whatever the branch holds by then. Git can make that depend on its head.
        """
        await self._objects.prepare()
        if not (hosted := await self.hosted()):
            raise WorkspaceError(f"{self._source.url} is no longer on a forge.")
        try:
            await hosted[0].push(self._objects, "", branch, expected=head)
        except BranchMoved:
            return branch not in (await hosted[0].heads(self._objects, branch)).branches
        return True

    def working_branch(self, thread: str) -> str:
        return self.target.branch or branch_of(thread, self.target)

    def note_as_made(self, branch: str) -> None:
        if not self.is_made_by_bot(branch):
            with self._made.open("a", encoding="utf-8") as made:
                made.write(f"{branch}\n")

    def is_made_by_bot(self, branch: str) -> bool:
        """Such a branch is never taken for a base. A default name shows its maker on every replica."""
        made = self._made.read_text(encoding="utf-8").split() if self._made.exists() else []
        return branch in made or bool(_DEFAULT_NAME.fullmatch(branch))

    async def survey(self, branch: str = "", into: str = "") -> tuple[Survey, Heads]:
        """Looks at one remote: the source, or its origin where only that has the chosen branches.

        `into` is the base branch for as long as it exists, even if the remote's default has changed.
        """
        await self._objects.prepare()
        target = self.target
        remotes = await self.remotes() if target != Target() else [await self.source()]
        # A pull request's branches are the forge's, whatever a local repository has under their names.
        for remote in remotes[-1:] if target.pull and target.branch else remotes:
            heads = await remote.heads(self._objects, "*")
            survey = Survey(into, heads.branches[into]) if into in heads.branches else self._base_among(heads)
            if survey and (not target.branch or target.pull or target.branch in heads.branches):
                break
        if not survey:
            raise self._no_base(remote)
        await remote.fetch(self._objects, survey.base)
        if branch and not target.branch:
            await survey.note(self._objects, remote, heads.branches.get(branch, ""))
        elif branch:
            await self._note_chosen(survey, remote, heads)
        return survey, heads

    async def survey_to_push(self, branch: str, into: str = "") -> Survey:
        """Looks at every remote that a delivery pushes `branch` to."""
        survey, heads = await self.survey(branch, into)
        bases = {survey.base_branch, self._config.base_branch, heads.default} if self.target.branch else set()
        if self.target.fork or self.target.purpose == "review" or branch in bases:
            raise DeliveryFailed(
                f"`{branch}` is a base branch, a fork's or under review, so nothing is pushed."
            )
        if hosted := await self.hosted():
            await self.include_others(survey, branch, [hosted[0]])
        return survey

    async def destination(self, survey: Survey, branch: str) -> Destination:
        hosted = await self.hosted()
        heads = {remote.url: head for remote, head in survey.heads.items()}
        if not (self._host and hosted and hosted[0].url in heads):
            return Destination(self._objects, next(iter(survey.heads)), survey, survey.base, survey.tip)
        (remote, repository), base = hosted, survey.base
        if len(heads) > 1:  # The survey's base is a local clone's, which may have unpushed commits.
            name = survey.base_branch
            if not (base := await remote.fetch_branch(self._objects, name)):
                raise DeliveryFailed(
                    f"{remote.url} has no branch `{name}` for a pull request to go into. Push it, then retry."
                )
        tip = "" if heads[remote.url] in survey.merged else heads[remote.url]
        shown_whole = self.target.purpose == "merge"
        proposes_tip = bool(tip) and not (shown_whole or await self._host.open_pull(repository, branch))
        return Destination(self._objects, remote, survey, base, tip, proposes_tip)

    def _base_among(self, heads: Heads) -> Survey | None:
        name = self.target.base or self._config.base_branch
        if not name and heads.head and not self.is_made_by_bot(heads.default):
            return Survey(heads.default or "HEAD", heads.head)
        found = (branch for branch in ([name] if name else ["main", "master"]) if branch in heads.branches)
        return next((Survey(branch, heads.branches[branch]) for branch in found), None)

    def _no_base(self, remote: Remote) -> WorkspaceError:
        if name := self.target.base:
            return WorkspaceError(f"{remote.url} has no branch `{name}`. Choose another with `branch=NAME`.")
        name = self._config.base_branch or ""
        missing = f"no branch `{name}`" if name else "no default branch with a commit"
        return WorkspaceError(
            f"{remote.url} has {missing}. Commit to it, or set `base_branch` to one that exists."
        )

    async def _note_chosen(self, survey: Survey, remote: Remote, heads: Heads) -> None:
        target = self.target
        head = heads.branches.get(target.branch, "")
        if target.purpose == "review":
            head = target.head or head
        if not head:
            raise BaseGone(
                f"`{target.branch}` has been deleted from {remote.url}, so it cannot be worked on."
            )
        await remote.fetch(self._objects, head)
        survey.heads[remote] = survey.tip = head

    async def include_others(self, survey: Survey, branch: str, remotes: list[Remote]) -> None:
        """The thread's own branch is kept both in a local repository and on its origin."""
        for remote in remotes:
            if not self.target.branch and remote.url not in (known.url for known in survey.heads):
                heads = await remote.heads(self._objects, branch)
                await survey.note(self._objects, remote, heads.branches.get(branch, ""))

    async def fork_point(self, survey: Survey) -> str:
        if not (fork := await self._objects.fork_point(survey.tip, survey.base)):
            raise WorkspaceError(
                f"`{self.target.branch}` and `{survey.base_branch}` have no history in common to compare by."
            )
        return fork

    async def merged_with_base(self, survey: Survey) -> tuple[str, tuple[Conflict, ...]]:
        """The working branch's tree with the base merged in, and the conflicts."""
        fork = await self.fork_point(survey)
        return await merge_for_editing(self._objects, fork, survey.base, survey.tip, survey.base_branch)
