"""Marks threads as due, and fences whoever works on them.

A thread has two lanes, each served by one Docket task at a time: `steps` reads its inbox and advances its
run, and `posts` empties its outbox. A lane that has work holds a *ticket*, its Docket task's key. Every
waking gets a new ticket, so Docket never drops a wake-up as a duplicate of a task that is just ending.

Every script is safe to send twice, because the client retries when a connection drops.
"""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from redis.asyncio import Redis

Lane = Literal["steps", "posts"]
Command = Sequence[str | bytes | int | float]

QUIET = timedelta(seconds=4)
"""A lane that is due and shows no sign of life for this long is offered to Docket again."""

_PRELUDE = """
local lane, due, thread, keep, quiet = KEYS[1], KEYS[2], ARGV[1], ARGV[2], ARGV[3]
local now = tonumber(redis.call('TIME')[1])
local function mark(due, when)
  redis.call('ZADD', due, when, thread)
  redis.call('EXPIRE', due, keep)
end
local function wake(lane, due, ticket)
  if redis.call('HSETNX', lane, 'ticket', ticket) == 1 then
    redis.call('EXPIRE', lane, keep)
    mark(due, now + quiet)
  end
  return redis.call('HGET', lane, 'ticket') == ticket and 1 or 0
end
local function held() return redis.call('HGET', lane, 'epoch') == ARGV[4] end
"""
_SCRIPTS = {
    "accept": """
local seen, inbox, ticket = KEYS[3], KEYS[4], ARGV[4]
if redis.call('SET', seen, ticket, 'NX', 'EX', ARGV[6]) then
  redis.call('RPUSH', inbox, ARGV[5])
  redis.call('EXPIRE', inbox, keep)
  return {1, wake(lane, due, ticket)}
end
local ours = redis.call('GET', seen) == ticket and 1 or 0
return {ours, ours}
""",
    "offer": """
local when = redis.call('ZSCORE', due, thread)
if not when or tonumber(when) > now then return false end
wake(lane, due, ARGV[4])
mark(due, now + quiet)
return redis.call('HGET', lane, 'ticket')
""",
    "claim": """
if redis.call('HGET', lane, 'ticket') ~= ARGV[5] then return false end
if redis.call('HEXISTS', lane, 'epoch') == 1 and not held() then redis.call('HINCRBY', lane, 'resumes', 1) end
redis.call('HSET', lane, 'epoch', ARGV[4], 'writes', 0)
mark(due, now + quiet)
return tonumber(redis.call('HGET', lane, 'resumes') or 0)
""",
    "beat": """
if not held() then return false end
mark(due, now + quiet)
return 1
""",
    "commit": """
if not held() then return false end
local writes, expected = tonumber(redis.call('HGET', lane, 'writes')), tonumber(ARGV[5])
if writes == expected then
  local i = 7
  while i <= #ARGV do
    local n = tonumber(ARGV[i])
    redis.call(unpack(ARGV, i + 1, i + n))
    i = i + n + 1
  end
  redis.call('HSET', lane, 'writes', expected + 1)
elseif writes ~= expected + 1 then
  return false  -- Redis restarted and lost writes that this worker built on.
end
return ARGV[6] ~= '' and wake(KEYS[3], KEYS[4], ARGV[6]) or 0
""",
    "release": """
if not held() then return false end
if KEYS[3] and redis.call('LLEN', KEYS[3]) > 0 then return 0 end
redis.call('DEL', lane)
if ARGV[5] == '' then redis.call('ZREM', due, thread) else mark(due, ARGV[5]) end
return 1
""",
    "hand_over": """
if not held() then return false end
redis.call('DEL', lane)
return wake(lane, due, ARGV[5])
""",
}


class Fenced(Exception):
    """Another worker has claimed the lane, so this one must change nothing more."""


@dataclass(frozen=True)
class Ticket:
    lane: Lane
    thread: str
    id: str

    @classmethod
    def new(cls, lane: Lane, thread: str) -> "Ticket":
        return cls(lane, thread, secrets.token_hex(8))


