"""Serves one thread until it has nothing to do: reads its inbox, and takes its run's steps one by one."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from redis.exceptions import RedisError

from core.chat.events import Address
from core.engine import limits
from core.engine.display import Display
from core.engine.inbox import arrivals, shown
from core.engine.inbox.attachments import Downloads
from core.engine.inbox.start_run import start_requested
from core.engine.log_context import current_run
from core.engine.services import Services
from core.engine.thread.change import Change
from core.engine.thread.owner import ThreadOwner
from core.engine.thread.results import keep_result
from core.engine.thread.state import ThreadState
from core.engine.worker import parts, waiting
from core.engine.worker.ports import RunPort, SideTaskPort, input_for, means_for
from core.flow.attempt import Attempt
from core.flow.parts import pulls
from core.flow.reports import Critique
from core.flow.run import Part, Phase, Working
from core.flow.signals import Fault, Outage, PartsRest, PhaseEnd
from core.flow.spend import Spend
from core.steps import side_tasks
from core.steps.phases import take_step
from core.steps.step import StepResult
from core.store import keys
from core.store.documents import Arrival, SideTask, StoredRun, Thread
from core.store.leases import Fenced, Lease
from core.views import side_answers
from core.wording import Words

T = TypeVar("T")
MakeDisplay = Callable[[Services, Lease, Address], Display]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rest:
    """The thread needs no worker until its next event, its run's turn in a line, or this time."""

    until: datetime | None


async def drive(services: Services, lease: Lease, make_display: MakeDisplay) -> None:
    thread, arrived = await services.store.thread_and_arrivals(lease.thread)
    if thread is None and arrived:
        thread = Thread(address=arrived[0].event.address)
    if thread is None:  # It outlived the retention period.
        if not await lease.release(unless_waiting=keys.inbox(lease.thread)):
            await drive(services, lease, make_display)
        return
    state = ThreadState(thread)
    await state.load_run(services.store)
    current_run.set(thread.run)
    if lease.resumes:
        log.warning("Resuming a thread whose worker went silent")
    display = make_display(services, lease, thread.address)
    owner = ThreadOwner(services, lease, state)
    driver = Driver(services, lease, owner, display)
    try:
        await driver.serve(arrived)
    finally:
        await driver.interrupt()
        services.slots.vacate(lease.thread)
        await owner.store_what_waits()


