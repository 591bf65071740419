"""Describes a tool or a report to a model, from the pydantic class of its arguments."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from core.models.turns import ToolSpec


class _Compact(GenerateJsonSchema):
    """Leaves out titles, defaults and bounds, which cost tokens on every call."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return {key: value for key, value in super().model_schema(schema).items() if key != "title"}

    def update_with_validations(self, json_schema: Any, core_schema: Any, mapping: Any) -> None:
        pass


@cache
def spec_of(name: str, arguments: type[BaseModel], without: frozenset[str] = frozenset()) -> ToolSpec:
    """The class's docstring is the description. The optional fields in `without` are not offered."""
    schema = arguments.model_json_schema(schema_generator=_Compact)
    description = " ".join(schema.pop("description", "").split())
    schema["properties"] = {key: value for key, value in schema["properties"].items() if key not in without}
    definitions = schema.pop("$defs", {})
    return ToolSpec(name=name, description=description, parameters=_inlined(schema, definitions))


def _inlined(node: Any, definitions: Mapping[str, Any]) -> Any:
    """Some providers refuse references."""
    match node:
        case {"$ref": str(reference), **rest}:
            return _inlined(definitions[reference.rpartition("/")[2]] | rest, definitions)
        case dict():
            return {key: _inlined(value, definitions) for key, value in node.items()}
        case list():
            return [_inlined(value, definitions) for value in node]
    return node
