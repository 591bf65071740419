"""Text after parsing and before any platform's markup: lines of styled spans, and code."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

Style = Literal["bold", "italic", "strike"]


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    styles: frozenset[Style] = frozenset()
    code: bool = False
    url: str = ""

    def unlinked(self) -> "Span":
        """A link as plain text, with its target spelt out."""
        text = self.url if self.text in ("", self.url) else f"{self.text} ({self.url})"
        return Span(text, self.styles)


@dataclass(frozen=True, slots=True)
class Line:
    spans: tuple[Span, ...]
    apart: bool = False
    """A blank line precedes it."""
    heading: bool = False
    quoted: bool = False
    depth: int = 0
    """How many list items hold it, not counting one that it starts."""
    item: str = ""
    """For the first line of a list item, its number and full stop, or `BULLET`."""


@dataclass(frozen=True, slots=True)
class Code:
    text: str
    language: str = ""
    apart: bool = False


Block = Line | Code
BULLET = "•"


def merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Join neighbours that look alike, so that escaping sees a whole `@everyone` however it was written."""
    result: list[Span] = []
    for (styles, code, url), alike in groupby(
        (span for span in spans if span.text or span.url), lambda span: (span.styles, span.code, span.url)
    ):
        run = list(alike)
        result += run if url else [Span(plain(run), styles, code)]
    return tuple(result)


def bold(spans: Iterable[Span]) -> list[Span]:
    return [replace(span, styles=span.styles | {"bold"}) for span in spans]


def plain(spans: Iterable[Span]) -> str:
    return "".join(span.text for span in spans)
