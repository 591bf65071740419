"""Takes a task in: its attachments, its thread's history and its lessons, and the record of its run."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TypeVar

from core.agents.briefs import Background, clip
from core.agents.tokens import count_tokens
from core.agents.turns import Tier
from core.chat.events import Message, Said
from core.chat.platform import PlatformError, TryAgain
from core.chat.wording import code, shorten
from core.engine import limits
from core.engine.bench import IMAGE_TYPES
from core.engine.session import Session
from core.flow.lessons import FADED, Lesson, choose
from core.flow.run import Ended, Run
from core.flow.sizing import Level
from core.store import keys
from core.store.documents import Record
from core.workspace.text import as_text
from core.workspace.tools import attachment_path

OPENING_CHARACTERS = 3_000
DIRECT_HISTORY = 50
"""A DM never ends, so it has no size limit and only its latest messages are read."""
T = TypeVar("T")

log = logging.getLogger(__name__)


class Declined(Exception):
    """The message cannot be taken. Says why, in words for its author."""


@dataclass
class Enclosures:
    """A message's attachments, downloaded but not yet staged."""

    files: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    openings: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def stage(self, session: Session) -> None:
        for name, (media_type, content) in self.files.items():
            session.thread.attachments[name] = media_type
            session.batch.attachment(name, content)

    def mentioned_in(self, text: str) -> str:
        return "\n".join([text, *(f"(attached: {path})" for path in self.openings)])


async def _patiently(call: Callable[[], Awaitable[T]]) -> T:
    for pause in (0.5, 2):
        try:
            return await call()
        except TryAgain as error:
            await asyncio.sleep(min(error.after or pause, 5))
    return await call()


async def download(session: Session, message: Message) -> Enclosures:
    words, services = session.words, session.services
    if len(message.attachments) > limits.ATTACHMENTS:
        raise Declined(words("refusal.attachments", size=len(message.attachments), limit=limits.ATTACHMENTS))
    for attachment in message.attachments:
        if (size := attachment.size / 2**20) > limits.ATTACHMENT_MB:
            name, limit = code(attachment.name), limits.ATTACHMENT_MB
            raise Declined(words("refusal.attachment", name=name, size=f"{size:.1f}", limit=limit))

    enclosures = Enclosures()
    for attachment in message.attachments:
        try:
            platform = services.platforms[message.address.platform]
            content = await _patiently(lambda: platform.download(attachment))  # noqa: B023
        except PlatformError as error:
            raise Declined(str(error)) from error
        name, copies = attachment.name, 1
        while name in session.thread.attachments or name in enclosures.files:
            copies += 1
            name = f"{copies}-{attachment.name}"
        enclosures.files[name] = (attachment.media_type, content)
        opening = "(an image)"
        if attachment.media_type not in IMAGE_TYPES:
            text = await asyncio.to_thread(as_text, content)
            opening = (
                "(a binary file)" if text is None else clip("\n".join(text.splitlines()), OPENING_CHARACTERS)
            )
        elif not services.models.sees(Tier.STANDARD):
            enclosures.notices.append(words("reply.blind", names=code(name)))
            opening = "(an image, which you cannot see)"
        elif len(content) > limits.IMAGE_MB * 2**20:
            enclosures.notices.append(words("reply.large_image", names=code(name), limit=limits.IMAGE_MB))
            opening = "(an image, too large to show you)"
        enclosures.openings[attachment_path(name)] = opening
    return enclosures


async def _history(session: Session, message: Message) -> Sequence[Said]:
    if not message.has_history:
        return ()
    platform = session.services.platforms[message.address.platform]
    limit = DIRECT_HISTORY if message.direct else limits.THREAD_MESSAGES + 1
    try:
        history = await _patiently(lambda: platform.history(message.address, message.id, limit))
    except PlatformError as error:
        log.warning("Could not read a thread's history: %s", error)
        return [Said(author="", text=f"(The earlier messages could not be read: {error})")]
    if len(history) > limits.THREAD_MESSAGES:
        raise Declined(session.words("refusal.thread", limit=f"{limits.THREAD_MESSAGES:,}"))
    return history


def _bounded(history: Sequence[Said]) -> str:
    """The message that opened the thread, and as many of the latest as fit."""
    said = [
        f"{'Mastermind' if s.own else s.author}: {clip(s.text, limits.HISTORY_CHARACTERS // 4)}"
        for s in history
        if s.text.strip()
    ]
    latest: list[str] = []
    room = limits.HISTORY_CHARACTERS - sum(map(len, said[:1]))
    for line in reversed(said[1:]):
        if (room := room - len(line)) < 0:
            latest.append(f"({len(said) - len(latest) - 1} messages left out)")
            break
        latest.append(line)
    return "\n".join([*said[:1], *reversed(latest)])


def _recap(previous: Record | None) -> str:
    if previous is None or not isinstance(ended := previous.run.state, Ended) or not previous.run.estimate:
        return ""
    run = previous.run
    recap = [f"Request: {shorten(run.request, 500)}", f"Outcome: {ended.outcome}. {ended.reason}".strip()]
    if paths := [change.path for change in run.evidence.undelivered[:30]]:
        recap.append(f"Files it changed: {', '.join(paths)}")
    recap += [f"Setback ({s.cause}): {shorten(s.detail, 300)}" for s in run.setbacks[-3:] if s.detail]
    return "\n".join(recap)


async def live_lessons(session: Session) -> tuple[str, list[Lesson]]:
    """The key of the lessons that apply here, and those that have not faded. The rest are dropped."""
    services, now = session.services, datetime.now(UTC)
    key = keys.lessons(session.address, services.workspace_of(session.address))
    lessons = await services.store.lessons(key)
    live = [lesson for lesson in lessons if lesson.weight(now, services.limits.lesson_half_life) >= FADED]
    session.batch.forget_lessons(key, {lesson.id for lesson in lessons} - {lesson.id for lesson in live})
    return key, live


async def start_run(
    session: Session, message: Message, request: str, level: Level | None, enclosures: Enclosures
) -> Record:
    services, thread = session.services, session.thread
    history = await _history(session, message)
    key, lessons = await live_lessons(session)
    now = datetime.now(UTC)
    chosen = choose(lessons, request, now, services.limits.lesson_half_life, count_tokens)
    session.batch.keep_lessons(key, [lesson.model_copy(update={"used": now}) for lesson in chosen])

    if any(said.hidden for said in history) and not thread.told_of_hidden_text:
        thread.told_of_hidden_text = True
        enclosures.notices.append(session.words("reply.hidden_history"))
    older = {attachment_path(name): "(attached earlier)" for name in list(thread.attachments)[-10:]}
    workspace = services.workspace_of(session.address)
    record = Record(
        id=secrets.token_hex(5),
        address=session.address,
        requester=message.author,
        workspace=workspace,
        language=thread.language,
        background=Background(
            history=_bounded(history),
            earlier=_recap(session.record),
            attachments=older | enclosures.openings,
            lessons={lesson.id: lesson.text for lesson in chosen},
        ),
        run=Run(request=request, chosen_level=level, strong_model=services.models.has(Tier.STRONG)),
        created=now,
        continues=thread.worked.get(workspace),
        seat="quick",
    )
    thread.run, session.record, session.start, session.work = record.id, record, None, None
    session.batch.list_run(record)
    return record
