"""What is new on a followed pull request at one look, and what its thread is told."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice

from core.chat.events import digest
from core.chat.posts import Post, Tone
from core.flow.place import Place, Target
from core.flow.run import Ended
from core.forges.forge import PEOPLE_LOOKED_UP
from core.forges.links import pull_number
from core.forges.material import outcome
from core.forges.mentions import speaks_to
from core.forges.registry import Hosted
from core.forges.values import CiJob, Comment, ForgeError, Pull
from core.models.config import ModelOutage
from core.store.pulls import OpenedPull, Progress, Pulls
from core.store.run_requests import Notice, Offer, RunRequest
from core.watchers.feedback import asking_for_work
from core.watchers.means import WatcherMeans
from core.wording import Words
from core.wording.markdown import code, lines, literal, paragraphs, shorten
from core.wording.names import name_list
from core.workspace.values import WorkspaceError

ROUNDS = 3
LISTED = 5
RECHECK_EVERY = 10
"""Looks. CI that has passed may be run again, and a comment may come without a new time of update."""
MERGE_SECONDS = 20


@dataclass(frozen=True)
class Problem:
    events: tuple[str, ...]
    text: str
    task: str
    merge: bool = False
    comments: tuple[str, ...] = ()


class PullNews:
    """News is sent before it is marked as told, under an id that the inbox takes only once."""

    def __init__(self, means: WatcherMeans, opened: OpenedPull, hosted: Hosted) -> None:
        assert hosted.forge
        self._means = means
        self._pulls = Pulls(means.store)
        self._opened = opened
        self._hosted = hosted
        self._forge = hosted.forge
        self._repository = hosted.repository
        self._number = pull_number(opened.url)
        self._words = Words(opened.language)
        self._progress = Progress()

    async def tell(self) -> None:
        saved = await self._pulls.progress(self._opened.url)
        self._progress = saved.model_copy(deep=True)
        try:
            await self._look(await self._forge.pull(self._repository, self._number))
            saved = self._progress
            saved.looks, saved.looked = saved.looks + 1, datetime.now(UTC)
        except ForgeError as error:
            if error.refused or error.status == 401:  # Anything else passes by itself.
                self._progress = saved
                await self._say(f"fault:{error.status}", self._words("follow.fault", reason=error), "bad")
            raise
        finally:
            await self._pulls.save(self._opened.url, saved)

    async def _look(self, pull: Pull) -> None:
        progress, words = self._progress, self._words
        progress.state = pull.state
        if pull.state != "open":
            if progress.looks or not self._opened.adopted:  # Else it is old news.
                text = words(
                    "follow.merged" if pull.state == "merged" else "follow.closed", base=code(pull.base)
                )
                await self._say(pull.state, text, "good" if pull.state == "merged" else "info", final=True)
            return
        # In this order, a push by the bot is either still being delivered or is among the commits.
        if await self._thread_is_busy(pull):
            return
        self._opened = await self._pulls.opened(self._opened.url) or self._opened
        ours = self._opened.commits
        if pull.head not in ours:
            await self._say(f"pushed:{ours[-1] if ours else ''}", words("follow.pushed"), final=True)
        elif pull.head == ours[-1] and "rounds" not in progress.told:
            found = [await self._failed_ci(pull), await self._feedback(pull), await self._conflict(pull)]
            if problems := [problem for problem in found if problem]:
                await self._raise(problems)

    async def _thread_is_busy(self, pull: Pull) -> bool:
        store = self._means.store
        thread = await store.thread(self._opened.address.key)
        if not (thread and (stored := await store.run(thread.run))):
            return bool(thread and thread.requests)
        # A delivery that failed after its push has not yet listed that commit as the bot's.
        half_delivered = stored.delivered_to == pull.branch
        return bool(thread.requests) or half_delivered or not isinstance(stored.run.state, Ended)

    @property
    def _rechecks(self) -> bool:
        return self._progress.looks % RECHECK_EVERY == 0

    async def _failed_ci(self, pull: Pull) -> Problem | None:
        """Each job is told of once, as it fails, so a quick failure hides no slower one."""
        progress, words = self._progress, self._words
        # Format 2 marked a commit's jobs as told all at once.
        if f"ci:{pull.head}" in progress.told or (progress.passed == pull.head and not self._rechecks):
            return None
        result = await self._forge.ci(self._repository, pull.head)
        progress.passed = pull.head if result.passed else ""

        def untold(kind: str, jobs: list[CiJob]) -> dict[str, CiJob]:
            events = {f"{kind}:{pull.head}:{job.title}": job for job in jobs}
            return {event: job for event, job in events.items() if event not in progress.told}

        await self._report(untold("blocked", result.blocked), words("follow.blocked"))
        if not (failed := untold("failed", result.failed)):
            return None
        base = await self._forge.branch(self._repository, pull.base)
        on_base = {job.title for job in (await self._forge.ci(self._repository, base.head)).failed}
        excused = {event: job for event, job in failed.items() if job.title in on_base}
        await self._report(excused, words("follow.base_fails", base=code(pull.base)))
        if not (own := {event: job for event, job in failed.items() if event not in excused}):
            return None
        text = lines(words("follow.ci"), *_bullets(own.values()))
        return Problem(tuple(own), text, words("follow.task_ci", number=pull.number))

    async def _report(self, jobs: dict[str, CiJob], heading: str) -> None:
        """Tells of jobs, given by their events, that no change of the bot's would mend."""
        if jobs:
            await self._send(list(jobs), lines(heading, *_bullets(jobs.values())), "attention")
            self._progress.told.update(jobs)

    async def _feedback(self, pull: Pull) -> Problem | None:
        progress = self._progress
        unchanged = pull.updated == progress.feedback_as_of
        if unchanged and progress.feedback_settled and not self._rechecks:
            return None
        # Times of update are whole seconds, so a comment can hide behind the one just seen.
        progress.feedback_as_of, progress.feedback_settled = pull.updated, unchanged
        known = progress.told | self._opened.addressed
        said = await self._forge.feedback(self._repository, self._number)
        new = [comment for comment in said if comment.id not in known]
        if new and self._means.workspaces[self._opened.workspace].config.channel:
            account = await self._forge.tracker.account(self._repository)
            new = [
                comment for comment in new if not speaks_to(comment, account)
            ]  # Each gets a run of its own.
        authors = list(dict.fromkeys(comment.author for comment in new))
        progress.feedback_settled &= len(authors) <= PEOPLE_LOOKED_UP
        new = [comment for comment in new if comment.author in authors[:PEOPLE_LOOKED_UP]]
        try:
            asking = await asking_for_work(self._means, self._opened, self._hosted, new, said)
        except ModelOutage:  # They stay new for the next look.
            progress.feedback_settled = False
            return None
        progress.told.update(comment.id for comment in new)
        if not asking:
            return None
        text = lines(self._words("follow.feedback"), *(self._quoted(comment) for comment in asking[:LISTED]))
        events = tuple(comment.id for comment in asking)
        return Problem(events, text, self._words("follow.task_feedback", number=pull.number), comments=events)

    def _quoted(self, comment: Comment) -> str:
        said = literal(shorten(comment.text, 300)) or self._words("follow.changes_requested")
        where = f" ({code(comment.location)})" if comment.location else ""
        return f"- {literal(comment.author)}{where}: {said}"

    async def _conflict(self, pull: Pull) -> Problem | None:
        event, opened = f"conflict:{pull.head}", self._opened
        if not pull.may_conflict or event in self._progress.told:
            return None
        target = Target(base=pull.base, branch=pull.branch, pull=pull.number)
        repository = self._means.channel(opened.address).repository(opened.workspace, target)
        paths: tuple[str, ...] = ()
        with suppress(TimeoutError, WorkspaceError):  # Then the forge's word has to do.
            async with asyncio.timeout(MERGE_SECONDS):
                behind = await repository.behind_base() if repository else None
            if not (behind and (paths := behind[1])):
                return None
        text = lines(self._words("follow.conflict", base=code(pull.base)), name_list(paths, self._words))
        return Problem((event,), text, self._words("follow.task_conflict", number=pull.number), merge=True)

    async def _raise(self, problems: list[Problem]) -> None:
        opened, words = self._opened, self._words
        events = [event for problem in problems for event in problem.events]
        text = paragraphs(*(problem.text for problem in problems))
        if await self._pulls.rounds(opened.url) >= ROUNDS:
            await self._say(
                "rounds", paragraphs(text, words("follow.rounds", count=ROUNDS)), "attention", final=True
            )
            return
        merges = any(problem.merge for problem in problems)
        target = Target(pull=self._number, purpose="merge" if merges else "change")
        comments = tuple(comment for problem in problems for comment in problem.comments)
        request = RunRequest(
            id=digest(opened.url, "fix", *events),
            address=opened.address,
            author=opened.requester,
            text=lines(*(problem.task for problem in problems)),
            origin="forge",
            workspace=opened.workspace,
            language=opened.language,
            place=Place(target=target, pull_url=opened.url, fixed=frozenset(["workspace"]), fixes=comments),
        )
        if self._means.workspaces[opened.workspace].config.follow == "fix":
            await self._send(events, paragraphs(text, words("follow.fixing")), "attention")
            await self._means.send(request)
        else:
            await self._send(
                events, text, "attention", offer=Offer(label=words("follow.fix"), request=request)
            )
        self._progress.told.update(events)

    async def _say(self, event: str, text: str, tone: Tone = "info", *, final: bool = False) -> None:
        if event not in self._progress.told:
            await self._send([event], text, tone, final=final)
            self._progress.told.add(event)

    async def _send(
        self, events: list[str], text: str, tone: Tone, *, offer: Offer | None = None, final: bool = False
    ) -> None:
        opened = self._opened
        title = self._words("follow.title", repository=self._repository, number=self._number)
        post = Post(id="", title=title, text=paragraphs(text, opened.url), tone=tone)
        notice = Notice(
            id=digest(opened.url, *events),
            address=opened.address,
            post=post,
            offer=offer,
            withdraws=opened.url if final else "",
        )
        await self._means.send(notice)


def _bullets(jobs: Iterable[CiJob]) -> Iterator[str]:
    for job in islice(jobs, LISTED):
        yield f"- {code(shorten(job.title, 100))}: {literal(shorten(outcome(job), 200))}"
