"""Takes a task in: its lessons and the record of its run."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

from core.agents.briefs import ThreadContext
from core.chat.events import Message
from core.chat.markdown.text import shorten
from core.engine.inbox import thread_history
from core.engine.inbox.attachments import Downloads
from core.engine.run.session import Session
from core.flow.lessons import FADED, Lesson, choose
from core.flow.run import Ended, Outcome, Run
from core.flow.sizing import Level
from core.flow.triggers import holds_unreviewed
from core.forges.links import pull_number, references_in, urls_in
from core.forges.place import Place
from core.models.tokens import count_tokens
from core.models.turns import Tier
from core.store import keys
from core.store.documents import StoredRun
from core.store.run_requests import RunRequest
from core.workspace.copies.attachments import attachment_path
from core.workspace.sources.target import Target

LINKS_MENTIONED = 10


def _recap(previous: StoredRun | None) -> str:
    if previous is None or not isinstance(ended := previous.run.state, Ended) or not previous.run.estimate:
        return ""
    run = previous.run
    recap = [f"Request: {shorten(run.request, 500)}", f"Outcome: {ended.outcome}. {ended.reason}".strip()]
    if ended.outcome is Outcome.REJECTED:
        recap.append("Its changes were undone.")
    elif paths := [change.path for change in run.evidence.undelivered[:30]]:
        recap.append(f"Files it changed: {', '.join(paths)}")
    recap += [f"Setback ({s.cause}): {shorten(s.detail, 300)}" for s in run.setbacks[-3:] if s.detail]
    return "\n".join(recap)


async def latest_task(session: Session) -> StoredRun | None:
    """The thread's run, or the one before it if only quick answers have followed, such as to "why?"."""
    record = session.record
    if record and _only_answered(record.run):
        return await session.services.store.record(record.previous_task) or record
    return record


def leaves_unreviewed(previous: StoredRun | None) -> bool:
    if previous is None or not isinstance(ended := previous.run.state, Ended):
        return False
    if ended.outcome is Outcome.REJECTED or not previous.base:
        return previous.run.inherits_unreviewed
    delivered = ended.outcome is Outcome.SUCCEEDED and previous.run.changes
    return not delivered and holds_unreviewed(previous.run)


def _only_answered(run: Run) -> bool:
    return run.state == Ended(outcome=Outcome.SUCCEEDED) and run.level is Level.SIMPLE and not run.changes


def _workspace_so_far(session: Session) -> str:
    names = session.services.workspaces_of(session.address)
    return session.record.workspace if session.record and session.record.workspace in names else names[0]


def _place_so_far(
    last: StoredRun | None, request: RunRequest, workspace: str, history: Sequence[str]
) -> Place:
    """A thread stays on its branch and its pull request until a request names others."""
    if last is None:
        has_links = urls_in(request.text) or references_in(request.text)
        return Place(mentioned=() if has_links else tuple(urls_in("\n".join(history))[-LINKS_MENTIONED:]))
    if last.workspace != workspace:
        return Place()
    target, url = last.place.target, last.place.pull_url or last.delivered_to
    if target.purpose == "review" and not target.pull:
        return Place(target=Target(base=target.branch))
    merges_again = target.purpose == "merge" and request.text == last.run.request
    kept = Target(
        base=target.base,
        branch=target.branch if target.pull else "",
        pull=pull_number(url),
        purpose="merge" if merges_again else "change",
    )
    return Place(target=kept, pull_url=url if kept.pull else "")


async def lessons_for(session: Session, workspace: str, request: str) -> dict[str, str]:
    """By id. Being chosen keeps a lesson from fading."""
    (key, lessons), now = await live_lessons(session, workspace), datetime.now(UTC)
    chosen = choose(lessons, request, now, session.services.limits.lesson_half_life, count_tokens)
    session.batch.keep_lessons(key, [lesson.model_copy(update={"used": now}) for lesson in chosen])
    return {lesson.id: lesson.text for lesson in chosen}


async def live_lessons(session: Session, workspace: str = "") -> tuple[str, list[Lesson]]:
    """The key of the lessons that apply here, and those that have not faded. The rest are dropped."""
    services, now = session.services, datetime.now(UTC)
    key = keys.lessons(session.address, workspace or _workspace_so_far(session))
    lessons = await services.store.lessons(key)
    live = [lesson for lesson in lessons if lesson.weight(now, services.limits.lesson_half_life) >= FADED]
    session.batch.forget_lessons(key, {lesson.id for lesson in lessons} - {lesson.id for lesson in live})
    return key, live


async def start_run(
    session: Session, message: Message, request: str, level: Level | None, enclosures: Downloads
) -> StoredRun:
    asked = RunRequest(
        id=message.id, address=message.address, author=message.author, text=request, level=level
    )
    return await start_requested(
        session, asked, await thread_history.read(session, message, enclosures), enclosures
    )


async def start_requested(
    session: Session, request: RunRequest, history: Sequence[str], downloads: Downloads
) -> StoredRun:
    services, thread, previous = session.services, session.thread, await latest_task(session)
    thread.language = request.language or thread.language
    workspace = request.workspace or _workspace_so_far(session)
    place = request.place or _place_so_far(session.record, request, workspace, history)
    lessons = await lessons_for(session, workspace, request.text)

    older = {attachment_path(name): "(attached earlier)" for name in list(thread.attachments)[-10:]}
    record = StoredRun(
        id=secrets.token_hex(5),
        address=session.address,
        requester=request.author,
        origin=request.origin,
        request_id=request.id,
        workspace=workspace,
        language=thread.language,
        background=ThreadContext(
            history="\n".join(history),
            addresses=tuple(downloads.addresses),
            earlier=_recap(previous),
            attachments=older | downloads.openings,
            lessons=lessons,
        ),
        run=Run(
            request=request.text,
            chosen_level=request.level,
            strong_model=services.models.has(Tier.STRONG),
            inherits_unreviewed=leaves_unreviewed(previous),
        ),
        created=datetime.now(UTC),
        previous_task=previous.id if previous and not _only_answered(previous.run) else None,
        continues=thread.worked.get(place.work_key(workspace)),
        place=place,
        seat="quick",
    )
    thread.run, session.record = record.id, record
    session.start = session.work = session.revised = None
    session.batch.list_run(record)
    return record
