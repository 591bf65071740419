"""A git repository as a source: where a thread starts, and how its branch is delivered."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from core.forges.github import GitHub, origin_of
from core.workspace.config import WorkspaceConfig
from core.workspace.copies.disk import write_atomically
from core.workspace.git.bare_repository import LINK, BareRepository, differing
from core.workspace.git.program import git
from core.workspace.git.remote import Remote, is_url, operator_environment
from core.workspace.sources.overview import GUIDE, GUIDE_BYTES, describe
from core.workspace.sources.source import ApprovedChange
from core.workspace.values import Delivery, DeliveryFailed, Overview, Patch, Start, WorkspaceError

_PREFIX = "mastermind/"
_SQUASH_CANDIDATES = 20


def branch_of(thread: str) -> str:
    return _PREFIX + thread[:10]


@dataclass
class _Survey:
    base_branch: str
    base: str
    heads: dict[Remote, str] = field(default_factory=dict)
    """The thread's branch on each remote, or "" where it does not exist."""
    merged: set[str] = field(default_factory=set)
    tip: str = ""
    """The newest of those heads that is not merged."""


class Repository:
    def __init__(
        self, objects: BareRepository, config: WorkspaceConfig, remote: Remote, github: GitHub | None
    ) -> None:
        self._objects = objects
        self._config = config
        self._github = github
        self._remote = github.authorize(remote) if github else remote
        self._is_local = not is_url(remote.url)
        self._last_base = objects.home / f"base-{(config.base_branch or '').encode().hex()[:200]}"
        self._described: tuple[str, Overview] | None = None

    async def describe(self) -> str:
        survey = await self._survey()
        kind = "local repository" if self._is_local else "git repository"
        return f"{kind} {self._remote.url}, {survey.base_branch} at {survey.base[:10]}"

    async def overview(self) -> Overview:
        commit = self._last_base.read_text() if self._last_base.exists() else ""
        if self._is_local or not (commit and self._objects.has(commit)):
            commit = (await self._survey()).base
        if not self._described or self._described[0] != commit:
            tree = await self._objects.tree(commit)
            entry = tree.get(GUIDE)
            if entry and entry.mode == LINK:
                entry = tree.get((await self._objects.blob(entry.blob)).decode(errors="replace"))
            guide = await self._objects.blob(entry.blob) if entry else b""
            self._described = (commit, await asyncio.to_thread(describe, tree, guide[:GUIDE_BYTES]))
        return self._described[1]

    async def head(self, thread: str) -> Start:
        branch = branch_of(thread)
        survey = await self._survey(branch)
        with suppress(WorkspaceError):  # a local repository stays usable while its origin is out of reach
            if self._is_local and (target := await self._pull_request_target()):
                await self._include(survey, target[0], branch)
        return Start(
            work=Patch(base=survey.tip or survey.base), ref=branch if survey.tip else survey.base_branch
        )

    async def obtain(self, work: Patch) -> None:
        await self._survey()
        try:
            await self._remote.fetch(self._objects, work.base)
        except WorkspaceError:
            if self._is_local and (target := await self._pull_request_target()):
                return await target[0].fetch(self._objects, work.base)
            raise WorkspaceError(
                f"Commit {work.base[:10]} can no longer be fetched from {self._remote.url}. Its branch may "
                "have been rewritten or deleted. Retry to start from the present commits."
            ) from None

    async def deliver(self, parcel: ApprovedChange) -> Delivery:
        branch = branch_of(parcel.thread)
        survey = await self._survey(branch)
        target = await self._pull_request_target()
        if target and self._is_local:
            await self._include(survey, target[0], branch)
        commit = await self._commit(parcel, survey)
        address = ""
        if commit != survey.base:
            for remote, head in survey.heads.items():
                if head != commit:
                    await self._refuse_if_checked_out(remote, branch)
                    replacing = head if head in survey.merged else ""
                    await remote.push(self._objects, commit, branch, replacing=replacing)
            self._objects.keep(commit)
            if self._github and target:
                title = " ".join(parcel.title.split()) or branch
                try:
                    address = await self._github.propose(
                        target[1], branch, survey.base_branch, title, parcel.body
                    )
                except DeliveryFailed as error:
                    raise DeliveryFailed(
                        f"`{branch}` was pushed, but its pull request failed. {error}",
                        pushed=branch,
                    ) from None
        as_checked = await self._objects.tree_id(commit) == await self._objects.tree_id(
            parcel.changed.revision
        )
        return Delivery(
            kind="branch",
            work=Patch(base=commit),
            place=survey.base_branch if commit == survey.base else branch,
            commit=commit,
            pull_request=address,
            base_moved=not (as_checked and await self._objects.is_ancestor(survey.base, commit)),
        )

    async def _commit(self, parcel: ApprovedChange, survey: _Survey) -> str:
        """What the branch should point at. That is the base branch's head if the change is there already."""
        objects, start = self._objects, parcel.base.revision
        message = f"{' '.join(parcel.title.split())}\n\n{parcel.body}".strip() + "\n"
        tree = await objects.tree_id(parcel.changed.revision)
        commit = await objects.commit(tree, start, message=message, when=parcel.when)
        onto = survey.tip or survey.base
        if onto == start:
            return commit if parcel.changed.work.patch else start
        if await objects.is_ancestor(commit, onto):
            return onto
        merge = await objects.merge(start, onto, tree)
        if merge.conflicts:
            place = branch_of(parcel.thread) if survey.tip else survey.base_branch
            raise DeliveryFailed(
                f"Newer commits on `{place}` conflict with this change in {', '.join(merge.conflicts[:10])}. "
                "The change must be adapted to them.",
                rework=True,
            )
        if merge.tree == await objects.tree_id(onto):
            return onto
        if not survey.tip and await objects.is_ancestor(start, onto):
            return commit  # exactly the tree that was checked and approved
        if not survey.tip and not await self._is_merged(start, onto):
            return commit
        return await objects.commit(merge.tree, onto, message=message, when=parcel.when)

    async def _survey(self, branch: str = "") -> _Survey:
        name = self._config.base_branch
        wanted = [name] if name else ["main", "master"]
        heads = await self._remote.heads(self._objects, *wanted, *filter(None, [branch]))
        if not name and heads.head and not heads.default.startswith(_PREFIX):
            survey = _Survey(heads.default or "HEAD", heads.head)
        elif found := next((candidate for candidate in wanted if candidate in heads.branches), None):
            survey = _Survey(found, heads.branches[found])
        else:
            missing = f"no branch `{name}`" if name else "no default branch with a commit"
            raise WorkspaceError(
                f"{self._remote.url} has {missing}. Commit to it, or set `base_branch` to one that exists."
            )
        await self._remote.fetch(self._objects, survey.base)
        write_atomically(self._last_base, survey.base.encode())
        await self._note(survey, self._remote, heads.branches.get(branch, ""))
        return survey

    async def _include(self, survey: _Survey, remote: Remote, branch: str) -> None:
        await self._note(survey, remote, (await remote.heads(self._objects, branch)).branches.get(branch, ""))

    async def _note(self, survey: _Survey, remote: Remote, head: str) -> None:
        survey.heads[remote] = head
        if head:
            await remote.fetch(self._objects, head)
            if await self._is_merged(head, survey.base):
                survey.merged.add(head)
            elif not survey.tip or await self._objects.is_ancestor(survey.tip, head):
                survey.tip = head

    async def _is_merged(self, head: str, base: str) -> bool:
        """By a merge, a rebase or a squash, even if the same lines were edited again afterwards."""
        objects = self._objects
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

    async def _pull_request_target(self) -> tuple[Remote, str] | None:
        if not self._github:
            return None
        origin = await origin_of(self._remote.url)
        repository = origin and self._github.repository(self._config, origin)
        return (self._github.authorize(origin), repository) if origin and repository else None

    async def _refuse_if_checked_out(self, remote: Remote, branch: str) -> None:
        if is_url(remote.url):
            return
        listed = await git(Path(remote.url), "worktree", "list", "--porcelain", env=operator_environment())
        if f"branch refs/heads/{branch}" in listed.text.splitlines():
            raise DeliveryFailed(
                f"`{branch}` is checked out in {remote.url}, and a checkout is never touched. "
                "Switch it to another branch, then retry."
            )
