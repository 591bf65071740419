"""Reads a call's arguments, accepting every slip whose meaning is plain."""

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from core.tools.schemas import spec_of
from core.tools.toolset import ToolError

T = TypeVar("T", bound=BaseModel)

_SYNONYMS = {
    "path": ("file", "filepath", "filename", "dir", "directory", "folder", "source", "src", "from"),
    "to": ("destination", "dest", "newpath", "target"),
    "old": ("oldstring", "oldstr", "oldtext"),
    "new": ("newstring", "newstr", "newtext"),
    "all": ("replaceall",),
    "content": ("contents", "text", "filetext"),
    "command": ("cmd",),
    "pattern": ("query", "regex"),
    "glob": ("include",),
    "options": ("choices",),
    "start_line": ("start", "linestart"),
    "end_line": ("end", "lineend"),
    "name": ("skill",),
}
"""What other agents' tools call the same argument."""
_REMARKS = {"description", "explanation", "reason", "timeout"}
"""Arguments of other agents' tools that make no difference to what a call does."""
_WRAPPERS = {"arguments", "parameters", "input", "properties"}


def parse_arguments(tool: str, arguments: type[T], written: str) -> T:
    """Raises `ToolError`, saying what the tool takes."""
    usage = f"Call {tool} with a JSON object of: {', '.join(arguments.model_fields)}."
    try:
        given = read_json(written, spec_of(tool, arguments).parameters)
    except ValueError as error:
        raise ToolError(f"The arguments are not valid JSON ({error}). {usage}") from None
    if not isinstance(given, dict):
        raise ToolError(usage)
    if unknown := given.keys() - arguments.model_fields.keys() - _REMARKS:
        raise ToolError(f"There is no argument `{min(unknown)}`. {usage}")
    try:
        return arguments.model_validate(given)
    except ValidationError as error:
        faults = "; ".join(f"`{'.'.join(map(str, f['loc']))}`: {f['msg']}" for f in error.errors())
        raise ToolError(f"{faults}. {usage}") from None


def read_json(written: str, schema: Mapping[str, Any]) -> Any:
    """What was written, brought as near to a JSON schema as its meaning allows. Raises `ValueError`."""
    try:
        return _mended(json.loads(written.strip() or "{}", strict=False), schema)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _mended(value: Any, schema: Any) -> Any:
    if not isinstance(schema, Mapping):
        return value
    kind = schema.get("type")
    if isinstance(value, str) and kind in ("array", "object") and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            value = json.loads(value, strict=False)
    match kind, value:
        case "object", dict() if "properties" in schema:
            return _mended_fields(value, schema["properties"])
        case "array", list():
            return [_mended(item, schema.get("items")) for item in value if item is not None]
        case "array", _:
            return [] if value == "" else [_mended(value, schema.get("items"))]
        case _, str() if "enum" in schema:
            return next((name for name in schema["enum"] if _bare(str(name)) == _bare(value)), value)
        case "string", list() if all(isinstance(line, str) for line in value):
            return "\n".join(value)
        case "string", int() | float() if not isinstance(value, bool):
            return str(value)
    return value


def _mended_fields(given: dict[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    if len(given) == 1 and (key := next(iter(given))) in _WRAPPERS - fields.keys():
        inner = _mended(given[key], {"type": "object"})
        given = inner if isinstance(inner, dict) else given
    names = {other: name for name in fields for other in _SYNONYMS.get(name, ())}
    names |= {_bare(name): name for name in fields}
    mended = {}
    for key, value in given.items():
        meant = key if key in fields else names.get(_bare(key), key)
        name = key if meant in given else meant
        schema = fields.get(name)
        if name == "command" and isinstance(value, list) and len(value) > 1 and " " not in str(value[0]):
            value = shlex.join(map(str, value))  # A program and its arguments, not lines.
        takes_text = not isinstance(schema, Mapping) or schema.get("type", "string") == "string"
        if value is not None and (takes_text or value not in ("", "null", "None")):
            mended[name] = _mended(value, schema)
    return mended


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
