"""Bytes as text, and back again in the same form."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass

UNKNOWN = "ascii"
"""The encoding of text whose other bytes are carried along unread."""
WESTERN = "cp1252"
_ENCODINGS = [
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(
        "cp1250",
        "cp1251",
        WESTERN,
        "cp1253",
        "cp1254",
        "cp1255",
        "cp1256",
        "gb18030",
        "big5",
        "cp932",
        "cp949",
    ),
]
"""What Windows saves besides UTF-8. With every encoding allowed, a short file is taken for a rare one."""
_WESTERN_ODDS = 3
"""A few accents fit several code pages about equally, and this one is the commonest."""
_TERMINAL_CODE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[ -/]*[0-~])")  # ECMA-48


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
    """In its likeliest encoding, which gives the same bytes back. None for binary data."""
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):  # Nearly every file, and a search reads them all.
            bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
            return Document(data.removeprefix(bom).decode(), bom=bom)
    if encoding := _likeliest_encoding(data):
        bom = b""
        if encoding in ("utf-16", "utf-32"):
            encoding += "-le" if data.startswith(codecs.BOM_LE) else "-be"
            bom = "\ufeff".encode(encoding)
        with suppress(UnicodeError):
            document = Document(data.removeprefix(bom).decode(encoding), encoding, bom)
            if "\0" not in document.text and document.encode(document.text) == data:
                return document
    return None if b"\0" in data else _unread(data)


def as_editable(data: bytes) -> Document | None:
    """For a repository's file. A wrong guess would spoil it, so only Unicode and Western text is read."""
    document = as_document(data)
    return (
        _unread(data) if document and not (document.is_unicode or document.encoding == WESTERN) else document
    )


def _likeliest_encoding(data: bytes) -> str | None:
    from chardet import detect_all

    if b"\0" not in data:  # Many plain lines would outweigh the few that tell.
        data = b"\n".join(line for line in data.split(b"\n") if not line.isascii())
    guesses = detect_all(
        data, ignore_threshold=True, include_encodings=_ENCODINGS, max_bytes=len(data), compat_names=False
    )
    odds = {WESTERN: _WESTERN_ODDS}
    return max(guesses, key=lambda guess: guess["confidence"] * odds.get(guess["encoding"] or "", 1))[
        "encoding"
    ]


def _unread(data: bytes) -> Document:
    return Document(data.decode(UNKNOWN, "surrogateescape"), UNKNOWN)


def lines_of(text: str) -> list[str]:
    """As git and editors count them."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def as_text(data: bytes) -> str | None:
    """None for binary data."""
    document = as_document(data)
    return document.shown if document else None


def clip(text: str, limit: int) -> str:
    """Keeps the start and the end. The note between them is not counted in `limit`."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half} characters left out …]\n{text[len(text) - half :]}"


def without_terminal_codes(text: str) -> str:
    """Without colours, cursor moves, links and character sets. Not every program honours NO_COLOR."""
    return _TERMINAL_CODE.sub("", text)
