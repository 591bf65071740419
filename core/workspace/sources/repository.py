"""A git repository as a source: where a thread starts, and how its branch is delivered."""

import re
from contextlib import suppress
from itertools import filterfalse, islice
from pathlib import Path

from core.flow.destination import Conflict
from core.flow.place import Target
from core.flow.value import Value
from core.workspace.config import WorkspaceConfig
from core.workspace.copies.disk import write_atomically
from core.workspace.git.bare_repository import BareRepository
from core.workspace.git.commit_files import CommitFiles
from core.workspace.git.program import git
from core.workspace.git.remote import Remote
from core.workspace.sources.branches import Branches
from core.workspace.sources.commits import Committer
from core.workspace.sources.destination import Destination
from core.workspace.sources.overview import describe
from core.workspace.sources.publishing import Publisher
from core.workspace.sources.source import ApprovedChange
from core.workspace.sources.survey import Survey
from core.workspace.sources.target import Identity, PullRequestHost
from core.workspace.text import as_text
from core.workspace.values import BaseGone, Delivery, DeliveryFailed, Overview, Patch, Start, WorkspaceError

_TEMPLATE = re.compile(r"(?:\.github/|\.gitea/|\.forgejo/|docs/)?pull_request_template(?:\.md|\.txt)?", re.I)
_TEMPLATE_CHARACTERS = 20_000
_OTHER_BRANCHES = 8


class LastSeen(Value):
    """The base branch at the last look. It is kept on disk, so a question need not wait for the remote."""

    commit: str
    branch: str
    others: tuple[str, ...]
    """A few of the other branches."""


