"""Slack's form of a message, back to what its author wrote."""

import re
from collections.abc import Iterator
from xml.sax.saxutils import unescape

from adapters.slack.api import Payload

_ANGLED = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


def mentions(text: str, user: str) -> bool:
    return f"<@{user}>" in text or f"<@{user}|" in text


def without_mention(text: str, user: str) -> str:
    mention = rf"<@{user}(?:\|[^<>]*)?>"
    text = re.sub(rf"\A\s*{mention}[:,](?=\s)", "", text)
    # One of the spaces around the mention goes with it. Other white space may be indentation.
    return re.sub(rf"(?<!\S){mention}[ \xa0]|[ \xa0]?{mention}", "", text).strip()


def as_typed(text: str) -> str:
    return unescape(_ANGLED.sub(_unangled, text))


def _unangled(match: re.Match[str]) -> str:
    target, label = match.groups()
    if target[0] in "@#":
        return target[0] + (label or target[1:])
    if target[0] == "!":
        return label or f"@{target[1:]}"
    # Slack links whatever looks like an address, file names such as setup.py included.
    if label and target in (label, f"http://{label}", f"https://{label}", f"mailto:{label}", f"tel:{label}"):
        return label
    return f"{label} ({target})" if label else target


def full_text(message: Payload) -> str:
    """Apps put their content in blocks and attachments, and only a summary in `text`."""
    pieces = list(_block_texts(message)) or [message.get("text", "")]
    for attachment in message.get("attachments", ()):
        own = [attachment[key] for key in ("pretext", "title", "text") if attachment.get(key)]
        fields = [f"{field.get('title')}: {field.get('value')}" for field in attachment.get("fields", ())]
        pieces += [*own, *fields, *_block_texts(attachment)] or [attachment.get("fallback", "")]
    pieces += [f"[{file['name']}]" for file in message.get("files", ()) if file.get("name")]
    return as_typed("\n".join(filter(None, pieces)))


def _block_texts(holder: Payload) -> Iterator[str]:
    for block in holder.get("blocks", ()):
        if block["type"] in ("header", "section", "context"):
            items = [block.get("text", {}), *block.get("fields", ()), *block.get("elements", ())]
            yield from (item["text"] for item in items if "text" in item)
