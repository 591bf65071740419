"""Model work that changes no run: an answer at a checkpoint, and the Critic on request."""

from core.agents.roles import EXPLAINER, ROLES
from core.chat.markdown.text import row
from core.chat.posts import Post
from core.chat.wording import Words, describe
from core.engine.outbox import cards
from core.engine.run.agent_context import RunAgentContext
from core.engine.run.run_files import RunFiles
from core.engine.run.session import Session
from core.flow.reports import Critique
from core.flow.rules import MAX_RETRIES
from core.flow.run import Phase
from core.flow.signals import Fault, Outage, PhaseEnd, Spoke, Unreachable, Unusable
from core.flow.spend import Spend
from core.store.documents import SideTask
from core.workspace.values import WorkspaceError


async def carry_out(session: Session, task: SideTask) -> tuple[PhaseEnd, Spend]:
    try:
        return await _consult(session, task)
    except WorkspaceError as error:
        return Fault(str(error)), Spend()


async def _consult(session: Session, aside: SideTask) -> tuple[PhaseEnd, Spend]:
    store = session.services.store
    record = await store.record(aside.run)  # A copy of its own, so that nothing here can change the run.
    if record is None:
        return Fault(Words(aside.language)("reply.unknown_run", id=aside.run)), Spend()
    async with RunFiles(session, record, await store.work(record.id, "current")) as files:
        role = EXPLAINER if aside.question else ROLES[Phase.CRITIQUE]
        context = RunAgentContext(session, record, files, role, aside)
        for _ in range(1 + MAX_RETRIES):
            ending = await context.work()
            if ending.complaint is None:
                break
            await context.record(ending.complaint)
    return ending.signal, context.spend


def conclude(session: Session, aside: SideTask, signal: PhaseEnd, spend: Spend) -> None:
    words = Words(aside.language)
    session.thread.asides.remove(aside)
    cost = describe.cost(spend, words)
    match signal:
        case Spoke(text):
            still_open = words("reply.still_open") if session.record and session.record.checkpoint else None
            session.post(Post(id=aside.id, text=text, footer=still_open or cost))
        case Critique():
            session.batch.advice(aside.run, signal)
            session.post(cards.critic_report(aside.id, signal, words, row(words("flow.advice"), cost)))
        case Fault(reason) | Unreachable(reason) | Outage(reason) | Unusable(reason):
            session.post(Post(id=aside.id, text=words("fault.no_answer", reason=reason)))
        case _:
            session.post(Post(id=aside.id, text=words("fault.no_answer", reason=words("card.budget"))))
