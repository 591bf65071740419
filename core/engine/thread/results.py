"""Stores what a step returns."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from core.agents.briefs import ThreadContext
from core.agents.journal import Entry
from core.chat.events import digest
from core.chat.posts import File, Post
from core.engine.services import Services
from core.engine.thread import earlier_runs, outages
from core.engine.thread.change import Change
from core.engine.thread.offers import withdraw_fixes
from core.flow.attempt import Attempt
from core.flow.place import Place
from core.flow.run import Ended, Outcome
from core.flow.signals import Began, InPart, Outage, Placed, ReplyDrafted, Signal, Unreachable
from core.steps.step import Kept, News, Pictured, Pushed, Reformatted, SharedFile, StartsFrom, StepResult
from core.store.documents import StoredRun, Thread
from core.store.pulls import OpenedPull, Pulls
from core.store.run_requests import Notice
from core.wording import Words
from core.workspace.values import Delivery


def journal(change: Change, run: str, attempt: Attempt, entries: Iterable[Entry]) -> None:
    for entry in entries:
        change.batch.journal(run, attempt.journal, entry, datetime.now(UTC))


async def keep_result(change: Change, services: Services, attempt: Attempt, result: StepResult) -> None:
    assert change.stored
    journal(change, change.stored.id, attempt, result.entries)
    if result.heard is not None and result.heard < len(change.stored.run.instructions):
        return  # Steering overtook it, so the step is taken again, from its journal.
    delivery, run = None, change.stored.run
    own = run.part(attempt.part) if attempt.part else run
    # A follow-up goes on with the thread's own branch, which is none of those of separate pull requests.
    is_the_threads = not (attempt.part and run.separate)
    is_followed_up = is_the_threads and own.place.workspace == run.place.workspace
    for note in result.notes:
        match note:
            case News(text):
                change.tell(text)
            case SharedFile(name, content):
                change.tell(Post(id="", files=(File(name=name, content=content),)))
            case StartsFrom(patch):
                change.keep_patch(attempt.start, patch)
            case Kept(name, patch):
                change.keep_patch(name, patch)
            case Pushed(branch, commits):
                change.thread.half_delivered.setdefault(f"{own.place.workspace}:{branch}", []).extend(commits)
                if is_the_threads:
                    change.note(delivered_to=branch if is_followed_up else change.stored.delivered_to)
                    _note_branch(change.thread, own.place)
            case ReplyDrafted():
                change.apply(addressed(note, attempt))
            case ThreadContext():
                change.note(background=note)
            case Delivery():
                delivery = note
                if is_the_threads:
                    _note_branch(change.thread, own.place)
                if own.place.workspace == run.place.workspace:
                    change.keep_patch("delivered", note.work)
                if is_followed_up:
                    change.note(delivered_to=note.pull_request or note.location)
                withdraw_fixes(change, note.pull_request)
                await _follow(change, services, change.stored.model_copy(update={"run": own}), note)
    if result.patch:
        change.keep_patch(attempt.patch, result.patch)
    for note in result.notes:
        if isinstance(note, Pictured):
            change.keep_picture(note, attempt.patch)
        elif isinstance(note, Reformatted):
            pictures = change.stored.pictures
            change.note(pictures=tuple(each.carried(note.before, result.patch) for each in pictures))
    for signal in result.signals:
        completed = await _completed(change, services, change.stored, signal)
        change.apply(addressed(completed, attempt), delivery=delivery)


def addressed(signal: Signal, attempt: Attempt) -> Signal:
    """All parts use one model, so it is the run that waits for it."""
    return InPart(attempt.part, signal) if attempt.part and not isinstance(signal, Outage) else signal


async def _completed(change: Change, services: Services, stored: StoredRun, signal: Signal) -> Signal:
    """Adds what a step cannot know: the thread's earlier runs, and how long an outage has lasted."""
    match signal:
        case Placed(place=place) if place:
            if place.workspace != stored.run.place.workspace:
                lessons = await earlier_runs.lessons_for(
                    change, services, place.workspace, stored.run.request
                )
                change.note(background=stored.background.model_copy(update={"lessons": lessons}))
            await earlier_runs.note_pull_requester(change, services, place)
            continues = None if place.target.purpose == "review" else change.thread.worked.get(place.work_key)
            if continues != stored.continues:
                change.note(continues=continues)
                previous = await services.store.run(continues)
                return replace(signal, inherits_unreviewed=earlier_runs.leaves_unreviewed(previous))
        case Began(inherits_work=True) if previous := await services.store.run(stored.continues):
            # What a rejected run said is about work that was undone.
            rejected = isinstance(ended := previous.run.state, Ended) and ended.outcome is Outcome.REJECTED
            return replace(
                signal, summaries=() if rejected or not previous.run.changes else previous.run.summaries
            )
        case Outage():
            now = datetime.now(UTC)
            since = stored.outage.since if stored.outage and stored.run.outage else now
            change.note(outage=(wait := outages.next_wait(signal, since, now, services.limits.outage_wait)))
            return signal if wait else Unreachable(signal.reason)
    return signal


def _note_branch(thread: Thread, place: Place) -> None:
    if place.target.own_branch:
        thread.branches[place.branch_key] = place.target.own_branch


async def _follow(change: Change, services: Services, stored: StoredRun, delivery: Delivery) -> None:
    """Staged with the run's end, so that following never takes the bot's own push for a person's."""
    if not delivery.pull_request:
        return
    place, known = stored.run.place, await Pulls(services.store).opened(delivery.pull_request)
    earlier = change.thread.half_delivered.pop(f"{place.workspace}:{delivery.location}", [])
    if known is None and place.target.branch:  # The pull request is a person's.
        return
    if known and known.address.key != change.address.key:  # Its own thread's offers are out of date now.
        post = Post(id="", text=Words(known.language)("follow.pushed_elsewhere", url=known.url))
        news = Notice(
            id=digest(known.url, delivery.commit), address=known.address, post=post, withdraws=known.url
        )
        await services.send(news)
    pull = known or OpenedPull.by(stored, delivery.pull_request, datetime.now(UTC))
    update = {
        "commits": tuple(dict.fromkeys([*pull.commits, *earlier, *delivery.own_commits])),
        "addressed": pull.addressed | {*place.feedback},
    }
    change.batch.commands += Pulls(services.store).keeping(pull.model_copy(update=update))
