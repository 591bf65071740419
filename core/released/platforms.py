"""What `bot` had for each platform before the registry."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any

from adapters.adapter import Handler
from adapters.discord import registration as discord
from adapters.slack import registration as slack
from bot.commands.doctor.diagnosis import Diagnoses
from bot.commands.doctor.platforms import examine_platform
from bot.health import listen_on
from bot.platforms import adapter_for
from bot.settings.fields import Settings
from core.engine.services import Services

SLACK_HTTP_PORT = 3000


def slack_for(settings: Settings) -> Any:
    return adapter_for(slack.REGISTRATION, settings)


def discord_for(settings: Settings) -> Any:
    return adapter_for(discord.REGISTRATION, settings)


async def examine_slack(settings: Settings) -> Diagnoses:
    async for diagnosis in examine_platform(slack.REGISTRATION, settings):
        yield diagnosis


async def examine_discord(settings: Settings) -> Diagnoses:
    async for diagnosis in examine_platform(discord.REGISTRATION, settings):
        yield diagnosis


def http_routes(
    host: str, port: int, services: Services, parts: Mapping[str, Callable[[], bool]], slack: Handler | None
) -> AbstractAsyncContextManager[None]:
    return listen_on(host, port, services, parts, {"/slack/events": slack} if slack else {})
