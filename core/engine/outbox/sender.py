"""Delivers a thread's outbox, in order, at least once and without duplicates."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from core.chat import decisions
from core.chat.events import Address
from core.chat.platform import Refused, TryAgain
from core.chat.posts import Bubble, Part, Post, Upload
from core.engine.inbox.inbox import Inbox
from core.engine.limits import RESUMES
from core.engine.log_context import current_run
from core.engine.services import Services
from core.store import keys
from core.store.batch import Batch
from core.store.documents import Card, ReceiptStored, Thread
from core.store.leases import Lease
from core.store.outbox import CardReceipt, receipt_of, stage_receipt, thread_and_next_post
from core.views import files_as_text
from core.wording import Words

ATTEMPTED = "?"
PAUSES = (0.5, 1, 2)
"""Seconds between attempts, after which the outbox is set aside so that it holds no worker."""
SET_ASIDE = 5

log = logging.getLogger(__name__)


async def put(
    services: Services, lease: Lease, address: Address, part: Part, note_in: Batch | None = None
) -> str:
    """Sends the part, or edits it in place if it has been sent. Returns its message id.

    With `note_in`, a new id is staged there for the caller to commit, which saves a write.
    """

    async def note(message_id: str, later: Batch | None = None) -> None:
        batch = later or Batch(address.key, services.store.keep)
        batch.message_id(part.marker, message_id)
        if later is None:
            await lease.commit(batch.commands)

    platform = services.platforms[address.platform]
    known = message_id = await services.store.message_id(address.key, part.marker)
    if message_id is None or message_id == ATTEMPTED:
        await note(ATTEMPTED)
        message_id = await platform.send(address, part, again=known is not None)
        await note(message_id, note_in if known is None else None)
    else:
        await lease.beat()
    # After an unknown outcome, the message that was found may hold an earlier version.
    if known is not None and isinstance(part, Bubble):
        await platform.edit(address, message_id, part)
    return message_id


class Sender:
    def __init__(self, services: Services, lease: Lease, leaving: asyncio.Event) -> None:
        self._services = services
        self._lease = lease
        self._leaving = leaving

    async def run(self) -> None:
        """A process that is leaving still ends the post in hand, or its successor could repeat it."""
        store, lease = self._services.store, self._lease
        while not self._leaving.is_set():
            thread, post = await thread_and_next_post(store, lease.thread)
            current_run.set(thread.run if thread else None)
            if thread and post:
                pause = await self._deliver(thread, post)
                if self._leaving.is_set():
                    break
                if pause:
                    await lease.release(until=datetime.now(UTC) + timedelta(seconds=pause))
                    return
            if await lease.release(unless_waiting=keys.outbox(lease.thread) if thread else None):
                return
        await self._services.queue.add(await lease.hand_over())

    async def _deliver(self, thread: Thread, post: Post) -> float | None:
        """Returns the seconds to wait before the next attempt, if this post still needs one."""
        sending, pauses = _Sending(self._services, self._lease, thread, post), iter(PAUSES)
        while True:
            try:
                await sending.attempt()
            except TryAgain as error:
                self._count(thread.address, "retried")
                log.warning("A post will be sent again: %s", error)
                pause = max(next(pauses, SET_ASIDE), error.after or 0)
            else:
                self._count(thread.address, "refused" if sending.refusals else "delivered")
                return None
            if pause < SET_ASIDE:
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._leaving.wait()
            if pause >= SET_ASIDE or self._leaving.is_set():
                return pause

    def _count(self, address: Address, result: str) -> None:
        self._services.metrics.posts.labels(address.platform, result).inc()


class _Sending:
    """One post on its way. Each attempt goes on from the part that the last one reached."""

    def __init__(self, services: Services, lease: Lease, thread: Thread, post: Post) -> None:
        self._services = services
        self._lease = lease
        self._address = thread.address
        self._words = Words(thread.language)
        self._post = post
        self._batch = Batch(lease.thread, services.store.keep)
        self._message_ids: dict[str, str] = {}
        self.refusals: dict[str, str] = {}
        """The reason for each part that was refused, by its marker."""

    async def attempt(self) -> None:
        services, platform = self._services, self._address.platform
        if platform not in services.platforms:
            raise TryAgain(f"this worker has no token for {platform}; give every worker the same tokens")
        if self._lease.resumes >= RESUMES:  # Or one post that crashes its sender would silence the thread.
            self.refusals[""] = f"Sending it failed {RESUMES} times in a row. The bot's log has the details."
            if self._post.buttons:
                await self._record(CardReceipt(state="refused"))
        elif self._post.buttons:
            await self._send_card()
        elif not await self._closes_refused_card():
            parts = self._lay_out(self._post)
            await self._send(parts, note_in=self._batch if len(parts) == 1 else None)
            await self._make_up_for_refused(parts)
        for reason in self.refusals.values():
            log.error("A post was refused and is skipped: %s", reason)
            self._batch.refused(services.redactor.text(reason))
        self._batch.handled_post()
        await self._lease.commit([*self._batch.commands, self._lease.progress()])

    async def _closes_refused_card(self) -> bool:
        """Nobody saw that card, so there are no buttons to take off."""
        return bool(self._post.asks) and await self._has_receipt("refused")

    async def _has_receipt(self, state: str) -> bool:
        receipt = await receipt_of(self._services.store, self._lease.thread, self._post.id)
        return receipt is not None and receipt.state == state

    async def _send_card(self) -> None:
        """The buttons go last, so that nobody can press one before all that it decides is in the thread."""
        post = self._post
        parts = self._lay_out(post)
        files_first = not post.files_inline and decisions.without_approval(post.buttons) != post.buttons
        needed = parts if files_first else self._lay_out(post.model_copy(update={"files": ()}))
        *pages, last = (part for part in needed if isinstance(part, Bubble))
        uploads = [part for part in needed if isinstance(part, Upload)]
        await self._end_preview()
        await self._send(uploads)
        complete = await self._make_up_for_refused(uploads)
        if not await self._send(pages):
            await self._record(CardReceipt(state="refused"))
            return
        if not complete:
            last = last.model_copy(update={"buttons": decisions.without_approval(last.buttons)})
        if not await self._has_receipt("shown"):
            await self._record(CardReceipt(state="sending", complete=complete))
        if not await self._send([last]):
            await self._record(CardReceipt(state="refused"))
            return
        message_id, now = self._message_ids[last.marker], datetime.now(UTC)
        await self._record(CardReceipt(state="shown", complete=complete, message_id=message_id, at=now))
        await self._take_reactions(pages, last)
        await self._send(parts)

    async def _end_preview(self) -> None:
        """An answer that was being written when the card came would stay unfinished for ever."""
        if preview := decisions.preview_id(self._post.id):
            part, *_ = self._lay_out(Post(id=preview, text=self._words("card.below"), topic=self._post.topic))
            if await self._services.store.message_id(self._lease.thread, part.marker):
                await self._send([part])

    async def _take_reactions(self, pages: Sequence[Bubble], last: Bubble) -> None:
        tokens = tuple(button.token for button in self._post.buttons)
        card = Card(address=self._address, tokens=tokens, post=self._post.id)
        for page in pages:
            await self._services.store.index_card(card, self._message_ids[page.marker])
        early = await self._services.store.index_card(card, self._message_ids[last.marker])
        # A reaction that is there already counts only if this message has never been anything but the card.
        for reaction in early if decisions.preview_id(self._post.id) else ():
            await Inbox(self._services).accept_reaction(reaction, card)

    async def _make_up_for_refused(self, parts: Sequence[Part]) -> bool:
        """Says which uploads were refused, and shows them as text. Returns whether nothing is missing."""
        refused = [part for part in parts if isinstance(part, Upload) and part.marker in self.refusals]
        if not refused:
            return True
        reason = self._services.redactor.text(self.refusals[refused[0].marker])
        posts, whole = files_as_text.in_place_of(self._post, [u.file for u in refused], reason, self._words)
        return await self._send([part for post in posts for part in self._lay_out(post)]) and whole

    async def _send(self, parts: Sequence[Part], note_in: Batch | None = None) -> bool:
        """Returns whether all of them arrived."""
        for part in parts:
            if part.marker not in self._message_ids and part.marker not in self.refusals:
                try:
                    message_id = await put(self._services, self._lease, self._address, part, note_in)
                    self._message_ids[part.marker] = message_id
                except Refused as error:
                    self.refusals[part.marker] = str(error)
        return all(part.marker in self._message_ids for part in parts)

    async def _record(self, receipt: CardReceipt) -> None:
        batch = Batch(self._lease.thread, self._services.store.keep)
        stage_receipt(batch, self._post.id, receipt)
        await self._lease.commit(batch.commands)
        # The thread's owner looks at the receipt again after putting a message off, so one sees the other.
        thread = receipt.state != "sending" and await self._services.store.thread(self._lease.thread)
        if thread and thread.deferred:
            # The id is new each time, or the inbox would take a successor's wake-up for a duplicate.
            await self._services.send(ReceiptStored(id=uuid4().hex, address=self._address))

    def _lay_out(self, post: Post) -> Sequence[Part]:
        return self._services.platforms[self._address.platform].lay_out(post)
