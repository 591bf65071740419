"""Counts tokens offline, with one tokenizer for every model, so that a budget means the same everywhere."""

import re
from functools import cache
from typing import Any

from core.models.litellm_setup import load_litellm

_SLICE = re.compile(r".{1,2000}(?:(?<=\S)(?= )|\Z)|.{2000}", re.S)
"""What is encoded at a time, ending at a word where it can. The tokenizer is slow on a long unbroken run."""


@cache
def _encoding() -> Any:
    """Loaded on first use: it takes 40 MB, which a bot that only answers questions never needs."""
    load_litellm()
    from litellm.litellm_core_utils.default_encoding import encoding  # LiteLLM ships its vocabulary

    return encoding


def count_tokens(text: str) -> int:
    return sum(len(_encoding().encode_ordinary(piece)) for piece in _SLICE.findall(text))


def cut_to_tokens(text: str, limit: int) -> str:
    """The opening of the text that fits in `limit` tokens."""
    left = max(limit, 0)
    for piece in _SLICE.finditer(text):
        start, tokens = piece.start(), _encoding().encode_ordinary(piece[0])
        if len(tokens) > left:
            end = start + len(_encoding().decode(tokens[:left], errors="ignore"))
            while count_tokens(text[start:end]) > left:  # a word cut short can take more tokens
                end -= 1
            return text[:end]
        left -= len(tokens)
    return text
