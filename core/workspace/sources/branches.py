"""A repository's branches: which there are, and where the two that a run concerns stand."""

import hashlib
import re
from contextlib import suppress

from core.workspace.config import WorkspaceConfig
from core.workspace.git.bare_repository import BareRepository, Merge
from core.workspace.git.remote import Heads, Remote, is_url
from core.workspace.sources.origin import origin_of
from core.workspace.sources.survey import Survey
from core.workspace.sources.target import PullRequestHost, Target
from core.workspace.values import BaseGone, WorkspaceError

PREFIX = "mastermind/"


def branch_of(thread: str, base: str = "") -> str:
    """A thread has one branch for the workspace's base, and one for each `base` that it chooses."""
    if not base:
        return PREFIX + thread[:10]
    if not re.fullmatch(r"\w[\w.-]{0,39}", base):
        base = f"{re.sub(r'[^A-Za-z0-9]+', '-', base)[:30]}-{hashlib.sha256(base.encode()).hexdigest()[:4]}"
    return f"{PREFIX}{thread[:10]}-{base}"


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
        self._target = target
        self.is_local = not is_url(source.url)

    async def source(self) -> Remote:
        """With its login, which for an App lasts only a while."""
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

    def working_branch(self, thread: str) -> str:
        return self._target.branch or branch_of(thread, self._target.base)

    async def survey(self, branch: str = "") -> tuple[Survey, Heads]:
        """Of one remote: the source, or the origin where only that has the branches that were chosen."""
        await self._objects.prepare()
        target = self._target
        remotes = await self.remotes() if target != Target() else [await self.source()]
        # A pull request's branches are the forge's, whatever a local repository has under their names.
        for remote in remotes[-1:] if target.pull and target.branch else remotes:
            heads = await remote.heads(self._objects, "*")
            survey = self._base_among(heads)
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

    def _base_among(self, heads: Heads) -> Survey | None:
        name = self._target.base or self._config.base_branch
        if not name and heads.head and not heads.default.startswith(PREFIX):
            return Survey(heads.default or "HEAD", heads.head)
        found = (branch for branch in ([name] if name else ["main", "master"]) if branch in heads.branches)
        return next((Survey(branch, heads.branches[branch]) for branch in found), None)

    def _no_base(self, remote: Remote) -> WorkspaceError:
        if name := self._target.base:
            return WorkspaceError(f"{remote.url} has no branch `{name}`. Choose another with `branch=NAME`.")
        name = self._config.base_branch or ""
        missing = f"no branch `{name}`" if name else "no default branch with a commit"
        return WorkspaceError(
            f"{remote.url} has {missing}. Commit to it, or set `base_branch` to one that exists."
        )

    async def _note_chosen(self, survey: Survey, remote: Remote, heads: Heads) -> None:
        target = self._target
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
            if not self._target.branch and remote.url not in (known.url for known in survey.heads):
                heads = await remote.heads(self._objects, branch)
                await survey.note(self._objects, remote, heads.branches.get(branch, ""))

    async def fork_point(self, survey: Survey) -> str:
        if not (fork := await self._objects.fork_point(survey.tip, survey.base)):
            raise WorkspaceError(
                f"`{self._target.branch}` and `{survey.base_branch}` have no history in common to compare by."
            )
        return fork

    async def merged_with_base(self, survey: Survey) -> Merge:
        return await self._objects.merge(await self.fork_point(survey), survey.base, survey.tip)