class Repository:
    def __init__(
        self,
        objects: BareRepository,
        config: WorkspaceConfig,
        remote: Remote,
        host: PullRequestHost | None,
        target: Target | None = None,
    ) -> None:
        self._objects = objects
        self._config = config
        self._host = host
        self._url = remote.url
        self._target = target or Target()
        self.branches = Branches(objects, config, remote, host, self._target)
        base = self._target.base or config.base_branch or ""
        self._last_seen = objects.home / f"seen-{base.encode().hex()[:200]}"
        self._described: tuple[str, Overview] | None = None

    @property
    def clone(self) -> Path | None:
        """A local repository, whose untracked hooks are not for a stranger's code to read."""
        return Path(self._url) if self.branches.is_local and not self._target.fork else None

    async def remote(self) -> Remote:
        """The source, with its credentials."""
        return await self.branches.source()

    async def describe(self) -> str:
        survey = await self._survey()
        kind = "local repository" if self.branches.is_local else "git repository"
        return f"{kind} {self._url}, {survey.base_branch} at {survey.base[:10]}"

    async def last_seen(self) -> LastSeen:
        with suppress(FileNotFoundError, ValueError):
            seen = LastSeen.model_validate_json(self._last_seen.read_bytes())
            if self._objects.has(seen.commit):
                return seen
        await self._survey()
        return LastSeen.model_validate_json(self._last_seen.read_bytes())

    async def overview(self) -> Overview:
        if self.branches.is_local:
            await self._survey()
        commit = (await self.last_seen()).commit
        if not self._described or self._described[0] != commit:
            files = CommitFiles(self._objects, await self._objects.tree(commit))
            self._described = (commit, await describe(files))
        return self._described[1]

    async def head(self, thread: str) -> Start:
        branch, objects = self.branches.working_branch(thread), self._objects
        survey = await self._survey(branch)
        with suppress(WorkspaceError):  # a local repository stays usable while its origin is out of reach
            await self.branches.include_others(survey, branch, await self.branches.remotes())
        into = survey.base_branch
        match self._target.purpose:
            case "review":
                base, tree = await self.branches.fork_point(survey), survey.tip
                objects.keep(base)
                conflicts: tuple[Conflict, ...] = ()
            case "merge":
                # What has been pushed since the merge was chosen is taken in when it is delivered.
                if not objects.has(self._target.head):
                    await self.obtain(Patch(base=self._target.head))
                base, survey.tip = survey.base, self._target.head
                tree, conflicts = await self.branches.merged_with_base(survey)
            case "change":
                work = Patch(base=survey.tip or survey.base)
                return Start(work=work, ref=branch if survey.tip else into, into=into)
        work = Patch(base=base, patch=await objects.patch(base, tree))
        return Start(work=work, ref=into, into=into, conflicts=conflicts)

    async def tip(self) -> str:
        """The present head of the target's branch."""
        return (await self._survey(self._target.branch)).tip

    async def behind_base(self) -> tuple[str, tuple[str, ...]] | None:
        """If the target's branch lacks commits of the base: its head, and the files that conflict."""
        survey = await self._survey(self._target.branch)
        if await self._objects.is_ancestor(survey.base, survey.tip):
            return None
        _, conflicts = await self.branches.merged_with_base(survey)
        return survey.tip, tuple(conflict.path for conflict in conflicts)

    async def hosted_destination(self, thread: str) -> Destination | None:
        """What the forge's repository holds now. None if no pull request would be opened."""
        if not await self.branches.hosted():
            return None
        branch = self.branches.working_branch(thread)
        return await self.branches.destination(await self.branches.survey_to_push(branch), branch)

    async def obtain(self, work: Patch) -> None:
        await self._survey()
        for remote in await self.branches.remotes():
            with suppress(WorkspaceError):
                return await remote.fetch(self._objects, work.base)
        raise BaseGone(
            f"Commit {work.base[:10]} can no longer be fetched from {self._url}. Its branch may "
            "have been rewritten or deleted. Retry to start from the present commits."
        )

    async def committer(self, given: Identity) -> Committer:
        return await Committer.configured(
            self._objects, Path(self._url) if self.branches.is_local else None, given
        )

    async def deliver(self, change: ApprovedChange) -> Delivery:
        committer = await self.committer(change.details.author)
        delivery, survey = await Publisher(self._objects, self.branches, committer, change).publish()
        if delivery.location == self._target.own_branch:
            self.branches.note_as_made(delivery.location)
        if delivery.commit == survey.base or not (hosted := await self.branches.hosted()):
            return delivery
        branch, own = delivery.location, await committer.made_at(change.when, delivery.commit, survey.base)
        try:
            address = await self._propose(hosted[1], branch, survey, change)
        except DeliveryFailed as error:
            reason = f"`{branch}` was pushed, but its pull request failed. {error}"
            raise DeliveryFailed(reason, pushed=branch, own_commits=own) from None
        return delivery.model_copy(update={"pull_request": address, "own_commits": own})

    async def _propose(self, repository: str, branch: str, survey: Survey, change: ApprovedChange) -> str:
        assert self._host
        title, template = " ".join(change.title.split()) or branch, await self._template(survey.base)
        return await self._host.propose(
            repository, branch, survey.base_branch, title, change.body, template, draft=self._config.draft
        )

    async def _template(self, commit: str) -> str:
        folders = (".", ".github/", ".gitea/", ".forgejo/", "docs/")
        listing = await git(self._objects.path, "ls-tree", "-z", commit, "--", *folders)
        for facts, _, path in (line.partition("\t") for line in listing.text.split("\0")):
            if facts.startswith("100") and _TEMPLATE.fullmatch(path):
                return (as_text(await self._objects.blob(facts.split()[-1])) or "")[:_TEMPLATE_CHARACTERS]
        return ""

    async def _survey(self, branch: str = "") -> Survey:
        survey, heads = await self.branches.survey(branch)
        # Long-lived branches have short names.
        names = sorted(
            heads.branches.keys() - {"HEAD", survey.base_branch}, key=lambda name: (len(name), name)
        )
        others = islice(filterfalse(self.branches.is_made_by_bot, names), _OTHER_BRANCHES)
        seen = LastSeen(commit=survey.base, branch=survey.base_branch, others=tuple(others))
        write_atomically(self._last_seen, seen.model_dump_json().encode())
        return survey
