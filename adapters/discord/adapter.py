"""Discord, through discord.py."""

from contextlib import AsyncExitStack, nullcontext
from typing import Self
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from discord.http import Route

from adapters.adapter import Handler
from adapters.discord.client import Client
from adapters.discord.diagnosis import diagnose
from adapters.discord.faults import BAD_TOKEN
from adapters.discord.gateway import DiscordGateway
from adapters.discord.platform import DiscordPlatform
from core.chat.platform import Gateway, Observation, Platform, Refused


def _proxy_for(url: str) -> str | None:
    """discord.py reads neither HTTPS_PROXY nor NO_PROXY. It uses one proxy for REST, the socket and files."""
    proxy = getproxies().get("https")
    if not proxy or proxy_bypass(urlsplit(url).netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


class DiscordAdapter:
    """Use as `async with`, which logs in over REST. Only `gateway.listen` opens a socket."""

    def __init__(
        self, token: str, *, api_url: str | None, gateway_url: str | None, servers: frozenset[str]
    ) -> None:
        self._token = token.strip()
        self._api_url = api_url
        self._servers = servers
        self._client = Client(_proxy_for(api_url or "https://discord.com"))
        self.platform: Platform = DiscordPlatform(self._client, servers)
        self.gateway: Gateway = DiscordGateway(self._client, gateway_url, servers)
        self.routes: dict[str, Handler] = {}
        self.default_port: int | None = None

    async def __aenter__(self) -> Self:
        if not (self._token.isascii() and self._token.isprintable()):
            raise Refused(BAD_TOKEN)
        if self._api_url:
            Route.BASE = self._api_url.rstrip("/")  # discord.py has one for the whole process
        async with AsyncExitStack() as on_failure:
            on_failure.push_async_callback(self._client.close)
            await self._log_in()
            on_failure.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    async def diagnose(self) -> list[Observation]:
        async with nullcontext() if self._client.user else self:
            return await diagnose(self._client, self._servers)

    async def _log_in(self) -> None:
        try:
            async with self._client.trying("log in"):
                await self._client.login(self._token)
        except (KeyError, TypeError) as error:
            raise Refused(
                "The answer to the login was not Discord's. Unset DISCORD_API_URL, or end it with /api/v10."
            ) from error
        assert self._client.application
        self._client.adopt(self._client.application)