class Driver:
    def __init__(self, services: Services, lease: Lease, owner: ThreadOwner, display: Display) -> None:
        self._services = services
        self._lease = lease
        self._owner = owner
        self._display = display
        self._step: asyncio.Task[Any] | None = None

    async def serve(self, arrived: list[Arrival]) -> None:
        thread = self._lease.thread
        while True:
            await self._read_inbox(arrived)
            rest = await self._work()
            if rest and await self._lease.release(unless_waiting=keys.inbox(thread), until=rest.until):
                return
            # With nothing left to do, letting go looks at the inbox anyway.
            working = self._owner.stored and isinstance(self._owner.stored.run.state, Working)
            arrived = await self._services.store.arrivals(thread) if rest or working else []

    @property
    def _delivering(self) -> bool:
        return self._owner.stored is not None and self._owner.stored.delivering

    async def _work(self) -> Rest | None:
        """Does the next thing that there is to do, if there is one."""
        owner, services = self._owner, self._services
        thread, stored = owner.thread, owner.stored
        if thread.side_tasks and not self._delivering:
            await self._take_side_task(thread.side_tasks[0])
        elif stored and isinstance(stored.run.state, Working):
            if stored.run.outage and stored.outage and stored.outage.until > datetime.now(UTC):
                return Rest(stored.outage.until)
            if not await waiting.has_slot(owner, services, self._lease):
                return Rest(None)
            await self._take_step(stored.run.state.phase)
        elif stored and stored.checkpoint:
            if due := await waiting.keep_time(owner, services.limits, stored, stored.checkpoint):
                return Rest(due)
        elif thread.requests:
            async with owner.change() as change:
                await start_requested(change, services, change.thread.requests.pop(0), (), Downloads())
            self._note_run()
        else:
            return Rest(None)
        return None

    async def interrupt(self) -> None:
        """Ends the model call or command in progress."""
        step, self._step = self._step, None
        if step:
            step.cancel()
            await asyncio.gather(step, return_exceptions=True)
        await self._display.settle()

    async def _read_inbox(self, arrived: list[Arrival]) -> None:
        """What was put off comes first, as soon as its delivery or its card's receipt allows."""
        owner, unread = self._owner, deque(arrived)
        while unread or owner.thread.deferred:
            awaits_receipt = await shown.awaits_receipt(self._services.store, owner.stored)
            is_due = bool(owner.thread.deferred) and not (awaits_receipt or self._delivering)
            if not (is_due or unread):
                return
            async with owner.change() as change:
                arrival = change.thread.deferred.pop(0) if is_due else unread.popleft()
                if awaits_receipt and arrivals.waits_for_receipt(arrival, change.thread):
                    change.thread.deferred.append(arrival)
                else:
                    await self._handle(change, arrival)
                if not is_due:
                    change.batch.handled_arrival()

    async def _handle(self, change: Change, arrival: Arrival) -> None:
        was_delivering = self._delivering
        await arrivals.handle(change, self._services, arrival, self.interrupt, self._lease.resumes)
        self._note_run()
        if self._delivering and not was_delivering:
            await self.interrupt()  # A side task goes on after the delivery, from its journal.

    def _note_run(self) -> None:
        if current_run.get() != self._owner.thread.run:
            current_run.set(self._owner.thread.run)
            log.info("Run started")

    async def _take_step(self, phase: Phase) -> None:
        services, stored = self._services, self._owner.stored
        assert stored
        attempt = stored.run.attempt

        async def step() -> StepResult:
            if phase is Phase.PARTS or (phase is Phase.DELIVER and stored.run.apart):
                await parts.until_at_rest(self._owner, self._take_step_of)
                if phase is Phase.PARTS or not _is_all_published(self._owner.stored):
                    return StepResult((PartsRest(),))
            return await self._step_in(phase, attempt)

        async def conclude(change: Change, result: StepResult) -> None:
            await keep_result(change, services, attempt, result)
            # Placing a question again costs less than a write of its own would.
            change.can_wait = phase is Phase.PLACE and _phase_of(change.stored) is Phase.SIZE

        await self._supervise(step, conclude, lambda fault: StepResult((fault,)))

    async def _step_in(self, phase: Phase, attempt: Attempt) -> StepResult:
        owner, services, stored = self._owner, self._services, self._owner.stored
        assert stored
        port = RunPort(services, owner, self._display, stored, attempt)
        given = input_for(owner.thread, stored, attempt, owner.patches)
        port.show_action("", stored.words(f"phase.{phase}"))
        with services.metrics.phase_seconds.labels(phase).time():
            return await take_step(phase, given, means_for(stored, services, owner, stored.follows), port)

    async def _take_step_of(self, part: Part) -> bool:
        """A fault in one part's step leaves the others at work."""
        assert isinstance(part.state, Working)
        try:
            result = await self._step_in(part.state.phase, part.attempt)
        except (Fenced, RedisError):
            raise
        except Exception as error:
            log.exception("A part's step failed")
            reason = Words(self._owner.thread.language)("fault.internal", kind=type(error).__name__)
            result = StepResult((Fault(reason, start_over=True),))
        async with self._owner.change() as change:
            await keep_result(change, self._services, part.attempt, result)
        return not any(isinstance(signal, Outage) for signal in result.signals)

    async def _take_side_task(self, task: SideTask) -> None:
        services = self._services

        async def step() -> tuple[PhaseEnd, Spend]:
            if (stored := await services.store.run(task.run)) is None:
                return Fault(Words(task.language)("reply.unknown_run", id=task.run)), Spend()
            attempt = Attempt(journal=task.id, patch=stored.run.attempt.patch)
            given = input_for(self._owner.thread, stored, attempt, await services.store.patches(stored.id))
            port = SideTaskPort(services, self._owner, self._display, stored, task)
            means = means_for(stored, services, self._owner, [stored.id])
            return await side_tasks.answer(task.question, given, means, port)

        async def conclude(change: Change, result: tuple[PhaseEnd, Spend]) -> None:
            signal, spend = result
            change.thread.side_tasks = [other for other in change.thread.side_tasks if other != task]
            if isinstance(signal, Critique):
                change.batch.advice(task.run, signal)
            card_open = bool(change.stored and change.stored.checkpoint)
            change.post(side_answers.answer(task, signal, spend, card_open=card_open))

        await self._supervise(step, conclude, lambda fault: (fault, Spend()))

    async def _supervise(
        self,
        begin: Callable[[], Coroutine[Any, Any, T]],
        conclude: Callable[[Change, T], Awaitable[None]],
        failed: Callable[[Fault], T],
    ) -> None:
        """Runs a step while reading the inbox, and stores its result unless it was interrupted."""
        if (resumes := self._lease.resumes) >= limits.RESUMES:
            async with self._owner.change() as change:
                fault = Fault(change.words("fault.resumes", count=resumes), start_over=True)
                await conclude(change, failed(fault))
            return
        step = self._step = asyncio.create_task(begin())
        await self._read_inbox_during(step)
        if self._step is None:
            return
        self._step = None
        await self._display.settle()
        async with self._owner.change() as change:
            try:
                await conclude(change, step.result())
            except (Fenced, RedisError):
                raise
            except Exception as error:
                log.exception("A step failed")
                fault = Fault(change.words("fault.internal", kind=type(error).__name__), start_over=True)
                await conclude(change, failed(fault))

    async def _read_inbox_during(self, step: asyncio.Task[Any]) -> None:
        store, thread = self._services.store, self._lease.thread
        while not step.done():
            filled = store.inboxes.until_filled(thread)
            try:
                await asyncio.wait([step, filled], return_when=asyncio.FIRST_COMPLETED)
            finally:
                filled.cancel()
            if not step.done():
                await self._read_inbox(await store.arrivals(thread))


def _phase_of(stored: StoredRun | None) -> Phase | None:
    return stored.run.state.phase if stored and isinstance(stored.run.state, Working) else None


def _is_all_published(stored: StoredRun | None) -> bool:
    return stored is not None and all(part.published for part in pulls(stored.run))
