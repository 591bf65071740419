"""Slack's errors, as `TryAgain` or as a `Refused` that names the fix."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from core.chat.platform import PlatformError, Refused, TryAgain, is_passing, retry_after

BOT_TOKEN = "SLACK_BOT_TOKEN"
APP_TOKEN = "SLACK_APP_TOKEN"
TOKEN_FIXES = {
    BOT_TOKEN: "Set it to the Bot User OAuth Token (xoxb-…) on the app's OAuth & Permissions page.",
    APP_TOKEN: "Set it to an App-Level Token (xapp-…) with the connections:write scope, "
    "from the app's Basic Information page.",
}
_TOKEN_ERRORS = {
    "account_inactive",
    "invalid_auth",
    "not_allowed_token_type",
    "not_authed",
    "token_expired",
    "token_revoked",
}
_PASSING_ERRORS = {
    "external_channel_migrating",
    "fatal_error",
    "internal_error",
    "message_limit_exceeded",
    "org_login_required",
    "rate_limited",
    "ratelimited",
    "request_timeout",
    "service_unavailable",
    "team_added_to_org",
    "update_failed",
}
_INVITE = "Invite the bot to the channel with /invite."
_FIXES = {
    "channel_not_found": _INVITE,
    "not_in_channel": _INVITE,
    "is_archived": "Unarchive the channel, or use another.",
    "messages_tab_disabled": "Turn on the Messages tab on the app's App Home page.",
    "message_not_found": "The message was deleted. Mention the bot again.",
    "thread_not_found": "The thread was deleted. Mention the bot in a new one.",
    "file_not_found": "Attach the file again.",
    "file_deleted": "Attach the file again.",
    "no_such_subteam": "Name user groups by their id (S…) in mastermind.toml.",
}
_DEFAULT_FIX = "Run `mastermind doctor`, and ask a Slack admin whether the app is restricted here."


class Rejected(Refused):
    """A refusal that carries Slack's error code."""

    def __init__(self, reason: str, code: str) -> None:
        super().__init__(reason)
        self.code = code


def scope_fix(scope: str) -> str:
    return f"Add the {scope} scope on the app's OAuth & Permissions page, then reinstall the app."


@contextmanager
def explained(action: str, setting: str = BOT_TOKEN) -> Iterator[None]:
    """Translate whatever goes wrong while trying to do `action` with the token in `setting`."""
    try:
        yield
    except SlackApiError as error:
        raise _from_reply(error.response, action, setting) from error
    except aiohttp.ClientResponseError as error:
        raise _from_status(error.status, error.headers or {}, action) from error
    except (aiohttp.ClientError, TimeoutError) as error:
        raise TryAgain(
            f"Slack did not answer when asked to {action} ({type(error).__name__}). "
            "Check the network, and SLACK_API_URL if it is set."
        ) from error


def _from_reply(
    reply: AsyncSlackResponse | aiohttp.ClientResponse, action: str, setting: str
) -> PlatformError:
    if isinstance(reply, aiohttp.ClientResponse):  # The SDK hands this over when the JSON is broken.
        return _from_status(reply.status, reply.headers, action)
    code = reply.data.get("error") if isinstance(reply.data, dict) else None
    if not code or is_passing(reply.status_code):
        return _from_status(reply.status_code, reply.headers, action)
    if code in _PASSING_ERRORS:
        return TryAgain(f"Slack could not {action} just now ({code}). Try again shortly.")
    if code in _TOKEN_ERRORS or setting == APP_TOKEN:
        return Rejected(f"Slack refused {setting} ({code}). {TOKEN_FIXES[setting]}", code)
    fix = scope_fix(reply.get("needed", "missing")) if code == "missing_scope" else _FIXES.get(code)
    return Rejected(f"Slack refused to {action} ({code}). {fix or _DEFAULT_FIX}", code)


def _from_status(status: int, headers: Mapping[str, str], action: str) -> PlatformError:
    if status >= 400 and not is_passing(status):
        return Refused(f"Slack refused to {action} (HTTP {status}). Check SLACK_API_URL and any proxy.")
    return TryAgain(
        f"Slack could not {action} just now (HTTP {status}). Try again shortly.", retry_after(headers)
    )
