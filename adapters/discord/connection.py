"""Keeps one gateway socket alive.

discord.py's `Client.connect` is not used: it crashes if the first attempt fails, waits up to 17 minutes
between later ones, and closes the REST session on its way out.
"""

import asyncio
import logging
import random
from contextlib import suppress

import aiohttp
import discord
import yarl
from discord.backoff import ExponentialBackoff
from discord.gateway import DiscordWebSocket, ReconnectWebSocket

from adapters.discord.client import CALL_SECONDS, Client
from adapters.discord.faults import BAD_TOKEN
from core.chat.platform import Refused, TryAgain

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 15.0
_FAILURES_BEFORE_CHANGING_HOST = 8
_FATAL = {
    4004: BAD_TOKEN,
    4011: "Discord requires sharding from 2,500 servers, which this bot lacks. Remove it from some servers.",
    4014: "Discord refused the Message Content intent. Switch it on under Bot in the Developer Portal.",
}


class Connection:
    def __init__(self, client: Client, url: str | None) -> None:
        self._client = client
        self._url = yarl.URL(url) if url else DiscordWebSocket.DEFAULT_GATEWAY
        self._last: DiscordWebSocket | None = None
        self._failures = 0
        self.ready = False

    def mark_ready(self) -> None:
        self.ready = True
        self._failures = 0

    async def keep(self) -> None:
        # Discord resets a token after 1,000 new sessions in a day, so those are spaced ever wider.
        between_sessions = ExponentialBackoff()
        while True:
            try:
                await self._read(await self._open())
            except discord.ConnectionClosed as error:
                if error.code != 1000:
                    other = f"Discord closed the gateway with code {error.code}. Check DISCORD_GATEWAY_URL."
                    raise Refused(_FATAL.get(error.code, other)) from error
            except (ReconnectWebSocket, TryAgain, aiohttp.ClientError, OSError) as error:
                advice = "If it lasts, check the network, and DISCORD_GATEWAY_URL if it is set."
                log.warning("Reconnecting to Discord (%s: %s). %s", type(error).__name__, error, advice)
            if self._last and self._failures >= _FAILURES_BEFORE_CHANGING_HOST:
                self._last.gateway = self._url  # the host that held the session may be gone
            if self._last and not self._last.session_id:
                self._last = None
                await asyncio.sleep(between_sessions.delay())
            await asyncio.sleep(random.uniform(0, min(0.1 * 2 ** min(self._failures, 10), _LONGEST_PAUSE)))
            self._failures += 1

    async def _open(self) -> DiscordWebSocket:
        client, last = self._client, self._last
        if not last:
            async with client.trying("read the app's settings"):
                client.adopt(await client.application_info())
        async with asyncio.timeout(CALL_SECONDS):
            self._last = await DiscordWebSocket.from_client(
                client,
                initial=True,
                resume=last is not None,
                gateway=last.gateway if last else self._url,
                session=last.session_id if last else None,
                sequence=last.sequence if last else None,
            )
        return self._last

    async def _read(self, socket: DiscordWebSocket) -> None:
        # Discord answers every heartbeat, so a longer silence means that the socket is dead.
        interval = socket._keep_alive.interval if socket._keep_alive else None
        silence = 1.5 * (interval or CALL_SECONDS)
        try:
            while True:
                try:
                    async with asyncio.timeout(silence):
                        await socket.poll_event()
                except (LookupError, TypeError, ValueError, AttributeError):
                    log.exception("Skipped an event that discord.py could not read")
        finally:
            self.ready = False
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await socket.close()
