"""Tells the threads that are at work when their inbox has something, for one round trip between them all."""

import asyncio
from typing import Any

from redis.exceptions import RedisError

from core.store import keys

POLL = 0.25
"""Seconds between looks, which bounds how long `stop` takes."""


class InboxWatch:
    def __init__(self, redis: Any) -> None:
        self._redis = redis
        self._waiting: dict[asyncio.Future[None], str] = {}
        self._looking: asyncio.Task[None] | None = None

    def until_filled(self, thread: str) -> asyncio.Future[None]:
        """Also done if Redis cannot be asked, so that the caller meets the fault. It can be cancelled."""
        filled = asyncio.get_running_loop().create_future()
        self._waiting[filled] = keys.inbox(thread)
        filled.add_done_callback(self._waiting.pop)
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._look())
        return filled

    async def aclose(self) -> None:
        if self._looking:
            self._looking.cancel()
            await asyncio.wait([self._looking])

    async def _look(self) -> None:
        while self._waiting:
            await asyncio.sleep(POLL)
            for filled in await self._filled(dict(self._waiting)):
                if not filled.done():
                    filled.set_result(None)

    async def _filled(self, waiting: dict[asyncio.Future[None], str]) -> list[asyncio.Future[None]]:
        try:
            async with self._redis.pipeline(transaction=False) as pipe:
                for inbox in waiting.values():
                    pipe.exists(inbox)
                return [filled for filled, found in zip(waiting, await pipe.execute(), strict=True) if found]
        except RedisError:
            return list(waiting)
