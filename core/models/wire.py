"""Translates between typed turns and the messages that LiteLLM takes and returns."""

import base64
import json
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from core.models.turns import Image, Reply, System, ToolCall, ToolResult, ToolSpec, Turn, User

Json = dict[str, Any]

_REASONING = ("reasoning_content", "reasoning_items", "thinking_blocks", "provider_specific_fields")
_CALL_SIGNATURES = ("provider_specific_fields", "extra_content")
_EMPTY = "(empty)"
"""Several providers refuse a message with no text."""


def write_tools(tools: Sequence[ToolSpec]) -> Json:
    if not tools:
        return {}
    # Some models refuse any other choice.
    return {"tools": [{"type": "function", "function": t.model_dump()} for t in tools], "tool_choice": "auto"}


def write_turns(turns: Sequence[Turn], model: str, *, sees: bool) -> list[Json]:
    """The conversation as `model` may read it: without another model's reasoning, or images it cannot see."""
    return [_write(turn, model, sees) for turn in turns]


def _write(turn: Turn, model: str, sees: bool) -> Json:
    match turn:
        case System():
            return {"role": "system", "content": turn.text}
        case User(images=()):
            return {"role": "user", "content": _filled(turn.text)}
        case User() if sees:
            text = {"type": "text", "text": _filled(turn.text)}
            return {"role": "user", "content": [text, *map(_write_image, turn.images)]}
        case User():
            return {"role": "user", "content": f"{turn.text}\n\n(Images were attached that you cannot see.)"}
        case ToolResult():
            return {"role": "tool", "tool_call_id": turn.call_id, "content": _filled(turn.text)}
        case Reply():
            return _write_reply(turn, turn.provider_fields if turn.model == model else {})


def _filled(text: str) -> str:
    return text if text.strip() else _EMPTY


def _write_image(image: Image) -> Json:
    url = f"data:{image.media_type};base64,{base64.b64encode(image.content).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def _write_reply(reply: Reply, fields: Json) -> Json:
    fields = json.loads(json.dumps(fields))  # LiteLLM edits what it is given
    message = {"role": "assistant", "content": _filled(reply.text), **fields.get("message", {})}
    if reply.tool_calls:
        message["content"] = reply.text if reply.text.strip() else None
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _an_object(call.arguments)},
                **fields.get("calls", {}).get(call.id, {}),
            }
            for call in reply.tool_calls
        ]
    return message


def _an_object(arguments: str) -> str:
    """Providers parse earlier calls, and refuse the whole conversation over one that is malformed."""
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


def with_call_ids(chunk: Any) -> Any:
    """Some servers stream a tool call without an id, and LiteLLM would drop it."""
    for choice in chunk.choices:
        for call in choice.delta.tool_calls or []:
            if call.function and call.function.name and not call.id:
                call.id = _new_id()
    return chunk


def _new_id() -> str:
    return f"call_{secrets.token_hex(8)}"


def read_reply(choice: Json, turns: Sequence[Turn]) -> Reply:
    message = choice["message"]
    taken = {call.id for turn in turns if isinstance(turn, Reply) for call in turn.tool_calls}
    calls, signatures = [], {}
    for call in message.get("tool_calls") or []:
        call_id = call["id"] if call.get("id") and call["id"] not in taken else _new_id()
        taken.add(call_id)
        name, arguments = call["function"].get("name"), call["function"].get("arguments")
        calls.append(ToolCall(id=call_id, name=name or "unnamed", arguments=arguments or "{}"))
        signatures[call_id] = _present({key: call.get(key) for key in _CALL_SIGNATURES})
    reasoning = {key: message.get(key) for key in _REASONING}
    reasoning["provider_specific_fields"] = _present(reasoning["provider_specific_fields"] or {})
    return Reply(
        text=message.get("content") or "",
        tool_calls=tuple(calls),
        truncated=choice.get("finish_reason") == "length",
        provider_fields=_present({"message": _present(reasoning), "calls": _present(signatures)}),
    )


def _present(fields: Mapping[str, Any]) -> Json:
    return {key: value for key, value in fields.items() if value}
