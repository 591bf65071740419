"""What people are shown of schedules: the card, and the answers to `schedules` and `unschedule`."""

from datetime import UTC, datetime
from itertools import islice

from core.chat.events import Message
from core.chat.markdown.text import code, code_block, lines, literal, paragraphs, row, shorten
from core.chat.platform import PlatformError
from core.chat.wording import Words
from core.engine.schedules import times
from core.engine.services import Services
from core.flow.checkpoints import ScheduleApproval
from core.store.schedules import Schedule, Schedules


def card_text(proposed: ScheduleApproval, words: Words) -> str:
    coming = islice(times.times_after(proposed.cron, proposed.timezone, datetime.now(UTC)), 3)
    return paragraphs(
        code_block(proposed.task),
        lines(
            f"**{literal(times.in_words(proposed.cron, proposed.timezone, words))}**",
            *(f"- {times.local(time, proposed.timezone, words)}" for time in coming),
        ),
        words("schedule.terms"),
    )


async def list_schedules(services: Services, message: Message, words: Words) -> str:
    entries = []
    for schedule in await Schedules(services.store).in_channel(message.address):
        due = times.local(schedule.due, schedule.timezone, words)
        details = row(
            literal(times.in_words(schedule.cron, schedule.timezone, words)),
            words("schedule.is_paused") if schedule.paused else words("schedule.next", due=due),
            await _owner(services, schedule),
        )
        entries.append(f"- {code(schedule.id)} {code(shorten(schedule.task, 80))}\n  {details}")
    return lines(*entries) or words("schedule.none")


async def unschedule(services: Services, message: Message, id: str, words: Words) -> str:
    schedules = Schedules(services.store)
    if (schedule := await schedules.get(f"{message.address.channel_key}:{id}")) is None:
        return words("schedule.unknown")
    if services.access.refusal_to_decide(message.author, schedule.owner.id):
        return words("schedule.not_yours", name=await _owner(services, schedule))
    await schedules.remove(schedule)
    return words("schedule.removed", id=schedule.id)


async def _owner(services: Services, schedule: Schedule) -> str:
    try:
        return literal(await services.platforms[schedule.address.platform].name_of(schedule.owner))
    except PlatformError:
        return schedule.owner.id
