"""The chat platforms' tokens and addresses."""

from pydantic import BaseModel

from bot.settings.kinds import HttpUrl, plain


class PlatformSettings(BaseModel):
    slack_bot_token: str | None = plain("SLACK_BOT_TOKEN", "The `xoxb-` token. Turns Slack on.")
    slack_app_token: str | None = plain("SLACK_APP_TOKEN", "The `xapp-` token, for Socket Mode.")
    slack_signing_secret: str | None = plain("SLACK_SIGNING_SECRET", "For events over HTTP.")
    slack_api_url: HttpUrl | None = plain("SLACK_API_URL", "For proxies and tests.")
    discord_token: str | None = plain("DISCORD_TOKEN", "The bot's token. Turns Discord on.")
    discord_api_url: HttpUrl | None = plain("DISCORD_API_URL", "For proxies and tests.")
    discord_gateway_url: str | None = plain("DISCORD_GATEWAY_URL", "For proxies and tests.")
