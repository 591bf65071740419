"""Discord's Markdown, and the limits of messages and embeds."""

import re

from core.chat.markdown.dialect import Dialect

_MARKUP = re.compile(
    r"""
      [\\*`]
    | (?<![A-Za-z0-9])_ | _(?![A-Za-z0-9])  # inside a word an underscore is plain
    | ~(?=~|$) | (?<=~)~ | ^~
    | \|(?=\|) | (?<=\|)\|                  # a spoiler
    | (?<=\])\(                             # a masked link
    | <(?=[\#/:]|[at]:)                     # a channel, command, emoji or time
    | ^(?:\#(?=\#*\ ) | >(?=>*\ ) | -(?=\#\ ))
    """,
    re.VERBOSE,
)

DISCORD = Dialect(
    text_limit=1690,  # a message's 2,000, less the footer that shares it
    card_text_limit=4000,
    title_limit=256,
    footer_limit=300,
    file_limit=10 * 1024**2,
    entities={},
    backslashed=_MARKUP,
    marks={"bold": "**", "italic": "*", "strike": "~~"},
    link="[{label}](<{url}>)",
    code_with_backticks="`` {} ``",
    names_languages=True,
    heading="### ",
    bullet="-",
    indent="   ",
)
