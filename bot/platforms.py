"""The adapters that the settings turn on. Each library is imported only if its platform is used."""

from typing import TYPE_CHECKING

from bot.settings.fields import Settings
from bot.settings.loading import SetupError

if TYPE_CHECKING:
    from adapters.discord.adapter import DiscordAdapter
    from adapters.slack.adapter import SlackAdapter


def slack_for(settings: Settings) -> "SlackAdapter | None":
    if not settings.slack_bot_token:
        if settings.slack_app_token or settings.slack_signing_secret:
            raise SetupError("Slack also needs SLACK_BOT_TOKEN, the xoxb- token under OAuth & Permissions.")
        return None
    from adapters.slack.adapter import SlackAdapter

    return SlackAdapter(
        settings.slack_bot_token,
        app_token=settings.slack_app_token,
        signing_secret=settings.slack_signing_secret,
        api_url=settings.slack_api_url,
        groups=settings.access.groups | settings.access.approver_groups,
        tell_guests=not settings.access.guests,
    )


def discord_for(settings: Settings) -> "DiscordAdapter | None":
    if not settings.discord_token:
        return None
    from adapters.discord.adapter import DiscordAdapter

    return DiscordAdapter(
        settings.discord_token,
        api_url=settings.discord_api_url,
        gateway_url=settings.discord_gateway_url,
        servers=settings.full_access.discord_servers,
    )
