"""Puts a streamed answer together, with what LiteLLM's own builder loses."""

from typing import Any

from core.models.litellm_setup import load_litellm
from core.models.wire import Json, with_call_ids

_PROGRESS = (
    "content",
    "tool_calls",
    "reasoning_content",
    "reasoning_details",
    "reasoning_items",
    "thinking_blocks",
    "refusal",
)
_GROWING = ("text", "summary")


class StreamedAnswer:
    def __init__(self) -> None:
        self.text = ""
        self._chunks: list[Any] = []
        self._details: list[Json] = []
        self._parts: list[Json] = []
        """Each holds how many thinking blocks opened it, and the text and number of calls that followed."""

    def add(self, chunk: Any) -> bool:
        """Whether the chunk holds more than a sign of life."""
        self._chunks.append(with_call_ids(chunk))
        if not chunk.choices:
            return False
        delta = chunk.choices[0].delta
        self.text += delta.content or ""
        self._note_order(delta)
        for detail in getattr(delta, "reasoning_details", None) or ():
            self._add_detail(dict(detail))
        return any(getattr(delta, field, None) for field in _PROGRESS)

    def response(self) -> Any:
        return load_litellm().stream_chunk_builder(self._chunks)

    def lost_fields(self) -> Json:
        """More fields of the response's message."""
        return {
            **({"reasoning_details": self._details} if self._details else {}),
            **({"parts": self._parts} if len(self._parts) > 1 else {}),
        }

    def _note_order(self, delta: Any) -> None:
        blocks = getattr(delta, "thinking_blocks", None) or ()
        signed = sum(bool(block.get("signature") or block.get("data")) for block in blocks)
        if not self._parts or (signed and (self._parts[-1]["text"] or self._parts[-1]["calls"])):
            self._parts.append({"thinking": 0, "text": "", "calls": 0})
        part = self._parts[-1]
        part["thinking"] += signed
        part["text"] += delta.content or ""
        part["calls"] += sum(bool(call.function and call.function.name) for call in delta.tool_calls or ())

    def _add_detail(self, piece: Json) -> None:
        """OpenRouter streams a block of reasoning in pieces, and wants it back whole."""
        last = self._details[-1] if self._details else {}
        same = all(last.get(key) == piece.get(key) for key in ("type", "index"))
        if not last or not same or "data" in piece or last.get("signature"):
            self._details.append(piece)
            return
        for key, value in piece.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in _GROWING else value
