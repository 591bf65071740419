"""The HTTP routes: liveness, readiness, metrics, and the platforms' events."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from redis.exceptions import RedisError

from adapters.adapter import Handler
from bot.settings.loading import SetupError
from core.engine.services import Services
from core.store import keys
from core.workspace.copies.space import DiskSpace


@asynccontextmanager
async def listen_on(
    host: str,
    port: int,
    services: Services,
    parts: Mapping[str, Callable[[], bool]],
    events: Mapping[str, Handler],
    space: DiskSpace | None = None,
) -> AsyncIterator[None]:
    async def alive(_: web.Request) -> web.Response:
        """Whatever Redis and the sockets do: a restart would not mend those."""
        return web.json_response({"alive": True})

    async def ready(_: web.Request) -> web.Response:
        states = {"redis": await _takes_writes(services), **{name: is_up() for name, is_up in parts.items()}}
        if space and space.problem():
            states["disk"] = False
        return web.json_response(states, status=200 if all(states.values()) else 503)

    async def metrics(_: web.Request) -> web.Response:
        body = generate_latest(services.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes([web.get("/healthz", alive), web.get("/readyz", ready), web.get("/metrics", metrics)])
    app.add_routes(web.post(path, handler) for path, handler in events.items())
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise SetupError(
                f"Cannot listen on {host}:{port}: {error.strerror}. "
                "Change MASTERMIND_HOST or MASTERMIND_PORT."
            ) from None
        yield
    finally:
        await runner.cleanup()


async def _takes_writes(services: Services) -> bool:
    """A full or read-only Redis still answers PING."""
    try:
        async with asyncio.timeout(1):
            return bool(await services.store.redis.set(keys.PROBE, 1, ex=1))
    except (RedisError, TimeoutError):
        return False
