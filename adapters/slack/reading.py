"""What a Slack message shows. Mentions, earlier messages and linked ones are all read here."""

import asyncio
import json
import re
from collections.abc import Mapping

from adapters.content import Content
from adapters.slack import files
from adapters.slack.api import Api, Payload
from adapters.slack.blocks import Blocks
from adapters.slack.markup import as_typed, link, mentions, without_mention
from adapters.slack.people import People
from core.chat.events import Quote, Said, Unread, message_id

_PERSON = re.compile(r'(?:<@|"user_id": ")([UW][A-Z0-9]+)')
_NAMES = 20
"""How many of the people that one message mentions are looked up."""
_GONE = ("tombstone", "hidden_by_limit")


def is_forward(attachment: Payload) -> bool:
    """Slack gives a forwarded message and the preview of a linked one the same shape."""
    return any(attachment.get(flag) for flag in ("is_share", "is_msg_unfurl", "is_reply_unfurl"))


def addresses(message: Payload, user: str) -> bool:
    """Whether its author mentions the user, which a message that they only pass on does not count for."""
    own = [
        attachment
        for attachment in message.get("attachments") or ()
        if not (is_forward(attachment) or _previewed(attachment))
    ]
    shown = json.dumps([message.get("text"), message.get("blocks"), own])
    return mentions(shown, user) or f'"user_id": "{user}"' in shown


def _previewed(attachment: Payload) -> str:
    return next(filter(None, map(attachment.get, ("from_url", "original_url", "app_unfurl_url"))), "")


class Reader:
    def __init__(self, api: Api, people: People) -> None:
        self._api = api
        self._people = people

    async def mention(self, message: Payload) -> Content:
        return await self._content(message, await self._names_in(message), to_bot=True)

    async def said(self, channel: str, message: Payload) -> Said:
        user, own = message.get("user", ""), self._api.me.wrote(message)
        if own:  # Its buttons and its notification's text add nothing.
            blocks = [block for block in message.get("blocks") or () if block["type"] != "actions"]
            message = message | ({"blocks": blocks, "text": ""} if blocks else {})
        app = message.get("username") or (message.get("bot_profile") or {}).get("name")
        by_person = user and not own and not await self._people.is_app(message)
        author = (None if by_person else app) or (await self._people.name(user) if user else "app")
        content = await self._content(message, await self._names_in(message))
        to_bot = addresses(message, self._api.me.user)
        return content.said(
            author,
            own=own,
            bot=not by_person,
            to_bot=to_bot,
            id=message_id(channel, message["ts"]),
            author_id=user,
        )

    async def _names_in(self, message: Payload) -> dict[str, str]:
        me = self._api.me
        users = [user for user in dict.fromkeys(_PERSON.findall(json.dumps(message))) if user != me.user]
        names = await asyncio.gather(*map(self._people.name, users[:_NAMES]))
        return dict(zip(users, names, strict=False)) | {me.user: me.name}

    async def _content(self, message: Payload, names: Mapping[str, str], *, to_bot: bool = False) -> Content:
        text, blocks, reader = message.get("text") or "", message.get("blocks") or [], Blocks(names)
        content = Content(as_typed(without_mention(text, self._api.me.user) if to_bot else text, names))
        if text and not message.get("bot_id"):  # What a person typed comes twice: as text and as rich text.
            blocks = [block for block in blocks if block.get("type") != "rich_text"]
        shown = reader.text(blocks)
        if shown.strip() not in (content.typed, as_typed(text, names).strip()):
            content.show(shown)
        for attachment in message.get("attachments") or ():
            if is_forward(attachment):
                other, url = await self._forwarded(attachment, names), _previewed(attachment)
                content.quote("forward" if attachment.get("is_share") else "link", other, url)
            elif url := _previewed(attachment):
                text = attachment_text(attachment, Blocks(names), names)  # Its pictures are decoration.
                content.quotes.append(Quote(kind="preview", text=text or url, url=url))
            else:
                content.show(attachment_text(attachment, reader, names))
        content.unread += reader.unread
        for file in message.get("files") or ():
            await self._add_file(content, file)
        return content

    async def _forwarded(self, attachment: Payload, names: Mapping[str, str]) -> Said:
        original = {key: attachment.get(key) for key in ("text", "blocks", "attachments", "files")}
        for holder in attachment.get("message_blocks") or ():
            inner = holder.get("message") or {}
            original |= {key: inner[key] for key in original if inner.get(key)}
            if inner.get("blocks") and all(block.get("type") == "rich_text" for block in inner["blocks"]):
                original["text"] = ""  # Slack may cut the text short, and keeps the blocks whole.
        if not any(original.values()):
            original["text"] = attachment.get("fallback")
        author = attachment.get("author_name") or attachment.get("author_subname")
        if not author and attachment.get("author_id"):
            author = await self._people.name(attachment["author_id"])
        return (await self._content(original, names)).said(author or "")

    async def _add_file(self, content: Content, file: Payload) -> None:
        name = file.get("title") or file.get("name") or file["id"]
        if file.get("mode") in _GONE:
            content.unread.append(Unread(cause="deleted", name=name))
        elif file.get("is_external") or file.get("filetype") in ("quip", "canvas", "list"):
            content.show(link(file.get("external_url") or file.get("permalink", ""), name))
            content.unread.append(Unread(cause="kind", name=name))
        elif file.get("mode") == "email" and file.get("plain_text"):
            sender = ", ".join(entry.get("original", "") for entry in file.get("from", ()))
            text = f"{file.get('subject', name)}\n{file['plain_text']}"
            content.quotes.append(Quote(kind="forward", author=sender, text=text))
            content.unread += [
                Unread(cause="kind", name=part.get("filename", name)) for part in file.get("attachments", ())
            ]
        else:
            spoken = (file.get("transcription") or {}).get("preview") or {}
            content.show(spoken.get("content", "") + " […]" * bool(spoken.get("has_more")))
            content.attachments.append(await files.describe(self._api, file))


def attachment_text(attachment: Payload, reader: Blocks, names: Mapping[str, str]) -> str:
    """The older form of an app's post, and the place where Slack puts a pasted table."""
    lines = [
        attachment.get("pretext"),
        attachment.get("author_name"),
        link(attachment.get("title_link") or "", attachment.get("title")),
        attachment.get("text"),
        *(f"{field.get('title', '')}: {field.get('value', '')}" for field in attachment.get("fields") or ()),
        *(
            f"[{link(action.get('url', ''), action.get('text'))}]"
            for action in attachment.get("actions") or ()
        ),
        attachment.get("footer"),
    ]
    if attachment.get("image_url"):
        reader.unread.append(Unread(cause="kind", name="image"))
    texts = [as_typed("\n".join(filter(None, lines)), names), reader.text(attachment.get("blocks") or ())]
    return "\n".join(filter(None, texts)) or as_typed(attachment.get("fallback") or "", names)
