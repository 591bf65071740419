"""What an examination yields."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Diagnosis:
    grade: Literal["ok", "warn", "FAIL"]
    """A warning is about something that works, but less well than it could."""
    text: str


Diagnoses = AsyncIterator[Diagnosis]
