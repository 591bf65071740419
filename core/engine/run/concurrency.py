"""Fairness: how many runs may work at once, for one person and on one worker.

Quick runs (being sized, or SIMPLE) and long ones have separate lines, so long runs never starve a question.
"""

from typing import Literal

from core.chat.wording import Words
from core.engine.run.session import Session
from core.flow.run import Phase, Working
from core.flow.sizing import Level
from core.store import keys
from core.store.documents import StoredRun


def needed(record: StoredRun) -> Literal["quick", "long"] | None:
    state = record.run.state
    if not isinstance(state, Working) or state.phase is Phase.DELIVER:
        return None
    return "quick" if record.run.level is Level.SIMPLE else "long"


def _line(session: Session, record: StoredRun) -> str:
    assert record.seat
    return keys.seats(session.services.store.queue, record.address.platform, record.requester.id, record.seat)


async def wait_needed(session: Session, record: StoredRun) -> float:
    """Takes the seat that the run's next step needs, or says in how many seconds to ask again."""
    limits, kind = session.services.limits, needed(record)
    if kind is None:
        return 0
    if record.seat != kind:  # Stored first, so that whoever ends the run gives the seat up.
        record.seat = kind
        await session.commit()
    ahead = await session.lease.line_up(_line(session, record), record.id) - limits.runs_per_user + 1
    why = "reply.queued"
    if ahead <= 0 and kind == "long":
        ahead, why = await _join_worker(session, record), "reply.queued_busy"
    if ahead <= 0:
        record.queued = False
        return 0
    if not record.queued:
        record.queued = True
        session.tell(Words(record.language)(why, limit=limits.runs_per_user))
        await session.commit()
    return min(0.25 + ahead / 10, 10)


async def _join_worker(session: Session, record: StoredRun) -> int:
    """Takes a place on this worker, or says how many runs have to start or end first."""
    services, thread = session.services, record.address.key
    if thread in services.long_runs:
        return 0
    line = keys.waiting_for_worker(services.store.queue)
    place = await session.lease.line_up(line, record.id)
    ahead = place + 1 + len(services.long_runs) - services.limits.runs_per_worker
    if ahead <= 0:
        services.long_runs.add(thread)
        session.batch.leave_seat(line, record.id)
        await session.commit()
    return ahead


def leave(session: Session, record: StoredRun) -> None:
    if record.seat:
        session.batch.leave_seat(_line(session, record), record.id)
    if record.seat == "long":
        session.batch.leave_seat(keys.waiting_for_worker(session.services.store.queue), record.id)
    record.seat, record.queued = None, False
    session.services.long_runs.discard(record.address.key)
