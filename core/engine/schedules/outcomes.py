"""Tells a schedule how one of its runs ended."""

from datetime import UTC, datetime

from core.flow.run import Outcome
from core.store import schedules
from core.store.batch import Batch
from core.store.schedules import Schedule
from core.store.timers import Timer


def firing_id(schedule: Schedule) -> str:
    """The same on every replica, so that one due time starts one run."""
    return f"{schedule.subject}@{int(schedule.due.timestamp())}"


def stage(batch: Batch, firing: str, outcome: Outcome) -> None:
    """It also wakes the schedule's job, which pauses or resumes it."""
    subject = firing.partition("@")[0]
    if outcome in (Outcome.FAILED, Outcome.EXPIRED):
        batch.commands += schedules.note_failure(subject, firing)
    elif outcome is not Outcome.STOPPED:
        batch.commands += schedules.forget_failures(subject)
    batch.set_timer(Timer(schedules.TIMER, subject), datetime.now(UTC))
