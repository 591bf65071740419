"""Gathers the evidence for a change, and runs the counter-check when it costs people the least time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from core.agents.loop import Ending
from core.engine.run.run_files import RunFiles
from core.flow.checkpoints import InstallApproval
from core.flow.evidence import Evidence
from core.flow.reports import Review
from core.flow.rules import advance
from core.flow.run import Phase, Working
from core.flow.signals import NeedsPerson
from core.store.documents import StoredRun
from core.workspace.values import Patch


async def verify(
    record: StoredRun, files: RunFiles, start: Patch | None, secrets: Iterable[str]
) -> Evidence | NeedsPerson:
    run = record.run
    if not (run.changes and files.work and files.work.undelivered):
        return Evidence()
    copy = await files.copy()
    if (edits := await copy.dependency_edits()) and edits.version not in run.installs:
        return NeedsPerson(InstallApproval(files=edits.files, version=edits.version))
    evidence = await copy.evidence(record.id, start, secrets=secrets, only_use=True)
    # If the run goes on working, that is either its Reviewer or another go at the change.
    if evidence.needs_counter_check and not isinstance(advance(run, evidence).state, Working):
        return await _counter_checked(record, files, evidence)
    return evidence


async def beside_review(
    record: StoredRun, files: RunFiles, review: Callable[[], Awaitable[Ending]]
) -> tuple[Ending, Evidence | None]:
    """The Reviewer's ending, and the evidence with its counter-check if the work is to go on."""
    evidence = record.run.evidence
    if record.run.state != Working(phase=Phase.REVIEW) or not evidence.needs_counter_check:
        return await review(), None
    await files.copy()  # Once, before both want it.
    checking = asyncio.create_task(_counter_checked(record, files, evidence))
    try:
        ending = await review()
        passed = isinstance(ending.signal, Review) and ending.signal.verdict == "PASS"
        return ending, await checking if passed or checking.done() else None
    finally:
        checking.cancel()
        await asyncio.gather(checking, return_exceptions=True)


async def _counter_checked(record: StoredRun, files: RunFiles, evidence: Evidence) -> Evidence:
    copy = await files.copy()
    return evidence.with_counter_check(await copy.counter_check(await files.begin(), record.id))
