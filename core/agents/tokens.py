"""Counts tokens offline, with one tokenizer for every model, so that a budget means the same everywhere."""

from functools import cache
from typing import Any

from core.agents.library import load_litellm

_SLICE = 2000
"""Characters encoded at a time. The tokenizer is slow on a very long run without a space."""


@cache
def _encoding() -> Any:
    """Loaded on first use: it takes 40 MB, which a bot that only answers questions never needs."""
    load_litellm()
    from litellm.litellm_core_utils.default_encoding import encoding  # LiteLLM ships its vocabulary

    return encoding


def count_tokens(text: str) -> int:
    starts = range(0, len(text), _SLICE)
    return sum(len(_encoding().encode_ordinary(text[start : start + _SLICE])) for start in starts)


def cut_to_tokens(text: str, limit: int) -> str:
    """The opening of the text that fits in `limit` tokens."""
    left = max(limit, 0)
    for start in range(0, len(text), _SLICE):
        tokens = _encoding().encode_ordinary(text[start : start + _SLICE])
        if len(tokens) > left:
            end = start + len(_encoding().decode(tokens[:left], errors="ignore"))
            while count_tokens(text[start:end]) > left:  # a word cut short can take more tokens
                end -= 1
            return text[:end]
        left -= len(tokens)
    return text
