"""Slack's two halves on one session."""

from contextlib import AsyncExitStack
from typing import Self

from aiohttp import web

from adapters.adapter import Handler
from adapters.slack.api import Api
from adapters.slack.diagnosis import diagnose
from adapters.slack.gateway import SlackGateway
from adapters.slack.people import People
from adapters.slack.platform import SlackPlatform
from core.chat.platform import Gateway, Observation, Platform

HTTP_PORT = 3000


class SlackAdapter:
    """Use as `async with`, which checks the bot token."""

    def __init__(
        self,
        bot_token: str,
        *,
        app_token: str | None,
        signing_secret: str | None,
        api_url: str | None,
        groups: frozenset[str],
        tell_guests: bool = False,
    ) -> None:
        self._bot_token = bot_token
        self._app_token = app_token
        self._signed = bool(signing_secret)
        self._api_url = api_url
        self._groups = groups
        self._api = Api(bot_token, api_url)
        people = People(self._api, groups, tell_guests=tell_guests)
        self._gateway = SlackGateway(self._api, people, app_token, signing_secret)
        self.gateway: Gateway = self._gateway
        self.platform: Platform = SlackPlatform(self._api, people)
        self.routes: dict[str, Handler] = {"/slack/events": self.handle_http} if signing_secret else {}
        self.default_port = HTTP_PORT if signing_secret and not app_token else None

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self._api.opened())
            await self._api.identify()
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def handle_http(self, request: web.Request) -> web.Response:
        """Events and interactivity, both at one URL."""
        return await self._gateway.handle_http(request)

    async def diagnose(self) -> list[Observation]:
        """Needs no `async with`, so a refused token is reported like any other fault."""
        api = Api(self._bot_token, self._api_url)
        return await diagnose(api, self._app_token, signed=self._signed, groups=self._groups)
