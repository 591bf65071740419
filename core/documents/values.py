"""What reading a document gives, and its limits."""

from dataclasses import dataclass
from typing import Literal

CHARACTERS = 200_000
FILE_MB = 25
UNPACKED_MB = 100
MEMORY_MB = 768
CPU_SECONDS = 10

Cause = Literal["damaged", "encrypted", "scanned", "enormous", "unsupported"]

_EXPLANATIONS: dict[Cause, str] = {
    "damaged": "it is damaged",
    "encrypted": "it is protected by a password",
    "scanned": "it holds only pictures, as a scan does, and no text",
    "enormous": f"it is too large to read in {CPU_SECONDS} seconds and {MEMORY_MB} MB of memory",
    "unsupported": "its format is not PDF, .docx or a spreadsheet",
}


@dataclass(frozen=True)
class Extract:
    text: str
    """About `CHARACTERS` at most. It says in place what was left out."""
    cut: bool = False
    """The document has more text than this."""
    pictures: int = 0
    """Scanned pages and pictures, of which nothing was read."""


class DocumentError(Exception):
    """Its message completes "The file cannot be read: "."""

    def __init__(self, cause: Cause) -> None:
        super().__init__(_EXPLANATIONS[cause])
        self.cause = cause
