"""Slack's settings, the questions that `init` asks for them, and the adapter that they give."""

from pydantic import BaseModel

from adapters.adapter import Adapter, Questions, Registration, matching
from adapters.slack.manifest import creation_link
from core.chat.access import Access
from core.chat.platform import Refused
from core.setting_kinds import HttpUrl, plain


class SlackSettings(BaseModel):
    slack_bot_token: str | None = plain("SLACK_BOT_TOKEN", "The `xoxb-` token. Turns Slack on.")
    slack_app_token: str | None = plain("SLACK_APP_TOKEN", "The `xapp-` token, for Socket Mode.")
    slack_signing_secret: str | None = plain("SLACK_SIGNING_SECRET", "For events over HTTP.")
    slack_api_url: HttpUrl | None = plain("SLACK_API_URL", "For proxies and tests.")


def _build(settings: SlackSettings, access: Access) -> Adapter | None:
    if not settings.slack_bot_token:
        if settings.slack_app_token or settings.slack_signing_secret:
            raise Refused("Slack also needs SLACK_BOT_TOKEN, the xoxb- token under OAuth & Permissions.")
        return None
    from adapters.slack.adapter import SlackAdapter

    return SlackAdapter(
        settings.slack_bot_token,
        app_token=settings.slack_app_token,
        signing_secret=settings.slack_signing_secret,
        api_url=settings.slack_api_url,
        groups=access.groups | access.approver_groups,
        tell_guests=not access.guests,
    )


def _set_up(questions: Questions) -> None:
    questions.say(f"1. Create the app with this link, which fills in its manifest:\n{creation_link()}")
    questions.say("2. Under OAuth & Permissions, install it and copy the bot token.")
    validator = matching(r"xoxb-\S+", "The bot token starts with xoxb-.")
    if not questions.ask("SLACK_BOT_TOKEN", "Bot token", secret=True, validator=validator):
        return
    questions.say("3. Under Basic Information, make an app-level token with the scope connections:write.")
    validator = matching(r"xapp-\S+", "The app-level token starts with xapp-.")
    questions.ask("SLACK_APP_TOKEN", "App-level token", secret=True, validator=validator)
    questions.say("4. In a channel, type /invite @mastermind.")


REGISTRATION = Registration("slack", "Slack", SlackSettings, "SLACK_BOT_TOKEN", _build, _set_up)
