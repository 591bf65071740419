"""Best-effort posts outside the outbox: the status card's current action, and an answer being written."""

import asyncio
import logging
from collections.abc import Callable

from core.chat.events import Address
from core.chat.platform import PlatformError, TryAgain
from core.chat.posts import Bubble, Post
from core.engine.outbox.sender import put
from core.engine.services import Services
from core.store.leases import Lease

FIRST_AFTER = 1.0
"""Whatever is over sooner is never shown, so quick runs cost no edits."""
INTERVAL = 1.5
"""Slack allows about 50 edits a minute, and Discord 5 in 5 seconds."""
PATIENCE = 1.0

log = logging.getLogger(__name__)


class LiveUpdates:
    def __init__(self, services: Services, lease: Lease, address: Address) -> None:
        self._services = services
        self._lease = lease
        self._address = address
        self._latest: Callable[[], Post] | None = None
        self._pacing: asyncio.Task[None] | None = None
        self._sending: asyncio.Task[None] | None = None

    def show(self, make: Callable[[], Post]) -> None:
        """Only the latest is made and shown, when the platform's edit rate allows."""
        self._latest = make
        if self._pacing is None or self._pacing.done():
            self._pacing = asyncio.create_task(self._pace())

    async def settle(self) -> None:
        """Drops what is pending and ends what is in flight, so that nothing overwrites the next post."""
        self._latest = None
        if self._pacing:
            self._pacing.cancel()
            self._pacing = None
        if self._sending and not self._sending.done():
            await asyncio.wait([self._sending], timeout=PATIENCE)
            self._sending.cancel()

    async def _pace(self) -> None:
        clock, turns = asyncio.get_running_loop().time, self._services.next_live_edit
        await asyncio.sleep(FIRST_AFTER)
        while self._latest:
            turn = max(clock(), turns.get(self._address.platform, 0))
            if turn > clock():
                await asyncio.sleep(turn - clock())
                continue
            turns[self._address.platform] = turn + INTERVAL
            post, self._latest = self._latest(), None
            self._sending = asyncio.create_task(self._send(post))
            await asyncio.wait([self._sending])

    async def _send(self, post: Post) -> None:
        services, address = self._services, self._address
        try:
            if await services.store.next_post(address.key):
                return  # It must not overtake the outbox.
            parts = services.platforms[address.platform].lay_out(services.redactor.post(post))
            bubbles = [part for part in parts if isinstance(part, Bubble)]
            # One message shows the latest page, and the finished post then takes its place.
            await put(
                services, self._lease, address, bubbles[-1].model_copy(update={"marker": bubbles[0].marker})
            )
        except TryAgain as error:
            services.next_live_edit[address.platform] += error.after or 0
        except Exception as error:
            log.info("A live update was dropped: %s", error, exc_info=not isinstance(error, PlatformError))
