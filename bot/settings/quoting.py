"""Quotes in `.env`, which python-dotenv removes and `docker --env-file` and `kubectl` do not."""

import io
import os
import re
from collections.abc import Collection

from dotenv import dotenv_values

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", re.S)
_PROVIDERS = ("_API_KEY", "_API_BASE")


def written(value: str) -> str:
    """In quotes only where a reader would otherwise take it for something else."""
    if value.isprintable() and not re.search(r"""^[\s'"#]|\s$|\s#|\$""", value):
        return value
    # python-dotenv expands ${NAME} even in single quotes, and `${:-$}` is its way to write a plain $.
    return "'" + re.sub(r"(['\\])", r"\\\1", value).replace("${", "${:-$}{") + "'"


def unquote_environment(variables: Collection[str]) -> None:
    """Gives these, and the providers' keys, the values that they would have had from `.env`."""
    for name, value in list(os.environ.items()):
        if (name in variables or name.endswith(_PROVIDERS)) and _QUOTED.fullmatch(value):
            os.environ[name] = dotenv_values(stream=io.StringIO(f"VALUE={value}"))["VALUE"] or ""
