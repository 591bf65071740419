"""Parses Markdown into blocks. Whatever is not understood stays visible as it was typed."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from core.chat.markdown.blocks import BULLET, Block, Code, Line, Span
from core.chat.markdown.inline import lines_of
from core.chat.markdown.tables import table_blocks

_DEEPEST = 12
_LANGUAGE = re.compile(r"[A-Za-z0-9+#._-]{0,20}")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_LINK_LABEL = re.compile(r"!?\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]\(")
_RULE = Span("─" * 12)


class _Parser(MarkdownIt):
    """Leaves link targets as typed. `core.chat.markdown.inline` decides which of them become links."""

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser drops what lies past its nesting limit, so stop nesting before that."""
    return state.level >= _DEEPEST and paragraph(state, start, end, silent)


def _plain_bracket(state: StateInline, silent: bool) -> bool:
    """Passes over a bracket that starts no link. The parser is slow to find that out among thousands."""
    if not state.src.startswith(("[", "!["), state.pos) or _LINK_LABEL.match(state.src, state.pos):
        return False
    if not silent:
        state.pending += state.src[state.pos]
    state.pos += 1
    return True


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "maxNesting": _DEEPEST + 3})
    parser.enable(["table", "strikethrough"]).disable(["reference", "entity", "lheading", "text_join"])
    parser.block.ruler.before("table", "too_deep", _too_deep)
    parser.inline.ruler.before("link", "plain_bracket", _plain_bracket)
    return parser


def parse(markdown: str) -> Iterator[Block]:
    source = re.split(r"\r\n?|\n", markdown)
    tokens = iter(_parser().parse(markdown))
    quotes = depth = 0
    item = ""
    heading = apart = False

    def line(spans: Sequence[Span]) -> Line:
        nonlocal item, apart
        made = Line(tuple(spans), apart, heading, quotes > 0, depth - bool(item), item)
        item, apart = "", False
        return made

    for token in tokens:
        if token.map and token.type != "inline":
            apart = apart or (token.map[0] > 0 and not source[token.map[0] - 1].strip())
        if item and token.type not in ("paragraph_open", "heading_open", "blockquote_open", "inline"):
            yield line([])
        match token.type:
            case "blockquote_open" | "blockquote_close":
                quotes += token.nesting
            case "heading_open" | "heading_close":
                heading = token.nesting > 0
            case "list_item_open":
                depth += 1
                item = f"{token.info}." if token.info else BULLET
            case "list_item_close":
                depth -= 1
            case "inline":
                yield from map(line, lines_of(token.children or []))
            case "hr":
                yield line([_RULE])
            case "fence" | "code_block":
                language = token.info.strip()
                if not _LANGUAGE.fullmatch(language):
                    yield line([Span(language)])
                    language = ""
                if token.content.strip():
                    yield Code(token.content.strip("\n"), language, apart)
                apart = False
            case "table_open":
                yield from _table(token, list(takewhile(lambda t: t.type != "table_close", tokens)), source)
                apart = True


def _table(table: Token, tokens: Sequence[Token], source: Sequence[str]) -> Iterator[Block]:
    rows: list[list[Sequence[Span]]] = []
    for token in tokens:
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(lines_of(token.children or [])[0])
    typed = source[slice(*table.map or ())]
    # The parser drops the cells of a row that has more than the header.
    if any(len(_CELL_BORDER.findall(row.strip().strip("|"))) >= len(rows[0]) for row in typed):
        yield Code("\n".join(typed), apart=True)
    else:
        yield from table_blocks(rows)
