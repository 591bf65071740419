"""Bytes as text, and back again in the same form."""

import codecs
import math
import re
from dataclasses import dataclass

from charset_normalizer import from_bytes

# With every encoding allowed, valid UTF-8 that is rich in symbols is taken for Cyrillic or Japanese.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
UNKNOWN = "ascii"
"""The encoding of text whose other bytes are carried along unread."""
_DOUBTFUL = re.compile(r"[^\0-\x7f]{2}")
"""Nearly any bytes pass for cp1252. Where its accents come in a row, they may as well be Chinese or Greek."""


@dataclass(frozen=True)
class Document:
    text: str
    encoding: str = "utf_8"
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(
            self.encoding, "surrogateescape" if self.encoding == UNKNOWN else "strict"
        )

    @property
    def is_unicode(self) -> bool:
        return self.encoding.startswith("utf")

    @property
    def shown(self) -> str:
        """With \\xNN for each byte that could not be read."""
        unread = self.encoding == UNKNOWN
        return self.encode(self.text).decode(UNKNOWN, "backslashreplace") if unread else self.text

    def with_line_endings(self, text: str) -> str:
        """New text, with the line ending that most of this document has."""
        if "\n" not in self.text:
            return text
        ending = "\r\n" if 2 * self.text.count("\r\n") > self.text.count("\n") else "\n"
        return text.replace("\r\n", "\n").replace("\n", ending)


def as_document(data: bytes) -> Document | None:
    # Source code looks like noise to the library, and often mentions a charset that is not its own.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None or "\0" in str(match):
        return None
    encoding = match.encoding
    if encoding in ("utf_16", "utf_32"):
        encoding += "_le" if data.startswith(codecs.BOM_LE) else "_be"
    return Document(str(match), encoding, "\ufeff".encode(encoding) if match.bom else b"")


def as_editable(data: bytes) -> Document | None:
    """Like `as_document`, but text in an encoding that is in doubt keeps its bytes unread."""
    if data.isascii() and b"\0" not in data:  # Most of a repository, and a search reads all of it.
        return Document(data.decode())
    document = as_document(data)
    if document and (document.is_unicode or not _DOUBTFUL.search(document.text)):
        return document
    return None if b"\0" in data else Document(data.decode(UNKNOWN, "surrogateescape"), UNKNOWN)


def lines_of(text: str) -> list[str]:
    """As git and editors count them."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def as_text(data: bytes) -> str | None:
    """None for binary data."""
    document = as_document(data)
    return document.text if document else None


def clip(text: str, limit: int) -> str:
    """Keeps the start and the end. The note between them is not counted in `limit`."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half} characters left out …]\n{text[len(text) - half :]}"