class Lanes:
    def __init__(self, redis: Redis, queue: str, keep: timedelta) -> None:
        self._redis = redis
        self._queue = queue
        self._timing = (int(keep.total_seconds()), int(QUIET.total_seconds()))
        self._scripts = {name: redis.register_script(_PRELUDE + body) for name, body in _SCRIPTS.items()}

    def keys(self, lane: Lane, thread: str) -> list[str]:
        return [f"mastermind:lane:{lane}:{thread}", self._due(lane)]

    def _due(self, lane: Lane) -> str:
        return f"mastermind:due:{self._queue}:{lane}"

    async def call(self, script: str, ticket: Ticket, keys: Sequence[str] = (), args: Command = ()) -> Any:
        return await self._scripts[script](
            keys=[*self.keys(ticket.lane, ticket.thread), *keys], args=[ticket.thread, *self._timing, *args]
        )

    async def overdue(self, lane: Lane, limit: int = 500) -> list[Ticket]:
        """Lanes whose timer has come, or whose task may have been lost."""
        now, _ = await self._redis.time()
        threads: Any = await self._redis.zrangebyscore(self._due(lane), "-inf", now, start=0, num=limit)
        tickets = []
        for thread in threads:
            ticket = Ticket.new(lane, thread.decode())
            if current := await self.call("offer", ticket, args=[ticket.id]):
                tickets.append(Ticket(lane, ticket.thread, current.decode()))
        return tickets

    async def claim(self, ticket: Ticket) -> "Lease | None":
        """Takes a new epoch, which fences any earlier holder. None if the ticket is out of date."""
        epoch = secrets.token_hex(8)
        resumes = await self.call("claim", ticket, args=[epoch, ticket.id])
        return None if resumes is None else Lease(self, ticket, epoch, resumes)

    async def busy(self, thread: str) -> bool:
        return bool(await self._redis.exists(self.keys("steps", thread)[0], self.keys("posts", thread)[0]))


class Lease:
    def __init__(self, lanes: Lanes, ticket: Ticket, epoch: str, resumes: int) -> None:
        self.thread = ticket.thread
        self.resumes = resumes
        """How many holders in a row died without making progress."""
        self._lanes = lanes
        self._ticket = ticket
        self._epoch = epoch
        self._writes = 0
        self._in_order = asyncio.Lock()

    async def _call(self, script: str, keys: Sequence[str] = (), args: Command = ()) -> bool:
        result = await self._lanes.call(script, self._ticket, keys, [self._epoch, *args])
        if result is None:
            raise Fenced
        return bool(result)

    def progress(self) -> Command:
        self.resumes = 0
        return ("HDEL", self._lanes.keys(self._ticket.lane, self.thread)[0], "resumes")

    async def beat(self) -> None:
        await self._call("beat")

    async def commit(self, commands: Sequence[Command], *, posts: bool = False) -> Ticket | None:
        """All or nothing. With `posts` it also marks the outbox due, and may return a ticket to queue."""
        ticket = Ticket.new("posts", self.thread)
        flat = [word for command in commands for word in (len(command), *command)]
        number, self._writes = self._writes, self._writes + 1

        async def write() -> bool:
            async with self._in_order:
                keys = self._lanes.keys("posts", self.thread)
                return await self._call("commit", keys, [number, ticket.id if posts else "", *flat])

        # Shielded, because later writes count on this one even if its step is stopped.
        return ticket if await asyncio.shield(write()) else None

    async def release(self, *, unless_waiting: str | None = None, until: datetime | None = None) -> bool:
        """Lets go, unless the given list has entries. With `until`, the lane is due again then."""
        keys = [unless_waiting] if unless_waiting else []
        async with self._in_order:
            return await self._call("release", keys, [until.timestamp() if until else ""])

    async def hand_over(self) -> Ticket:
        ticket = Ticket.new(self._ticket.lane, self.thread)
        async with self._in_order:
            await self._call("hand_over", args=[ticket.id])
        return ticket
