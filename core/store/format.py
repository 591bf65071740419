"""How values are written to Redis: JSON in an envelope that names its format."""

from functools import cache
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic_core import from_json

FORMAT = 1
_OPENING = b'{"format":%d,"value":' % FORMAT


class StoreError(Exception):
    """Its message names the cause and the fix."""


def dump(value: BaseModel) -> bytes:
    return _OPENING + value.model_dump_json().encode() + b"}"


def load(kind: Any, stored: bytes) -> Any:
    if not stored.startswith(_OPENING):
        raise StoreError(
            f"Redis holds data in format {from_json(stored)['format']}, and this Mastermind reads format "
            f"{FORMAT}. Upgrade it to the version that wrote the data."
        )
    return _adapter(kind).validate_json(stored[len(_OPENING) : -1])


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
