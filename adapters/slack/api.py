"""The one HTTP session to Slack, and who the bot is there."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any
from urllib.request import proxy_bypass

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from adapters.slack.faults import APP_TOKEN, BOT_TOKEN, TOKEN_FIXES, explained
from core.chat.platform import Refused

Payload = dict[str, Any]

PLATFORM = "slack"
CONNECTIONS = 256
TIMEOUT = aiohttp.ClientTimeout(total=30)


def channel_and_ts(message_id: str) -> tuple[str, str]:
    channel, _, ts = message_id.partition(":")
    return channel, ts


@dataclass(frozen=True)
class Identity:
    name: str
    user: str
    bot: str
    team: str
    team_name: str
    enterprise: str | None
    scopes: frozenset[str]

    def wrote(self, message: Payload) -> bool:
        return message.get("user") == self.user or message.get("bot_id") == self.bot


class Api:
    session: aiohttp.ClientSession
    """Set by `opened`."""
    me: Identity
    """Set by `identify`."""

    def __init__(self, bot_token: str, api_url: str | None) -> None:
        # The SDK's own retry after a lost reply would post twice.
        self.client = AsyncWebClient(bot_token, api_url or AsyncWebClient.BASE_URL, retry_handlers=[])

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        # The SDK reads HTTPS_PROXY but not NO_PROXY.
        if self.client.proxy and proxy_bypass(URL(self.client.base_url).host or ""):
            self.client.proxy = None
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=CONNECTIONS), timeout=TIMEOUT, proxy=self.client.proxy
        ) as self.session:
            self.client.session = self.session
            yield

    async def identify(self) -> None:
        _check_form(self.client.token or "", BOT_TOKEN)
        with explained(f"check {BOT_TOKEN}"):
            reply = await self.client.auth_test()
        if not reply.get("bot_id"):
            raise Refused(f"{BOT_TOKEN} is not a bot's token. {TOKEN_FIXES[BOT_TOKEN]}")
        self.me = Identity(
            name=reply["user"],
            user=reply["user_id"],
            bot=reply["bot_id"],
            team=reply["team_id"],
            team_name=reply["team"],
            enterprise=reply.get("enterprise_id"),
            scopes=frozenset(reply.headers.get("X-OAuth-Scopes", "").replace(",", " ").split()),
        )

    async def socket_url(self, app_token: str) -> str:
        _check_form(app_token, APP_TOKEN)
        with explained("open a socket", APP_TOKEN):
            return str((await self.client.apps_connections_open(app_token=app_token))["url"])


def _check_form(token: str, setting: str) -> None:
    if not token.isprintable():  # aiohttp would raise, since a header cannot hold it.
        raise Refused(f"{setting} holds a line break or a hidden character. {TOKEN_FIXES[setting]}")
