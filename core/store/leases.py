"""Marks threads as due, and fences whoever works on them.

A thread has two lanes, each served by one Docket task at a time: `steps` reads its inbox and advances its
run, and `posts` empties its outbox. A lane that has work holds a *ticket*, its Docket task's key. Every
waking gets a new ticket, so Docket never drops a wake-up as a duplicate of a task that is just ending.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from redis.asyncio import Redis

from core.store.scripts import PRELUDE, SCRIPTS

Lane = Literal["steps", "posts"]
RedisCommand = Sequence[str | bytes | int | float]

QUIET = timedelta(seconds=4)
"""A lane that is due and shows no sign of life for this long is offered to Docket again."""
_AT_ONCE = 500
"""Overdue lanes that one sweep takes. The next sweep finds the rest."""


class Fenced(Exception):
    """Another worker has claimed the lane, so this one must change nothing more."""


@dataclass(frozen=True)
class Wakeup:
    lane: Lane
    thread: str
    id: str

    @classmethod
    def new(cls, lane: Lane, thread: str) -> "Wakeup":
        return cls(lane, thread, secrets.token_hex(8))


class Leases:
    def __init__(self, redis: Redis, queue: str, keep: timedelta) -> None:
        self._redis = redis
        self._queue = queue
        self._timing = (int(keep.total_seconds()), int(QUIET.total_seconds()))
        self._scripts = {name: redis.register_script(PRELUDE + body) for name, body in SCRIPTS.items()}

    def keys(self, lane: Lane, thread: str) -> list[str]:
        return [f"mastermind:lane:{lane}:{thread}", self._due(lane)]

    def _due(self, lane: Lane) -> str:
        return f"mastermind:due:{self._queue}:{lane}"

    async def call(
        self, script: str, ticket: Wakeup, keys: Sequence[str] = (), args: RedisCommand = ()
    ) -> Any:
        return await self._scripts[script](
            keys=[*self.keys(ticket.lane, ticket.thread), *keys], args=[ticket.thread, *self._timing, *args]
        )

    async def overdue(self, lane: Lane, *, stuck_after: timedelta) -> list[Wakeup]:
        """Lanes whose timer has come, or whose task may have been lost.

        One that is stuck gets a new ticket, in case Docket believes that the old one is still running.
        """
        seconds, microseconds = await self._redis.time()
        now = seconds + microseconds / 1e6
        threads: Any = await self._redis.zrangebyscore(self._due(lane), "-inf", now, start=0, num=_AT_ONCE)
        tickets = []
        for thread in threads:
            ticket = Wakeup.new(lane, thread.decode())
            if current := await self.call("offer", ticket, args=[ticket.id, stuck_after.total_seconds()]):
                tickets.append(Wakeup(lane, ticket.thread, current.decode()))
        return tickets

    async def claim(self, ticket: Wakeup, *, silent_for: timedelta) -> "Lease | None":
        """Takes a new epoch, which fences any earlier holder.

        None if the ticket is out of date, or the holder is alive: Docket's leases also lapse while Redis is
        down, and fencing a sender that has just written could repeat the post in its hand.
        """
        epoch = secrets.token_hex(8)
        resumes = await self.call("claim", ticket, args=[epoch, ticket.id, silent_for.total_seconds()])
        return None if resumes is None else Lease(self, ticket, epoch, resumes)

    async def busy(self, thread: str) -> bool:
        return bool(await self._redis.exists(self.keys("steps", thread)[0], self.keys("posts", thread)[0]))


class Lease:
    def __init__(self, lanes: Leases, ticket: Wakeup, epoch: str, resumes: int) -> None:
        self.thread = ticket.thread
        self.resumes = resumes
        """How many holders in a row died without making progress."""
        self._lanes = lanes
        self._ticket = ticket
        self._epoch = epoch
        self._writes = 0
        self._over = False
        self._in_order = asyncio.Lock()

    async def _call(self, script: str, keys: Sequence[str] = (), args: RedisCommand = ()) -> int:
        result = await self._lanes.call(script, self._ticket, keys, [self._epoch, *args])
        if result is None:
            raise Fenced
        return int(result)

    def progress(self) -> RedisCommand:
        self.resumes = 0
        return ("HDEL", self._lanes.keys(self._ticket.lane, self.thread)[0], "resumes")

    async def beat(self) -> None:
        async with self._in_order:
            if not self._over:  # Otherwise letting go would look like being fenced.
                await self._call("beat")

    async def line_up(self, key: str, run: str) -> int:
        """The run's place in a first-come line, from 0. Fenced, or a late joiner could stay for ever."""
        return await self._call("line_up", [key], [run])

    async def commit(
        self,
        commands: Sequence[RedisCommand],
        *,
        wake_posts: Callable[[Wakeup], Awaitable[None]] | None = None,
    ) -> None:
        """All or nothing. With `wake_posts` it also marks the outbox due, and queues its ticket with that."""
        ticket = Wakeup.new("posts", self.thread)
        flat = [word for command in commands for word in (len(command), *command)]
        number, self._writes = self._writes, self._writes + 1

        async def write() -> None:
            async with self._in_order:
                keys = self._lanes.keys("posts", self.thread)
                woken = await self._call("commit", keys, [number, ticket.id if wake_posts else "", *flat])
            if woken and wake_posts:
                await wake_posts(ticket)

        # Shielded, because later writes count on this one even if its step is stopped.
        writing = asyncio.create_task(write())
        writing.add_done_callback(lambda _: writing.cancelled() or writing.exception())  # Nobody may wait.
        await asyncio.shield(writing)

    async def release(self, *, unless_waiting: str | None = None, until: datetime | None = None) -> bool:
        """Lets go, unless the given list has entries. With `until`, the lane is due again then."""
        keys = [unless_waiting] if unless_waiting else []
        async with self._in_order:
            due = until.timestamp() if until else ""
            self._over = bool(await self._call("release", keys, [self._writes, due]))
        return self._over

    async def hand_over(self) -> Wakeup:
        ticket = Wakeup.new(self._ticket.lane, self.thread)
        async with self._in_order:
            await self._call("hand_over", args=[ticket.id])
            self._over = True
        return ticket
