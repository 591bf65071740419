"""Brings stored values up to date as they are read. There is one function for each step between formats.

A function gets the type that is being read and the value as plain JSON data, and returns the data for the
next format. A new field with a default needs no step.
"""

from collections.abc import Callable
from typing import Any

from core.store.patches import StoredPatch


def _from_format_1(kind: Any, value: Any) -> Any:
    if kind is StoredPatch:
        return value | {part: {"inline": value.get(part, "")} for part in ("patch", "delivered")}
    return value


MIGRATIONS: dict[int, Callable[[Any, Any], Any]] = {1: _from_format_1}
"""By the format that each one reads."""
