"""Delivers a thread's outbox, in order, at least once and without duplicates."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from core.chat.events import Address
from core.chat.platform import Refused, TryAgain
from core.chat.posts import Bubble, Part, Post
from core.engine.inbox.inbox import Inbox
from core.engine.limits import RESUMES
from core.engine.log_context import current_run
from core.engine.services import Services
from core.store import keys
from core.store.batch import Batch
from core.store.documents import Card
from core.store.leases import Lease

ATTEMPTED = "?"
PAUSES = (0.5, 1, 2)
"""Seconds between attempts, after which the lane is set aside so that it holds no worker."""
SET_ASIDE = 5

log = logging.getLogger(__name__)


async def put(services: Services, lease: Lease, address: Address, part: Part) -> str:
    """Sends the part, or edits it in place if it has been sent. Returns its message id."""

    async def note(message_id: str) -> None:
        batch = Batch(address.key, services.store.keep)
        batch.message_id(part.marker, message_id)
        await lease.commit(batch.commands)

    platform = services.platforms[address.platform]
    known = message_id = await services.store.message_id(address.key, part.marker)
    if message_id is None or message_id == ATTEMPTED:
        await note(ATTEMPTED)
        message_id = await platform.send(address, part, again=known is not None)
        await note(message_id)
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
        self._done: set[str] = set()

    async def run(self) -> None:
        """A process that is leaving still ends the post in hand, or its successor could repeat it."""
        store, lease = self._services.store, self._lease
        thread = await store.thread(lease.thread)
        current_run.set(thread.run if thread else None)
        pauses = iter(PAUSES)
        while not self._leaving.is_set():
            post = await store.next_post(lease.thread)
            if post is None or thread is None:
                if await lease.release(unless_waiting=keys.outbox(lease.thread) if thread else None):
                    return
                continue
            try:
                await self._deliver(thread.address, post)
                pauses = iter(PAUSES)
            except TryAgain as error:
                self._count(thread.address, "retried")
                log.warning("A post will be sent again: %s", error)
                pause = max(next(pauses, SET_ASIDE), error.after or 0)
                if pause >= SET_ASIDE:
                    await lease.release(until=datetime.now(UTC) + timedelta(seconds=pause))
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._leaving.wait()
        await self._services.queue.add(await lease.hand_over())

    async def _deliver(self, address: Address, post: Post) -> None:
        platform = self._services.platforms.get(address.platform)
        if platform is None:
            raise TryAgain(
                f"this worker has no token for {address.platform}; give every worker the same tokens"
            )
        batch = Batch(address.key, self._services.store.keep)
        if self._lease.resumes < RESUMES:
            refusals = await self._send(address, post, platform.lay_out(post))
        else:  # Otherwise one post that crashes its sender would silence the thread for good.
            refusals = [f"Sending it failed {RESUMES} times in a row. The bot's log has the details."]
        for reason in refusals:
            log.error("A post was refused and is skipped: %s", reason)
            batch.refused(self._services.redactor.text(reason))
        batch.handled_post()
        await self._lease.commit([*batch.commands, self._lease.progress()])
        self._count(address, "refused" if refusals else "delivered")

    async def _send(self, address: Address, post: Post, parts: Sequence[Part]) -> list[str]:
        """Returns the reason for each part that was refused."""
        refusals = []
        for part in parts:
            if part.marker in self._done:
                continue
            try:
                message_id = await put(self._services, self._lease, address, part)
            except Refused as error:
                refusals.append(str(error))
                continue
            if post.buttons and isinstance(part, Bubble):
                await self._index(
                    Card(address=address, tokens=tuple(b.token for b in post.buttons)), message_id
                )
            self._done.add(part.marker)
        self._done.clear()
        return refusals

    async def _index(self, card: Card, message_id: str) -> None:
        for reaction in await self._services.store.index_card(card, message_id):
            await Inbox(self._services).accept_reaction(reaction, card)

    def _count(self, address: Address, result: str) -> None:
        self._services.metrics.posts.labels(address.platform, result).inc()
