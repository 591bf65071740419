"""Which step each phase takes."""

from core.agents.roles import ROLES
from core.flow.run import Part, Phase
from core.flow.signals import CounterChecked, Fault
from core.steps import verify
from core.steps.deliver.change import deliver
from core.steps.deliver.review import post_review
from core.steps.files import RunFiles
from core.steps.parts import crossing, delivering, merging
from core.steps.place.placing import place
from core.steps.role.context import RoleContext
from core.steps.step import Port, Pushed, StepInput, StepMeans, StepResult
from core.workspace.values import BaseGone, DeliveryFailed, WorkspaceError


async def take_step(phase: Phase, given: StepInput, means: StepMeans, port: Port) -> StepResult:
    try:
        if phase is Phase.PLACE:
            return await place(given, means)
        if phase is Phase.DELIVER and isinstance(given.run, Part):
            return await delivering.deliver_part(given.run, given, means, port)
        async with RunFiles(given, means, port) as files:
            return await _with_files(phase, given, means, port, files)
    except DeliveryFailed as error:
        fault = Fault(str(error), redeliver=True)
        return StepResult((fault,), notes=(Pushed(error.pushed, error.own_commits),) if error.pushed else ())
    except WorkspaceError as error:
        return StepResult((Fault(str(error), start_over=isinstance(error, BaseGone)),))


async def _with_files(
    phase: Phase, given: StepInput, means: StepMeans, port: Port, files: RunFiles
) -> StepResult:
    run = given.run
    if phase not in (Phase.SIZE, Phase.MERGE) and run.purpose != "change":
        await files.begin()  # A merge or a review starts with a change, which every brief is to show.
        if run.purpose == "review" and not run.reviewed:
            return await verify.branch_under_review(given, means, files)
    match phase:
        case Phase.MERGE:
            return await merging.merge(given, means, files)
        case Phase.COMPARE:
            return await crossing.compare(given, files)
        case Phase.DELIVER if run.apart:
            return await delivering.link(given, means)
        case Phase.VERIFY if isinstance(run, Part):
            return await merging.with_own_patch(await verify.change(given, means, files), given, files)
        case Phase.VERIFY:
            return await verify.change(given, means, files)
        case Phase.DELIVER if run.reviews:
            return await post_review(given, means)
        case Phase.DELIVER:
            return await deliver(given, means, files)
    if run.changes:
        files.start_setup()
    context = RoleContext(ROLES[phase], phase, given, means, port, files)
    ending, evidence = await verify.beside_review(given, files, context.work)
    return context.result(ending, *([CounterChecked(evidence)] if evidence else []))
