"""What a schedule's timer does. It can be repeated after a crash at any point, and still fires once."""

import logging
from datetime import UTC, datetime, timedelta

from core.chat import commands
from core.chat.events import digest
from core.chat.markdown.text import closed, code, row, shorten
from core.chat.platform import Refused, TeamPlatform, TryAgain
from core.chat.posts import Post
from core.chat.wording import Words
from core.engine.inbox import notices
from core.engine.schedules import times
from core.engine.schedules.outcomes import firing_id
from core.engine.services import Services
from core.store.run_requests import Notice, RunRequest
from core.store.schedules import Schedule, Schedules

FAILURES = 3
"""In a row, after which a schedule pauses."""
LATE = timedelta(minutes=5)
RETRY_AFTER = timedelta(seconds=30)

log = logging.getLogger(__name__)


async def fire(services: Services, subject: str) -> datetime | None:
    """Returns when the schedule next needs its timer."""
    schedules, now = Schedules(services.store), datetime.now(UTC)
    if (schedule := await schedules.get(subject)) is None:
        return None
    failing = await schedules.failures(schedule) >= FAILURES
    if failing != schedule.paused:
        await _tell(services, schedule, "schedule.paused" if failing else "schedule.resumed")
        schedule = _advanced(schedule, now).model_copy(update={"paused": failing})
        await schedules.update(schedule)
    if schedule.paused or now < schedule.due:
        return None if schedule.paused else schedule.due

    try:
        if not await _start(services, schedule, now):
            await _tell(services, schedule, "schedule.owner_gone")
            await schedules.remove(schedule)
            return None
    except TryAgain as error:
        log.warning("A schedule will be fired again: %s", error)
        return now + RETRY_AFTER
    except Refused as error:
        log.error("A schedule could not open its thread: %s", error)
        await _tell(services, schedule, "schedule.no_thread", reason=str(error))
        await schedules.add_failure(schedule, firing_id(schedule))
    await schedules.update(_advanced(schedule, now))
    return await fire(services, subject)


def _advanced(schedule: Schedule, now: datetime) -> Schedule:
    """Counted from now, so the times that were missed during downtime fire once between them."""
    return schedule.model_copy(update={"due": next(times.times_after(schedule.cron, schedule.timezone, now))})


async def _start(services: Services, schedule: Schedule, now: datetime) -> bool:
    """False if its owner may no longer use the bot there."""
    address, firing = schedule.address, firing_id(schedule)
    platform = services.platforms.get(address.platform)
    if not isinstance(platform, TeamPlatform):
        raise TryAgain(f"this worker has no token for {address.platform}; give every worker the same tokens")
    act = await platform.look_up(schedule.owner, address)
    if act is None or services.access.refusal(act, address.channel):
        return False
    if await _has_one_queued(services, schedule):
        return True
    opening = _opening(schedule, await platform.name_of(act.author), now)
    level, task = commands.split_level(schedule.task)
    request = RunRequest(
        id=firing,
        address=await platform.open_thread(address, services.redactor.post(opening)),
        author=act.author,
        text=task,
        level=level,
        origin="schedule",
        language=schedule.language,
    )
    await notices.send(services, request)
    return True


async def _has_one_queued(services: Services, schedule: Schedule) -> bool:
    """Where there are no threads, firings would pile up behind a card that nobody answers."""
    thread = await services.store.thread(schedule.address.key)
    return thread is not None and any(each.id.startswith(schedule.subject) for each in thread.requests)


def _opening(schedule: Schedule, owner: str, now: datetime) -> Post:
    words = Words(schedule.language)
    due = times.local(schedule.due, schedule.timezone, words)
    return Post(
        id=digest(firing_id(schedule)),
        title=words("schedule.opening"),
        text=closed(shorten(schedule.task, 500)),
        footer=row(
            words("schedule.owned", id=schedule.id, name=owner),
            words("schedule.late", due=due) if now - schedule.due > LATE else None,
        ),
        topic=shorten(schedule.task, 80),
    )


async def _tell(services: Services, schedule: Schedule, key: str, reason: str = "") -> None:
    """In the thread where it was approved."""
    task = code(shorten(schedule.task, 60))
    text = Words(schedule.language)(key, id=schedule.id, task=task, count=FAILURES, reason=reason)
    post = Post(id="", text=text, tone="attention")
    await notices.send(
        services, Notice(id=f"{firing_id(schedule)}:{key}", address=schedule.address, post=post)
    )
