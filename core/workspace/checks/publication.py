"""Finds what a change's diff does not show: the sides kept in conflicts, and the commits below it."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from core.flow.destination import BeyondDiff, Conflict
from core.flow.evidence import CheckVerdict, Evidence, gravest_first, verdict_of
from core.workspace.copies.copy import Copy
from core.workspace.git.conflicts import as_resolved
from core.workspace.sources.comparison import Effect, Outdated, require_as_shown
from core.workspace.sources.destination import Destination
from core.workspace.sources.publishing import moved
from core.workspace.sources.repository import Repository
from core.workspace.sources.source import Source
from core.workspace.values import Patch, WorkspaceError


async def as_published(
    evidence: Evidence,
    copy: Copy,
    source: Source,
    work: Patch,
    conflicts: Iterable[Conflict],
    *,
    thread: str,
    judge: Callable[[], Awaitable[Evidence]],
) -> tuple[Evidence, BeyondDiff]:
    """The evidence for what would be published, and what the card must add to the diff.

    A change that lies on unpushed commits is judged again without them, which leaves other files in `copy`.
    `judge` gives the evidence for what `copy` holds.
    """
    tree = (await copy.checkout.snapshot_of(work)).tree
    found = BeyondDiff(conflicts=as_resolved(conflicts, tree))
    if not isinstance(source, Repository) or verdict_of(evidence.check) is CheckVerdict.BROKEN:
        return evidence, found
    destination = await _destination(source, thread)
    if not (destination and (footings := await destination.footings(work.base))):
        return evidence, found
    footing = work.base
    if source.branches.target.purpose == "change" and (
        lighter := await _lightest(destination, work, footings)
    ):
        await copy.restore(lighter)
        without = await judge()
        if _no_worse(without, evidence):
            evidence, footing = _updated(evidence, without), lighter.base
            found = found.model_copy(update={"footing": footing})
    return evidence, found.model_copy(update={"commits": await destination.described(footing)})


async def unproposed(source: Source, work: Patch, thread: str) -> BeyondDiff:
    """The commits of the branch that `work` is on, if the forge has it with no pull request."""
    destination = await _destination(source, thread) if isinstance(source, Repository) else None
    if destination and destination.proposes_tip and destination.tip == work.base:
        return BeyondDiff(commits=await destination.described(work.base))
    return BeyondDiff()


async def _destination(source: Repository, thread: str) -> Destination | None:
    with suppress(WorkspaceError):  # Then the card lists no commit, and the delivery publishes none.
        return await source.hosted_destination(thread)
    return None


def _no_worse(new: Evidence, old: Evidence) -> bool:
    """Whether the check and each gate find no fault with the change, or end as they did before."""
    earlier = {gate.name: gate.outcome for gate in old.gates if gate.kind != "format"}
    return (new.unbroken or verdict_of(new.check) is verdict_of(old.check)) and all(
        gate.outcome in (CheckVerdict.PASSED, CheckVerdict.OLD_FAILURES, earlier.get(gate.name))
        for gate in new.gates
    )


def _updated(old: Evidence, new: Evidence) -> Evidence:
    """Formatters and the counter-check do not run again, so what they found stays. No doubt is dropped."""
    kinds = {doubt.kind for doubt in new.doubts}
    doubts = gravest_first([*new.doubts, *(doubt for doubt in old.doubts if doubt.kind not in kinds)])
    gates = (*new.gates, *(gate for gate in old.gates if gate.kind == "format"))
    return old.model_copy(update={"check": new.check, "gates": gates, "doubts": doubts})


async def _lightest(destination: Destination, work: Patch, footings: list[str]) -> Patch | None:
    """The same change with the fewest unpushed commits below it. None if it fits only on all of them."""
    objects = destination.objects
    for footing in footings[:-1]:
        with suppress(Outdated):
            approved = await objects.rebuild(work)
            tree = await moved(objects, approved, work.base, footing)
            shown = Effect(await objects.tree(work.base), await objects.tree(approved))
            await require_as_shown(
                objects, shown, Effect(await objects.tree(footing), await objects.tree(tree))
            )
            if patch := await objects.patch(footing, tree):
                objects.keep(footing)
                return Patch(base=footing, patch=patch)
    return None
