"""The outgoing half, over Slack's Web API."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from decimal import Decimal
from functools import partial

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack import files, writing
from adapters.slack.api import Api, Payload, channel_and_ts
from adapters.slack.dialect import SLACK
from adapters.slack.faults import Rejected, explained
from adapters.slack.people import People
from adapters.slack.reading import full_text
from core.chat.events import Address, Attachment, Person, Said, message_id
from core.chat.markdown.layout import lay_out
from core.chat.platform import Refused
from core.chat.posts import Bubble, Part, Post, Upload

log = logging.getLogger(__name__)

_PAGE = 200
_BLOCK_ERRORS = {"block_mismatch", "invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long"}


class SlackPlatform:
    def __init__(self, api: Api, people: People) -> None:
        self._api = api
        self._people = people

    def lay_out(self, post: Post) -> Sequence[Part]:
        return lay_out(post, SLACK)

    async def send(self, address: Address, part: Part, *, again: bool) -> str:
        earlier = await self._find(address, part) if again else None
        match part:
            case Upload():
                if not earlier:
                    await files.share(self._api, address, part)
                return ""
            case Bubble():
                post = partial(
                    self._api.client.chat_postMessage,
                    channel=address.channel,
                    thread_ts=address.thread,
                    metadata=writing.metadata(part.marker),
                    unfurl_links=False,
                    unfurl_media=False,
                )
                return message_id(address.channel, earlier or await _write(post, part, "post a message"))

    async def edit(self, address: Address, message_id: str, bubble: Bubble) -> None:
        channel, ts = channel_and_ts(message_id)
        await _write(partial(self._api.client.chat_update, channel=channel, ts=ts), bubble, "edit a message")

    async def acknowledge(self, message_id: str) -> None:
        channel, ts = channel_and_ts(message_id)
        try:
            with explained("add a reaction"):
                await self._api.client.reactions_add(channel=channel, timestamp=ts, name="eyes")
        except Rejected as rejection:
            if rejection.code != "already_reacted":
                raise

    async def history(self, address: Address, before: str, limit: int) -> Sequence[Said]:
        _, latest = channel_and_ts(before)
        kept: deque[Payload] = deque(maxlen=limit)
        async for message in self._thread(address, latest):
            if Decimal(message["ts"]) < Decimal(latest):  # The parent comes back whatever the range.
                kept.append(message)
        return await asyncio.gather(*map(self._said, kept))

    async def download(self, attachment: Attachment) -> bytes:
        return await files.download(self._api, attachment)

    async def name_of(self, person: Person) -> str:
        return person.name or await self._people.name(person.id)

    async def _said(self, message: Payload) -> Said:
        app = message.get("username") or message.get("bot_profile", {}).get("name")
        author = app or (await self._people.name(message["user"]) if "user" in message else "app")
        return Said(author=author, text=full_text(message), own=self._api.me.wrote(message))

    async def _find(self, address: Address, part: Part) -> str | None:
        """The `ts` of the bot's message that already carries this part."""
        try:
            own = [message async for message in self._thread(address) if self._api.me.wrote(message)]
        except Refused as refusal:
            log.warning("A post may appear twice. %s", refusal)
            return None
        for message in own:
            if (
                files.shares(message, part)
                if isinstance(part, Upload)
                else writing.carries(message, part.marker)
            ):
                return str(message["ts"])
        return None

    async def _thread(self, address: Address, latest: str | None = None) -> AsyncIterator[Payload]:
        cursor = None
        while True:
            with explained("read the thread"):
                page = await self._api.client.conversations_replies(
                    channel=address.channel,
                    ts=address.thread,
                    latest=latest,
                    cursor=cursor,
                    limit=_PAGE,
                    include_all_metadata=True,
                )
            for message in page["messages"]:
                if not (cursor and message["ts"] == address.thread):  # Every page repeats the parent.
                    yield message
            if not (cursor := (page["response_metadata"] or {}).get("next_cursor")):
                return


async def _write(call: Callable[..., Awaitable[AsyncSlackResponse]], bubble: Bubble, action: str) -> str:
    """Post or edit, as plain text if Slack rejects the blocks, and return the message's `ts`."""

    async def attempt(content: Payload) -> str:
        with explained(action):
            return str((await call(parse="none", **content))["ts"])

    try:
        return await attempt(writing.as_blocks(bubble))
    except Rejected as rejection:
        if rejection.code not in _BLOCK_ERRORS:
            raise
        log.warning("Slack rejected a message's blocks (%s), so it goes as plain text.", rejection.code)
        return await attempt(writing.as_text(bubble))
