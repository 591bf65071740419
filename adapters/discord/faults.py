"""Discord's failures as `TryAgain` and `Refused`."""

import discord

from core.chat.platform import PlatformError, Refused, TryAgain, is_passing, retry_after

UNKNOWN_CHANNEL = 10003
UNKNOWN_INTERACTION = 10062
ALREADY_ACKNOWLEDGED = 40060
THREAD_ARCHIVED = 50083
THREAD_EXISTS = 160004

BAD_TOKEN = (
    "Discord refused DISCORD_TOKEN. Open the app at https://discord.com/developers/applications, "
    "choose Bot, then Reset Token, and set DISCORD_TOKEN to the new token."
)

_NO_PERMISSION = {50001, 50013}
_CAUSES = {
    UNKNOWN_CHANNEL: "the channel or thread was deleted. Mention the bot in a new message.",
    10008: "the message was deleted. Mention the bot in a new message.",
    40005: "the file is over the server's upload limit. Ask for a smaller one.",
    50007: "this person does not accept its direct messages. Allow them in the server's Privacy Settings.",
    160005: "the thread is locked. Unlock it, or mention the bot in a new message.",
    160006: "the server has too many active threads. Close some of them.",
    200000: "the server's AutoMod blocked it. Exempt the bot's role under Server Settings, AutoMod.",
}


def explain(error: discord.HTTPException, action: str, needs: str) -> PlatformError:
    """`action` completes "the bot could not", and `needs` names the permissions that it takes."""
    if error.status == 429:
        return rate_limited(retry_after(error.response.headers))
    if is_passing(error.status):
        return TryAgain(f"Discord answered {error.status}. If it lasts, see https://discordstatus.com.")
    if error.status == 401:
        return Refused(BAD_TOKEN)
    if error.code in _NO_PERMISSION and needs:
        cause = f"it lacks a permission. Give its role these in that channel: {needs}."
    elif error.code in _CAUSES:
        cause = _CAUSES[error.code]
    elif error.code:
        cause = f"{error.text[:300]} (error {error.code}). Run `mastermind doctor` to check the app."
    else:
        cause = f"the server answered {error.status}. Check DISCORD_API_URL if it is set, and any proxy."
    return Refused(f"The bot could not {action} on Discord: {cause}")


def rate_limited(after: float | None) -> TryAgain:
    return TryAgain("Discord is limiting the bot's rate. Wait, and it will pass.", after)
