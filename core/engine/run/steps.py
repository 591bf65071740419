"""Carries out the phase that a run is in."""

import json
import re
from collections.abc import Callable
from functools import partial

from core.agents import loop
from core.agents.roles import ROLES
from core.chat.markdown.text import paragraphs, shorten
from core.chat.wording import Words, describe
from core.engine.run.agent_context import RunAgentContext, show_action
from core.engine.run.run_files import RunFiles
from core.engine.run.session import Session
from core.engine.run.transitions import apply
from core.flow.evidence import Evidence
from core.flow.run import Phase
from core.flow.signals import Delivered, Fault
from core.flow.sizing import Level
from core.store.documents import StoredRun
from core.tools.workspace_tools import call_tool
from core.workspace.values import DeliveryFailed, WorkspaceError

Finish = Callable[[], None]
"""Stages a step's outcome. The driver calls it once nothing else is touching the thread."""

OPENED_FIRST = 5


async def take_step(session: Session, record: StoredRun, phase: Phase) -> Finish:
    show_action(session, Words(record.language)(f"phase.{phase}") if session.services.terminal else "")
    try:
        with session.services.metrics.phase_seconds.labels(phase).time():
            bench = RunFiles(session, record, session.work)
            match phase:
                case Phase.VERIFY:
                    return partial(apply, session, await _verify(session, record, bench))
                case Phase.DELIVER:
                    return await _deliver(session, record, bench)
                case _:
                    return await _consult(session, record, bench, phase)
    except DeliveryFailed as error:
        record.delivered_to = error.pushed or record.delivered_to
        return partial(apply, session, Fault(str(error), redeliver=not error.rework))
    except WorkspaceError as error:
        return partial(apply, session, Fault(str(error)))


async def _consult(session: Session, record: StoredRun, bench: RunFiles, phase: Phase) -> Finish:
    desk = RunAgentContext(session, record, bench, ROLES[phase], phase)
    await desk.load()
    if not desk.entries:
        if desk.role.may and record.continues:
            await bench.begin()  # The brief shows the work that earlier runs left.
        desk.open(await bench.material(files=await _first_files(record, bench, phase)))
    ending = await loop.work(desk.role, desk, session.services.models)

    def finish() -> None:
        if ending.complaint:
            desk.stage(ending.complaint)
        apply(session, ending.signal)

    return finish


async def _first_files(record: StoredRun, bench: RunFiles, phase: Phase) -> dict[str, str]:
    """The files that the estimate named, so that the role after it need not spend a call to open them."""
    run = record.run
    if run.estimate is None or phase is not (Phase.EXECUTE if run.level is Level.SIMPLE else Phase.EXPLORE):
        return {}
    cites = phase is Phase.EXPLORE
    return {
        path: await call_tool(await bench.copy(), "read_file", json.dumps({"path": path}), numbered=cites)
        for path in run.estimate.read[:OPENED_FIRST]
    }


async def _verify(session: Session, record: StoredRun, bench: RunFiles) -> Evidence:
    if not (record.run.changes and bench.work and bench.work.undelivered):
        return Evidence()
    copy = await bench.copy()
    changed, undelivered = await copy.changes(session.start), await copy.changes()
    return Evidence(changed=changed, undelivered=undelivered, check=await copy.check(record.id))


async def _deliver(session: Session, record: StoredRun, bench: RunFiles) -> Finish:
    assert record.approved and record.run.estimate
    redact = session.services.redactor.text
    title = shorten(redact(record.run.estimate.title.strip() or record.run.request), 72)
    body = redact(_description(record))
    delivery = await (await bench.copy()).deliver(title, body, record.approved)
    return partial(apply, session, Delivered(), delivery=delivery)


def _description(record: StoredRun) -> str:
    """For the pull request: the result and its evidence, the plan and the CRITIC REPORT."""
    run, words = record.run, Words(record.language)
    sections = [describe.result(run, words)]
    if run.plan:
        sections.append(f"## Plan\n\n{describe.plan(run.plan, words)}")
    if run.review:
        sections.append(f"## {words('flow.review', verdict=run.review.verdict)}\n\n{run.review.text()}")
    if run.critique:
        heading = words("flow.critic_report", verdict=run.critique.verdict)
        sections.append(f"## {heading}\n\n{describe.critique(run.critique, words)}")
    # GitHub notifies whoever an @name names.
    return re.sub(r"(?<![\w`])@(?=\w)", "@\N{ZERO WIDTH SPACE}", paragraphs(*sections))
