"""The kinds of value that settings share."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import NoDecode


def _is_http(url: str) -> str:
    if url and not url.startswith(("http://", "https://")):
        raise ValueError("it must start with http:// or https://")
    return url


HttpUrl = Annotated[str, AfterValidator(_is_http)]


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


def plain(name: str, meaning: str, default: str | None = None) -> Any:
    """A setting that keeps its usual name, with no prefix."""
    return Field(default, validation_alias=name, description=meaning, repr=False)
