"""What a step is handed: its input, its means, and the port by which it reaches its thread."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial

from core.agents.journal import Entry, Started
from core.chat.platform import display_name, thread_link
from core.chat.posts import Post
from core.engine.display import Activity, Display
from core.engine.run_logs import LogTool
from core.engine.services import Services
from core.engine.thread import results
from core.engine.thread.change import Change
from core.engine.thread.owner import ThreadOwner
from core.engine.worker.schedule_tool import schedule_tool
from core.flow.attempt import Attempt
from core.flow.parts import left_behind
from core.flow.run import Phase
from core.flow.signals import Fault, OverBudget, Spent
from core.flow.spend import Spend
from core.models.turns import Reply
from core.steps.step import EarlierWork, News, Steering, StepInput, StepMeans, StepResult
from core.store.documents import SideTask, StoredRun, Thread
from core.views import status
from core.wording.markdown import literal, row
from core.workspace.git.combining import Share
from core.workspace.values import Patch

DRAFT_FROM = 200
"""Characters. A shorter answer arrives whole."""


def input_for(thread: Thread, stored: StoredRun, attempt: Attempt, patches: Mapping[str, Patch]) -> StepInput:
    run, background = stored.run.part(attempt.part) if attempt.part else stored.run, stored.background
    if (
        run.place.workspace != stored.run.place.workspace
    ):  # The run's branch and pull request are not its own.
        background = background.model_copy(update={"place": ""})
    return StepInput(
        run_id=stored.id,
        run=run,
        attempt=attempt,
        thread=stored.address.key,
        person=f"{stored.address.platform}:{stored.requester.id}",
        work=patches.get(attempt.patch),
        start=patches.get(attempt.start),
        patches=dict(patches),
        continues=stored.continues is not None,
        branches=dict(thread.branches),
        half_delivered=bool(thread.half_delivered),
        background=background,
        language=stored.language,
        origin=stored.origin,
        by_app=stored.requester.bot,
        approved=stored.approved,
    )


def means_for(stored: StoredRun, services: Services, owner: ThreadOwner, logs: Sequence[str]) -> StepMeans:
    """`logs` are the runs whose calls a role may read."""
    channel = services.channel(stored.address)
    return StepMeans(
        models=services.models,
        channel=channel.only(stored.run.place.workspace) if stored.run.asked_on else channel,
        mcp=services.mcp,
        redact=services.redactor.text,
        learn_secrets=owner.learn_secrets,
        secrets=services.secrets,
        can_run=services.can_run,
        attended=services.attended,
        author=services.forges.author,
        credits=partial(_credits, stored, services),
        scheduling=schedule_tool(services, stored),
        log=LogTool(services, logs) if logs else None,
    )


async def _credits(stored: StoredRun, services: Services) -> str:
    platform, words = services.platforms[stored.address.platform], stored.words
    link = await thread_link(platform, stored.address)
    return row(
        None
        if stored.origin == "auto_review"
        else words("pull.requested", name=literal(await display_name(platform, stored.requester))),
        stored.approver and words("pull.approved", name=literal(stored.approver)),
        link and words("pull.thread", url=link),
    )


class RunPort:
    """The port of a step of the thread's run."""

    def __init__(
        self, services: Services, owner: ThreadOwner, display: Display, stored: StoredRun, attempt: Attempt
    ) -> None:
        self._services = services
        self._owner = owner
        self._display = display
        self._began = stored
        self._attempt = attempt
        self._payer = stored.requester.id
        self._role = ""

    @property
    def _stored(self) -> StoredRun:
        assert self._owner.stored
        return self._owner.stored

    @property
    def _draft_id(self) -> str:
        return self._stored.next_post

    async def journal(self) -> list[Entry]:
        entries = await self._services.store.journal(self._began.id, self._attempt.journal)
        self._role = getattr(entries[0], "role", "") if entries else ""
        return entries

    async def keep(self, progress: StepResult) -> None:
        async with self._owner.change() as change:
            self._charge(change, progress.entries)
            await self._store(change, progress)
            change.is_progress = any(not isinstance(entry, Started) for entry in progress.entries[-1:])

    async def _store(self, change: Change, progress: StepResult) -> None:
        await results.keep_result(change, self._services, self._attempt, progress)

    def _charge(self, change: Change, entries: tuple[Entry, ...]) -> None:
        for entry in entries:
            self._role = getattr(entry, "role", self._role)
            if isinstance(entry, Reply):
                self._bill(change, entry.model, entry.spend)

    def _bill(self, change: Change, model: str, spend: Spend) -> None:
        metrics, platform = self._services.metrics, self._began.address.platform
        change.batch.charge(platform, self._payer, datetime.now(UTC).date(), spend)
        metrics.model_calls.labels(self._role, model).inc()
        metrics.tokens.labels(model).inc(spend.tokens)
        metrics.dollars.labels(model).inc(spend.dollars)

    def charge_cut_off(self, phase: Phase | None, model: str, spend: Spend) -> None:
        def charge(change: Change) -> None:
            self._bill(change, model, spend)
            if phase:
                change.apply(results.addressed(Spent(phase, spend, answered=False), self._attempt))

        self._owner.join_change(charge)

    async def earlier_work(self) -> EarlierWork:
        store, run = self._services.store, self._began.continues
        patch = await store.work(run, "delivered", "current")
        if not (patch and (previous := await store.run(run))):
            return EarlierWork(patch)
        left = [part.attempt for part in left_behind(previous.run)]
        patches = await store.patches(previous.id) if left else {}
        shares = tuple(Share(patches[attempt.start], patches[attempt.patch]) for attempt in left)
        return EarlierWork(patch, tuple(previous.run.conflicts.values()) if patch.undelivered else (), shares)

    def steering(self) -> Steering:
        run = self._stored.run
        # What a run says on the forge must hold nothing from the chat, where files may lie from before.
        attachments = {} if run.asked_on and not run.heard_from_chat else self._owner.thread.attachments
        return Steering(run.instructions, run.remarks, attachments)

    async def attachment(self, name: str) -> bytes | None:
        return await self._services.store.attachment(self._began.address.key, name)

    async def out_of_budget(self, spent: Spend) -> OverBudget | Fault | None:
        limits, platform = self._services.limits, self._began.address.platform
        today = await self._services.store.spent(platform, self._payer, datetime.now(UTC).date())
        if limits.daily_cap.reached(today):
            in_dollars = today.dollars >= limits.daily_budget_usd
            cap = f"${limits.daily_budget_usd:g}" if in_dollars else f"{limits.daily_budget_tokens:,} tokens"
            setting = f"MASTERMIND_DAILY_BUDGET_{'USD' if in_dollars else 'TOKENS'}"
            return Fault(self._began.words("fault.daily", cap=cap, setting=setting))
        return OverBudget() if self._past_run_cap(spent) else None

    def _past_run_cap(self, spent: Spend) -> bool:
        run = self._stored.run
        return self._services.limits.run_cap.reached(run.total_spend, since=run.spend_allowed)

    def show_action(self, action: str, label: str = "") -> None:
        action = f"{self._attempt.part}: {action}" if action and self._attempt.part else action
        self._owner.note_action(action)
        post_id = self._stored.status_post
        self._display.show(
            Activity(action or label, partial(self._status, post_id, action) if post_id else None)
        )

    def _status(self, post_id: str, action: str) -> Post:
        stored = self._stored
        return self._services.with_link(
            status.card(post_id, stored, stored.words, action), stored.id, stored.words
        )

    def show_draft(self, text: str) -> None:
        if len(text) >= DRAFT_FROM:
            self._display.show(Activity("", partial(self._draft, self._draft_id, text)))

    def _draft(self, post_id: str, text: str) -> Post:
        redactor = self._services.redactor
        topic = status.topic(self._owner.stored, redactor.text)
        return Post(id=post_id, text=f"{redactor.unfinished(text)} …", topic=topic)


class SideTaskPort(RunPort):
    """The port of a side task, which keeps its journal and changes nothing in the run that it reads."""

    def __init__(
        self, services: Services, owner: ThreadOwner, display: Display, stored: StoredRun, task: SideTask
    ) -> None:
        super().__init__(services, owner, display, stored, Attempt(journal=task.id))
        self._payer = task.asker

    @property
    def _stored(self) -> StoredRun:
        return self._began

    @property
    def _draft_id(self) -> str:
        return self._attempt.journal

    async def _store(self, change: Change, progress: StepResult) -> None:
        results.journal(change, self._began.id, self._attempt, progress.entries)
        for reply in (entry for entry in progress.entries if isinstance(entry, Reply)):
            change.thread.side_spend += reply.spend
        for news in (note for note in progress.notes if isinstance(note, News)):
            change.post(Post(id=f"{self._attempt.journal}:news", text=news.text))

    def _past_run_cap(self, spent: Spend) -> bool:
        return self._services.limits.run_cap.reached(spent)

    def show_action(self, action: str, label: str = "") -> None:
        """The status card is the run's, so it does not show a side task."""
