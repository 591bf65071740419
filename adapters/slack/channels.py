"""Who can see a channel, and the links that lead into one."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from adapters.slack.api import Api, Payload
from adapters.slack.faults import explained
from core.chat.events import Person

_PERMALINK = re.compile(r"https://[\w.-]+\.slack(?:-gov)?\.com/archives/([A-Z0-9]+)/p([0-9]+)([0-9]{6})\b")
PAGE = 200


def is_direct(channel: str) -> bool:
    return channel.startswith("D")


def parse_link(url: str) -> tuple[str, str, str] | None:
    """The channel, the thread and the `ts` of the message that a link leads to."""
    if not (found := _PERMALINK.match(url)):
        return None
    ts = f"{found[2]}.{found[3]}"
    return found[1], URL(url).query.get("thread_ts", ts), ts


async def pages(
    action: str, method: Callable[..., Awaitable[AsyncSlackResponse]], **arguments: Any
) -> AsyncIterator[AsyncSlackResponse]:
    cursor = None
    while True:
        with explained(action):
            page = await method(**arguments, cursor=cursor, limit=PAGE)
        yield page
        if not (cursor := (page["response_metadata"] or {}).get("next_cursor")):
            return


async def can_see(api: Api, person: Person, channel: str) -> bool:
    """Full members can open any public channel of their workspace. Everyone else has to be in it."""
    with explained("look a channel up"):
        info: Payload = (await api.client.conversations_info(channel=channel))["channel"]
    public = info.get("is_channel") and not info.get("is_private")
    # On Enterprise Grid a colleague may belong to another workspace.
    if public and not (person.guest or person.outsider or person.bot or api.me.enterprise):
        return True
    members = pages("list a channel's members", api.client.conversations_members, channel=channel)
    return any([person.id in page["members"] async for page in members])
