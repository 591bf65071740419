"""The Redis client, which waits out a restart and heeds every cancellation."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.client import Pipeline
from redis.asyncio.retry import Retry
from redis.backoff import ExponentialBackoff
from redis.exceptions import ReadOnlyError


@contextmanager
def heeding_cancellation() -> Iterator[None]:
    """On Python 3.11 redis-py can swallow a cancellation, and `stop` or SIGTERM would go unheard."""
    task = asyncio.current_task()
    assert task
    cancellations = task.cancelling()
    yield
    if task.cancelling() > cancellations:
        raise asyncio.CancelledError


class _Pipeline(Pipeline):
    async def execute(self, raise_on_error: bool = True) -> list[Any]:
        with heeding_cancellation():
            return await super().execute(raise_on_error)


class _Client(Redis):
    async def execute_command(self, *args: Any, **options: Any) -> Any:
        with heeding_cancellation():
            return await super().execute_command(*args, **options)  # type: ignore[no-untyped-call]

    def pipeline(self, transaction: bool = True, shard_hint: str | None = None) -> Pipeline:
        return _Pipeline(self.connection_pool, self.response_callbacks, transaction, shard_hint)


def client_for(url: str) -> Redis:
    # Commands wait out a restart of Redis for about a minute, so that a paid-for reply is not dropped.
    pool = BlockingConnectionPool.from_url(
        url,
        max_connections=32,
        timeout=None,
        socket_timeout=10,
        socket_connect_timeout=5,
        retry=Retry(ExponentialBackoff(cap=0.5, base=0.02), retries=120),
        # After a failover the old primary may keep its connections open, and only a new one finds the new.
        retry_on_error=[ReadOnlyError],
    )
    return _Client.from_pool(pool)
