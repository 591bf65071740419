"""Steps as the released version offered them: each returned a function that staged its outcome."""

from collections.abc import Callable
from functools import partial

from core.engine.run import side_tasks, steps
from core.engine.run.session import Session
from core.flow.run import Phase
from core.store.documents import SideTask, StoredRun

Finish = Callable[[], None]


async def take_step(session: Session, record: StoredRun, phase: Phase) -> Finish:
    return partial(steps.conclude_step, session, record, await steps.carry_out(session, record, phase))


async def work_on(session: Session, aside: SideTask) -> Finish:
    return partial(side_tasks.conclude, session, aside, *await side_tasks.carry_out(session, aside))


OPENED_FIRST = 5
