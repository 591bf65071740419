"""Reads laid-out posts as a person on each platform would."""

import html
import re

import pytest

from adapters.discord.dialect import DISCORD
from adapters.slack.dialect import SLACK
from core.chat.markdown.layout import lay_out
from core.chat.posts import Bubble, Post, Upload

both_dialects = pytest.mark.parametrize("dialect", [SLACK, DISCORD], ids=["slack", "discord"])


def bubbles(dialect, text="", **fields):
    return [part for part in lay_out(Post(id="p", text=text, **fields), dialect) if isinstance(part, Bubble)]


def uploads(dialect, text="", **fields):
    return [part for part in lay_out(Post(id="p", text=text, **fields), dialect) if isinstance(part, Upload)]


def written(dialect, text):
    (bubble,) = bubbles(dialect, text)
    return bubble.text


def unescaped(dialect, text):
    text = text.replace("\u200b", "")
    return html.unescape(text) if dialect is SLACK else re.sub(r"\\(\W|_)", r"\1", text)


def size(text):
    return len(text.encode("utf-16-le")) // 2
