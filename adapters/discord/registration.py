"""Discord's settings, the questions that `init` asks for them, and the adapter that they give."""

from pydantic import BaseModel

from adapters.adapter import Adapter, Questions, Registration, matching
from adapters.discord.invite import application_id, invite_link
from core.chat.access import Access
from core.setting_kinds import HttpUrl, plain


class DiscordSettings(BaseModel):
    discord_token: str | None = plain("DISCORD_TOKEN", "The bot's token. Turns Discord on.")
    discord_api_url: HttpUrl | None = plain("DISCORD_API_URL", "For proxies and tests.")
    discord_gateway_url: str | None = plain("DISCORD_GATEWAY_URL", "For proxies and tests.")


def _build(settings: DiscordSettings, access: Access) -> Adapter | None:
    if not settings.discord_token:
        return None
    from adapters.discord.adapter import DiscordAdapter

    return DiscordAdapter(
        settings.discord_token,
        api_url=settings.discord_api_url,
        gateway_url=settings.discord_gateway_url,
        servers=access.discord_servers,
    )


def _set_up(questions: Questions) -> None:
    def validator(token: str) -> str | None:
        return None if application_id(token) else "That is not a bot token. Under Bot, choose Reset Token."

    questions.say("1. Create an application at https://discord.com/developers/applications")
    questions.say("2. Under Bot, switch Message Content Intent on, then Reset Token and copy it.")
    token = questions.ask("DISCORD_TOKEN", "Bot token", secret=True, validator=validator)
    if not (application := application_id(token)):
        return
    questions.say(f"3. Add the bot to your server:\n{invite_link(application)}")
    questions.say("4. With Developer Mode on, right-click the server and choose Copy Server ID.")
    number = matching(r"\d[\d, ]*", "A server's id is a number.")
    questions.ask("MASTERMIND_DISCORD_SERVERS", "Server id", validator=number)


REGISTRATION = Registration("discord", "Discord", DiscordSettings, "DISCORD_TOKEN", _build, _set_up)
