"""Fairness: how many runs may work at once, for one person and on one worker.

Quick runs (being sized, or SIMPLE) and long ones have separate lines, so long runs never starve a question.
"""

from typing import Literal

from core.chat.wording import Words
from core.engine.session import Session
from core.flow.run import Phase, Working
from core.flow.sizing import Level
from core.store import keys
from core.store.documents import Record


def needed(record: Record) -> Literal["quick", "long"] | None:
    state = record.run.state
    if not isinstance(state, Working) or state.phase is Phase.DELIVER:
        return None
    return "quick" if record.run.level is Level.SIMPLE else "long"


def _line(session: Session, record: Record) -> str:
    assert record.seat
    return keys.seats(session.services.store.queue, record.address.platform, record.requester.id, record.seat)


async def wait_needed(session: Session, record: Record) -> float:
    """Takes the seat that the run's next step needs, or says in how many seconds to ask again."""
    services, limits, kind = session.services, session.services.limits, needed(record)
    if kind is None:
        return 0
    if record.seat != kind:  # Stored first, so that whoever ends the run gives the seat up.
        record.seat = kind
        await session.commit()
    ahead = await services.store.take_seat(_line(session, record), record.id) - limits.runs_per_user + 1
    full = kind == "long" and len(services.long_runs | {record.address.key}) > limits.runs_per_worker
    if ahead <= 0 and not full:
        record.queued = False
        if kind == "long":
            services.long_runs.add(record.address.key)
        return 0
    if not record.queued:
        record.queued = True
        why = "reply.queued" if ahead > 0 else "reply.queued_busy"
        session.tell(Words(record.language)(why, limit=limits.runs_per_user))
        await session.commit()
    return min(0.5 + max(ahead, 0) / 10, 10)


def leave(session: Session, record: Record) -> None:
    if record.seat:
        session.batch.leave_seat(_line(session, record), record.id)
    record.seat, record.queued = None, False
    session.services.long_runs.discard(record.address.key)
