"""Gathers the evidence for a change, and runs the counter-check when it costs people the least time."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from core.agents.loop import Ending
from core.flow.checkpoints import InstallApproval
from core.flow.destination import BeyondDiff
from core.flow.evidence import Checked, Evidence
from core.flow.reports import Review
from core.flow.rules import advance
from core.flow.run import Part, Phase, Working
from core.flow.signals import NeedsPerson, Reviewing
from core.steps.files import RunFiles
from core.steps.judging import formatted_and_judged, judged
from core.steps.step import StepInput, StepMeans, StepResult
from core.wording import Words
from core.wording.evidence import doubts_and_check
from core.wording.markdown import paragraphs
from core.workspace.checks.publication import as_published, unproposed
from core.workspace.text import clip

OUTPUT_CHARACTERS = 6000


async def change(given: StepInput, means: StepMeans, files: RunFiles) -> StepResult:
    run = given.run
    if not (run.changes and files.work and files.work.undelivered):
        return await _without_a_change(given, files, Evidence())
    copy = await files.copy()
    if (edits := await copy.dependency_edits()) and edits.version not in run.installs:
        return StepResult((NeedsPerson(InstallApproval(files=edits.files, version=edits.version)),))
    await files.keep_lock_files()
    evidence = await formatted_and_judged(given, means, files)
    if isinstance(run, Part) and not run.own_pull:  # The rest is found out once, for what it becomes part of.
        return StepResult((evidence,))
    # If the run goes on working, that is either its Reviewer or another go at the change.
    if evidence.needs_counter_check and not isinstance(advance(run, evidence).state, Working):
        evidence = await _counter_checked(given, files, evidence)
    if not evidence.undelivered:
        return await _without_a_change(given, files, evidence)
    work, source, conflicts = await files.begin(), files.workspace.source, run.conflicts.values()
    judge = partial(judged, given, means, files)
    evidence, beyond_diff = await as_published(
        evidence, await files.copy(), source, work, conflicts, thread=given.thread, judge=judge
    )
    return StepResult((beyond_diff, evidence))


async def _without_a_change(given: StepInput, files: RunFiles, evidence: Evidence) -> StepResult:
    """The thread's branch may still lack the pull request that an earlier delivery failed to open."""
    found = BeyondDiff()
    if given.half_delivered and given.run.changes and not isinstance(given.run, Part):
        found = await unproposed(files.workspace.source, await files.begin(), given.thread)
    return StepResult((evidence,) if found == given.run.beyond_diff else (found, evidence))


async def branch_under_review(given: StepInput, means: StepMeans, files: RunFiles) -> StepResult:
    """Runs the branch before any role looks at it. The thread is told the result, whatever a model says."""
    found = await (await files.copy()).evidence(given.run_id, None, secrets=means.secrets)
    if found.needs_counter_check:
        found = await _counter_checked(given, files, found)
    output = found.check.after.output if isinstance(found.check, Checked) and not found.unbroken else ""
    shown = paragraphs(doubts_and_check(found, Words("en")), clip(output, OUTPUT_CHARACTERS))
    linked = {"the result of running this change": means.redact(shown), **given.background.linked}
    background = given.background.model_copy(update={"linked": linked})
    return StepResult((Reviewing(given.run.reviews, found),), notes=(background,))


async def beside_review(
    given: StepInput, files: RunFiles, review: Callable[[], Awaitable[Ending]]
) -> tuple[Ending, Evidence | None]:
    """The Reviewer's ending, and the evidence with its counter-check if the work is to go on."""
    evidence = given.run.evidence
    if given.run.state != Working(phase=Phase.REVIEW) or not evidence.needs_counter_check:
        return await review(), None
    await files.copy()  # The Reviewer and the counter-check would otherwise each open one.
    checking = asyncio.create_task(_counter_checked(given, files, evidence))
    try:
        ending = await review()
        passed = isinstance(ending.signal, Review) and ending.signal.verdict == "PASS"
        return ending, await checking if passed or checking.done() else None
    finally:
        checking.cancel()
        await asyncio.gather(checking, return_exceptions=True)


async def _counter_checked(given: StepInput, files: RunFiles, evidence: Evidence) -> Evidence:
    copy = await files.copy()
    # The tests of the pull request below are no proof of the one that is stacked on it.
    since = files.start if isinstance(given.run, Part) else None
    return evidence.with_counter_check(await copy.counter_check(await files.begin(), given.run_id, since))
