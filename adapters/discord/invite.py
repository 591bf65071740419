"""The link that adds the bot to a server, and the permissions that it asks for."""

import base64

PERMISSIONS = {
    "View Channels": 1 << 10,
    "Send Messages": 1 << 11,
    "Send Messages in Threads": 1 << 38,
    "Create Public Threads": 1 << 35,
    "Read Message History": 1 << 16,
    "Add Reactions": 1 << 6,
    "Attach Files": 1 << 15,
    "Embed Links": 1 << 14,
}


def invite_link(application_id: str) -> str:
    return (
        f"https://discord.com/oauth2/authorize?client_id={application_id}"
        f"&scope=bot+applications.commands&permissions={sum(PERMISSIONS.values())}"
    )


def application_id(token: str) -> str | None:
    """The id that a bot token starts with, or None if this is no bot token."""
    try:
        decoded = base64.urlsafe_b64decode(token.strip().partition(".")[0] + "==")
    except ValueError:
        return None
    return decoded.decode() if decoded.isdigit() else None
