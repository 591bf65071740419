import asyncio
import os
from contextlib import AsyncExitStack, suppress
from itertools import count

import pytest
from redis.asyncio import Redis

from bot.commands.serve import serve
from bot.settings.loading import load_settings
from tests.resilience.servers import Node, RedisServer, free_port, get
from tests.waiting import eventually


class Replicas:
    """Several `serve`s on one Redis, each with its own data folder."""

    def __init__(self, stack, folder, caplog):
        self._stack = stack
        self._folder = folder
        self._caplog = caplog
        self._tasks = {}
        self._names = (f"replica{number}" for number in count())

    async def start(self, role="all", **settings):
        """In this process, which is quick. Returns its port once it is ready."""
        port, started = free_port(), self._started()
        update = {"data_dir": self._folder / next(self._names), "port": port, **settings}
        task = asyncio.create_task(
            serve(
                load_settings().model_copy(update=update), gateway=role != "worker", worker=role != "gateway"
            )
        )
        self._tasks[port] = task
        self._stack.push_async_callback(self.stop, port)

        async def ready():
            return (task.done() and task.result()) or (
                self._started() > started and (await get(port, "/readyz"))[0] == 200
            )

        await eventually(ready, 90)
        return port

    async def stop(self, port):
        self._tasks[port].cancel()
        with suppress(asyncio.CancelledError):
            await self._tasks[port]

    async def spawn(self, role="all", sabotage=None, **env):
        """As a process, which can be killed."""
        node = Node(next(self._names), self._folder, os.environ | env, role=role, sabotage=sabotage)
        await eventually((await self._stack.enter_async_context(node)).ready, 180)
        return node

    def _started(self):
        return self._caplog.text.count("Mastermind is serving")


@pytest.fixture
async def own_redis(configured, monkeypatch):
    """A Redis that the test may kill. Ask for it before `replicas`."""
    async with RedisServer() as server:
        monkeypatch.setenv("REDIS_URL", server.url)
        yield server


@pytest.fixture
async def replicas(configured, chat, tmp_path, monkeypatch, caplog):
    caplog.set_level("INFO", "bot.commands.serve")
    monkeypatch.setenv("MASTERMIND_CHECK", "test -f calc.py")
    async with AsyncExitStack() as stack:
        yield Replicas(stack, tmp_path, caplog)


@pytest.fixture
async def redis(redis_url):
    async with Redis.from_url(redis_url, decode_responses=True) as client:
        yield client
