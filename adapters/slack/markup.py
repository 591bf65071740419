"""Slack's mrkdwn, back to what its author typed."""

import re
from collections.abc import Mapping
from xml.sax.saxutils import unescape

_ANGLED = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


def mentions(text: str, user: str) -> bool:
    return f"<@{user}>" in text or f"<@{user}|" in text


def without_mention(text: str, user: str) -> str:
    mention = rf"<@{user}(?:\|[^<>]*)?>"
    text = re.sub(rf"\A\s*{mention}[:,](?=\s)", "", text)
    # One of the spaces around the mention goes with it. Other white space may be indentation.
    return re.sub(rf"(?<!\S){mention}[ \xa0]|[ \xa0]?{mention}", "", text).strip()


def as_typed(text: str, names: Mapping[str, str] = {}) -> str:
    """`names` are people's, by id."""
    return unescape(_ANGLED.sub(lambda match: _unangled(match[1], match[2], names), text))


def link(url: str, label: str | None) -> str:
    # Slack links whatever looks like an address, file names such as setup.py included.
    if label and url in ("", label, f"http://{label}", f"https://{label}", f"mailto:{label}", f"tel:{label}"):
        return label
    return f"{label} ({url})" if label else url


def _unangled(target: str, label: str | None, names: Mapping[str, str]) -> str:
    if target[0] in "@#":
        return target[0] + (label or names.get(target[1:], target[1:]))
    if target[0] == "!":
        return label or f"@{target[1:]}"
    return link(target, label)
