"""Slack's mrkdwn, and the limits of the blocks that hold it."""

from core.chat.markdown.dialect import BREAK, Dialect

SLACK = Dialect(
    text_limit=3000,
    card_text_limit=3000,
    title_limit=150,
    footer_limit=300,
    file_limit=1000**3,
    entities=str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"}),
    backslashed=None,
    marks={"bold": "*", "italic": "_", "strike": "~"},
    link="<{url}|{label}>",
    code_with_backticks=f"```{BREAK}{{}}{BREAK}```",
    names_languages=False,
    heading="",
    bullet="•",
    indent="    ",
)
