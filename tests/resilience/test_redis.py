"""A Redis that answers, and yet cannot be used."""

import socket

import pytest

from bot.commands.serve import serve
from bot.settings.loading import SetupError, load_settings
from tests.resilience.scenes import on_one_platform, readiness
from tests.resilience.servers import RedisServer

pytestmark = on_one_platform


async def test_a_full_redis_makes_the_bot_unready(own_redis, replicas):
    port = await replicas.start("gateway")
    await own_redis.client.config_set("maxmemory", 1)

    assert (await readiness(port, 503))["redis"] is False


async def test_after_a_failover_that_leaves_connections_open_the_new_primary_is_used(
    own_redis, replicas, chat, model
):
    await replicas.start()
    model.script("Before.", "After.")
    await chat.wait_for((await chat.say("First question")).thread, "Before.")

    async with RedisServer() as promoted:
        with socket.create_server(("127.0.0.1", 0)) as silent_primary:
            await own_redis.client.ping()
            own_redis.socket.unlink()
            own_redis.socket.symlink_to(promoted.socket)
            await own_redis.client.replicaof(*silent_primary.getsockname())

            answer = await chat.wait_for((await chat.say("Second question")).thread, "After.")
    assert "After." in answer.text


async def test_a_cluster_is_refused_at_the_start(own_redis, chat):
    await own_redis.kill()
    with socket.create_server(("127.0.0.1", 0)) as spare:
        bus = str(spare.getsockname()[1])
    await own_redis.start("--cluster-enabled", "yes", "--bind", "127.0.0.1", "--cluster-port", bus)

    with pytest.raises(SetupError, match="Redis Cluster"):
        await serve(load_settings())
