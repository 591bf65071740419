"""Carries out the phase that a run is in."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime

from core.agents import loop
from core.agents.journal import Entry
from core.agents.roles import ROLES
from core.chat.markdown.text import paragraphs, shorten
from core.chat.wording import Words, describe
from core.engine.run import outages
from core.engine.run.agent_context import RunAgentContext, show_action
from core.engine.run.run_files import RunFiles
from core.engine.run.session import Session
from core.engine.run.transitions import apply
from core.flow.evidence import Evidence
from core.flow.run import Phase
from core.flow.signals import CounterChecked, Delivered, Fault, Outage, PhaseEnd, Unreachable
from core.flow.sizing import Level
from core.store.documents import StoredRun
from core.tools.workspace_tools import call_tool
from core.workspace.values import Delivery, DeliveryFailed, WorkspaceError

OPENED_FIRST = 5


@dataclass(frozen=True)
class StepOutcome:
    signal: PhaseEnd
    complaint: Entry | None = None
    """What to tell the model. It is journaled with the retry that it costs, in one write."""
    counter_checked: Evidence | None = None
    delivery: Delivery | None = None
    pushed: str = ""
    """The branch, if a delivery failed after its push."""


def conclude_step(session: Session, record: StoredRun, outcome: StepOutcome) -> None:
    """Stages the outcome. The driver calls it once nothing else is touching the thread."""
    signal, now = outcome.signal, datetime.now(UTC)
    record.delivered_to = outcome.pushed or record.delivered_to
    if outcome.complaint:
        session.batch.journal(record.id, record.run.step, outcome.complaint)
    if outcome.counter_checked:
        apply(session, CounterChecked(outcome.counter_checked))
    if isinstance(signal, Outage):
        since = record.outage.since if record.outage and record.run.outage else now
        record.outage = outages.next_wait(signal, since, now, session.services.limits.outage_wait)
        signal = signal if record.outage else Unreachable(signal.reason)
    apply(session, signal, delivery=outcome.delivery)


async def carry_out(session: Session, record: StoredRun, phase: Phase) -> StepOutcome:
    show_action(session, Words(record.language)(f"phase.{phase}") if session.services.terminal else "")
    try:
        with session.services.metrics.phase_seconds.labels(phase).time():
            bench = RunFiles(session, record, session.work)
            match phase:
                case Phase.VERIFY:
                    return StepOutcome(await _verify(session, record, bench))
                case Phase.DELIVER:
                    return await _deliver(session, record, bench)
                case _:
                    return await _consult(session, record, bench, phase)
    except DeliveryFailed as error:
        return StepOutcome(Fault(str(error), redeliver=not error.rework), pushed=error.pushed)
    except WorkspaceError as error:
        # The base may be gone or have moved, and only a new run looks at the workspace afresh.
        return StepOutcome(Fault(str(error), start_over=True))


async def _consult(session: Session, record: StoredRun, bench: RunFiles, phase: Phase) -> StepOutcome:
    desk = RunAgentContext(session, record, bench, ROLES[phase], phase)
    await desk.load()
    if not desk.entries:
        if desk.role.may and record.continues:
            await bench.begin()  # The brief shows the work that earlier runs left.
        desk.open(await bench.material(files=await _first_files(record, bench, phase)))
    ending = await loop.work(desk.role, desk, session.services.models)

    return StepOutcome(ending.signal, complaint=ending.complaint)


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


async def _deliver(session: Session, record: StoredRun, bench: RunFiles) -> StepOutcome:
    assert record.approved and record.run.estimate
    redact = session.services.redactor.text
    title = shorten(redact(record.run.estimate.title.strip() or record.run.request), 72)
    body = redact(_description(record))
    delivery = await (await bench.copy()).deliver(title, body, record.approved)
    return StepOutcome(Delivered(), delivery=delivery)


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
