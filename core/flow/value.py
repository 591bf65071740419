"""The base of every immutable value that is stored or passed between layers."""

from collections.abc import Callable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """Being frozen, it is shared by the copies of what holds it. A run is copied at every signal."""
        return super().__deepcopy__() if memo is None else self


def well_formed(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot. It becomes a replacement character."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def with_texts(value: Any, changed: Callable[[str], str]) -> Any:
    """A copy of a value or of plain data, in which every text is `changed`, however deep it lies."""
    match value:
        case BaseModel():
            return value.model_copy(update={name: with_texts(field, changed) for name, field in value})
        case dict():
            return {with_texts(key, changed): with_texts(item, changed) for key, item in value.items()}
        case list() | tuple() | frozenset():
            return type(value)(with_texts(item, changed) for item in value)
    return changed(value) if type(value) is str else value
