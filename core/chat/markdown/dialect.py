"""A platform's markup and limits, as data, and how blocks are written in it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from urllib.parse import quote

from core.chat.markdown.blocks import BULLET, Block, Code, Line, Span, Style, bold, merged

BREAK = "\u200b"
"""Invisible, and keeps the characters on either side of it from being read together."""

_PING = re.compile(r"@(?=everyone|here|channel|group)|<@|<!(?=channel|here|everyone|group|subteam)", re.I)
_UNSAFE_IN_URL = re.compile(r"[\s<>|`\\]|@(?=everyone|here|channel|group)", re.I)
_STYLES: tuple[Style, ...] = ("bold", "italic", "strike")


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """Limits on text are in UTF-16 units, after escaping."""

    text_limit: int
    card_text_limit: int
    title_limit: int
    footer_limit: int
    file_limit: int
    entities: Mapping[int, str]
    """A `str.translate` table for everything, code included."""
    backslashed: re.Pattern[str] | None
    """What needs a backslash before it outside code, if the platform has such escapes."""
    marks: Mapping[Style, str]
    link: str
    """A format with `url` and `label`."""
    code_with_backticks: str
    """A format for inline code that holds a backtick."""
    names_languages: bool
    heading: str
    """What starts a heading. Without it, headings are bold."""
    bullet: str
    indent: str


def units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def disarm(text: str, dialect: Dialect) -> str:
    """Text for a place where the platform reads no styles."""
    return _PING.sub(rf"\g<0>{BREAK}", text).translate(dialect.entities)


def escape(text: str, dialect: Dialect) -> str:
    """Text that shows as it is and pings nobody."""
    if dialect.backslashed:
        text = dialect.backslashed.sub(r"\\\g<0>", text)
    return disarm(text, dialect).replace("`", f"`{BREAK}")


def write(block: Block, dialect: Dialect) -> str:
    """The block in the platform's markup, with every style and fence that it opens closed."""
    match block:
        case Code():
            language = block.language if dialect.names_languages else ""
            code = re.sub("`{3,}", lambda run: BREAK.join(run[0]), block.text)
            return f"```{language}\n{code.translate(dialect.entities)}\n```"
        case Line():
            spans = merged(bold(block.spans)) if block.heading and not dialect.heading else block.spans
            item = dialect.bullet if block.item == BULLET else block.item
            return "".join(
                (
                    "> " if block.quoted else "",
                    dialect.indent * block.depth,
                    f"{item} " if item else "",
                    dialect.heading if block.heading and spans else "",
                    _styled(spans, _STYLES, dialect),
                )
            )


def _styled(spans: Sequence[Span], styles: Sequence[Style], dialect: Dialect) -> str:
    if not styles:
        return "".join(_span(span, dialect) for span in spans)
    pieces: list[str] = []
    for marked, group in groupby(spans, lambda span: styles[0] in span.styles):
        text = _styled(list(group), styles[1:], dialect)
        if marked and (core := text.strip()):
            mark = dialect.marks[styles[0]]
            text = text.replace(core, f"{mark}{core}{mark}", 1)
        # Slack sees a mark only at the edge of a word, and Chinese has no spaces to make one.
        if pieces and (edge := pieces[-1][-1:] + text[:1]) == edge.strip() and any(map(str.isalnum, edge)):
            pieces.append(BREAK)
        pieces.append(text)
    return "".join(pieces)


def _span(span: Span, dialect: Dialect) -> str:
    if span.code:
        code = span.text.translate(dialect.entities)
        if "`" in code:
            return dialect.code_with_backticks.format(re.sub("`(?=`)", f"`{BREAK}", code))
        return f"`{code}`"
    if not span.url:
        return escape(span.text, dialect)
    url = _UNSAFE_IN_URL.sub(lambda found: quote(found[0]), span.url).translate(dialect.entities)
    if span.text == span.url:
        return f"<{url}>"
    label = escape(span.text, dialect)
    if "[" in label or "]" in label:  # a bracket would end the label early
        return f"{label} (<{url}>)"
    return dialect.link.format(url=url, label=label)
