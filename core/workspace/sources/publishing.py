"""Turns an approved change into a commit, and pushes it only if it does what the card showed."""

from dataclasses import replace

from core.flow.destination import Difference
from core.workspace.git.bare_repository import BareRepository
from core.workspace.git.remote import BranchMoved
from core.workspace.sources.branches import Branches
from core.workspace.sources.commits import Committer
from core.workspace.sources.comparison import Effect, Outdated, require_as_shown
from core.workspace.sources.destination import Destination
from core.workspace.sources.series import divided
from core.workspace.sources.source import ApprovedChange
from core.workspace.sources.survey import Survey, is_merged
from core.workspace.values import Delivery, DeliveryFailed, Patch

_RACES = 8
"""How many pushes by others may beat ours before a delivery gives up."""


class Publisher:
    def __init__(
        self, objects: BareRepository, branches: Branches, committer: Committer, change: ApprovedChange
    ) -> None:
        self._objects = objects
        self._branches = branches
        self._committer = committer
        self._change = change
        self._start = change.base.revision
        self._made: list[str] = []
        self._branch = branches.working_branch(change.thread)

    async def publish(self) -> tuple[Delivery, Survey]:
        """When someone's push beats ours, the commit is made and compared again."""
        for _ in range(_RACES):
            try:
                return await self._attempt()
            except BranchMoved:
                continue
        raise DeliveryFailed(f"Others kept pushing to `{self._branch}`. Retry once they have finished.")

    async def _attempt(self) -> tuple[Delivery, Survey]:
        objects, card = self._objects, self._change.details
        survey = await self._branches.survey_to_push(self._branch, card.into)
        if card.into not in ("", survey.base_branch):
            raise Outdated(Difference(kind="retargeted", names=(survey.base_branch,)))
        destination = await self._branches.destination(survey, self._branch)
        approved = await objects.tree_id(self._change.changed.revision)
        if self._branches.target.purpose == "merge":
            checked, commit = approved, await self._merge_commit(survey, approved)
        else:
            checked, commit = await self._change_commit(destination, approved)
        if card.new_branch and {*survey.heads.values()} - {"", commit}:
            raise Outdated(Difference(kind="taken", names=(self._branch,)))
        if commit != survey.base:
            await self._compare(*await self._without_later_pushes(destination, commit))
            await self._push(destination, commit)
            objects.keep(commit)
        as_checked = await objects.tree_id(commit) == checked and (
            await objects.is_ancestor(survey.base, self._start)
            or await objects.is_ancestor(survey.base, commit)
        )
        delivery = Delivery(
            kind="branch",
            work=Patch(base=commit),
            location=survey.base_branch if commit == survey.base else self._branch,
            commit=commit,
            base_moved=not as_checked,
        )
        return delivery, survey

    async def _merge_commit(self, survey: Survey, tree: str) -> str:
        objects, tip = self._objects, survey.tip
        if await objects.tree_id(tip) == tree and await objects.is_ancestor(self._start, tip):
            return tip  # It was pushed before a fault.
        if tip != self._branches.target.head:
            raise Outdated(Difference(kind="pushed"))
        return await self._commit(tree, tip, self._start)

    async def _change_commit(self, destination: Destination, approved: str) -> tuple[str, str]:
        """The tree that was checked, and what the branch should point at.

        That is an existing commit if the change is there already.
        """
        objects, start, tip, card = self._objects, self._start, destination.tip, self._change.details
        onto = tip or destination.source.tip or destination.source.base
        if onto == start and not self._change.changed.work.patch:
            return approved, start
        footings = await destination.footings(start)
        listed = [footing for footing in footings if footing in card.commits]
        footing = listed[-1] if listed else next(iter(footings), start)
        if footings and card.footing and not await objects.is_ancestor(card.footing, footing):
            raise Outdated(Difference(kind="history"))  # It was checked on commits that must now stay local.
        tree = await moved(objects, approved, start, footing)
        checked = await self._commit(tree, footing)
        if onto == (footing if tip else start) or (
            tip and listed and await objects.is_ancestor(tip, footing)
        ):
            return tree, checked
        for earlier in await self._committer.made_at(self._change.when, onto, footing):
            if await objects.tree_id(earlier) == tree:  # It was pushed before a fault.
                return tree, onto
        merged = await moved(objects, approved, start, onto)
        if merged == await objects.tree_id(onto):
            return tree, onto
        if tip or (not footings and await is_merged(objects, start, onto)):
            return tree, await self._commit(merged, onto)
        return tree, checked

    async def _without_later_pushes(self, destination: Destination, commit: str) -> tuple[Destination, str]:
        """Where only the pull request is missing, the branch and its head as this delivery left them.

        What others have pushed on top since would have joined that pull request anyway.
        """
        if commit == destination.tip and destination.proposes_tip:
            own = await self._committer.made_at(self._change.when, commit, destination.base)
            if own:
                self._made += own
                return replace(destination, tip=own[-1]), own[-1]
        return destination, commit

    async def _compare(self, destination: Destination, commit: str) -> None:
        objects, change = self._objects, self._change
        gained = await destination.gained(commit)
        before, through = commit, []
        if commit in gained and commit not in change.details.commits:
            gained.remove(commit)
            before = await self._compared_with(destination, commit)
            while gained and gained[-1] in {*self._made} - change.details.commits:  # One for each part.
                through.append(await objects.tree(gained[-1]))
                before = f"{gained.pop()}^"
        shown = Effect(change.base.tree, change.changed.tree, change.details.commits)
        actual = Effect(
            await objects.tree(before),
            await objects.tree(commit),
            gained,
            await destination.lost(commit),
            through,
        )
        await require_as_shown(objects, shown, actual)

    async def _compared_with(self, destination: Destination, commit: str) -> str:
        """A merge's card shows the branch against its base, as the pull request will."""
        if self._branches.target.purpose != "merge":
            return f"{commit}^"
        if self._change.details.commits:  # The forge's base lacks them, and the card showed them apart.
            return self._start
        return await self._objects.fork_point(commit, destination.base) or self._start

    async def _push(self, destination: Destination, commit: str) -> None:
        """The forge comes first, so a local clone never has a commit that the forge refused."""
        survey = destination.source
        behind = [
            (remote, head)
            for remote, head in reversed(survey.heads.items())
            # A local clone's branch stays as it is where it has unpushed commits of its own.
            if head != commit
            and (not head or head in survey.merged or await self._objects.is_ancestor(head, commit))
        ]
        for remote, _ in behind:
            await remote.refuse_if_checked_out(self._branch)
        for remote, head in behind:
            await remote.push(self._objects, commit, self._branch, expected=head)
            if remote.url == destination.remote.url:
                await self._undo_if_base_was_rewritten(destination, commit, head)

    async def _undo_if_base_was_rewritten(self, destination: Destination, commit: str, previous: str) -> None:
        """Git can make a push depend on the branch that it moves, but not on the base branch."""
        remote = destination.remote
        base = await remote.fetch_branch(self._objects, destination.source.base_branch)
        if base in ("", destination.base):
            return
        try:
            await self._compare(replace(destination, base=base), commit)
        except Outdated:
            await remote.push(self._objects, previous, self._branch, expected=commit)
            raise

    async def _commit(self, tree: str, parent: str, *merged: str) -> str:
        """With a series, this is the last of its commits."""
        change = self._change
        body = change.body if change.details.body is None else change.details.body
        commits = [(tree, f"{' '.join(change.title.split())}\n\n{body}".strip() + "\n")]
        if change.details.series:
            commits = await divided(self._objects, parent, tree, change.details.series)
        for files, message in commits:
            if change.details.sign_off:
                message = await self._committer.signed_off(message)
            parent = await self._committer.commit(files, parent, *merged, message=message, when=change.when)
            self._made.append(parent)
        return parent


async def moved(objects: BareRepository, tree: str, start: str, onto: str) -> str:
    """The tree of `onto` with the change that turned `start` into `tree`. Raises Outdated on a conflict."""
    if onto == start:
        return tree
    merge = await objects.merge(start, onto, tree)
    if merge.conflicts:
        raise Outdated(Difference(kind="conflict", names=tuple(merge.conflicts)))
    return merge.tree
