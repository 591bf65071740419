"""What is known about a configured model without asking its provider: route, abilities and price."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from core.flow.spend import Spend
from core.models.config import ModelConfig, ModelOptions, Price
from core.models.litellm_setup import load_litellm

DEFAULT_CONTEXT = 32_000
CRITIC_EFFORT = "high"
_OLLAMA_CONTEXT = 8192
_OLLAMA_OWN_CONTEXT = 4096
"""What Ollama gives a request that cannot ask for more, as one to its OpenAI-compatible endpoint cannot."""
_UNLIMITED_BY_DEFAULT = ("openai", "azure", "gemini", "ollama", "ollama_chat", "openrouter")
"""They write up to the model's limit unasked, and some hold a stated limit against the rate or credit."""
_KEYS_FOR_OWN_SERVERS = ("azure", "bedrock", "vertex_ai", "hosted_vllm", "litellm_proxy", "ollama")
"""Providers whose usual credentials are meant for an address that the operator gives."""
_RESPONSES_FROM = (5, 6)
"""From this version on, GPT models call tools only through the Responses API."""
_NO_OPTIONS = ModelOptions()


@dataclass(frozen=True)
class ModelFacts:
    name: str
    provider: str
    """Empty if LiteLLM cannot tell."""
    missing_keys: tuple[str, ...]
    parameters: dict[str, Any] = field(repr=False)
    context_tokens: int
    sees: bool
    table_key: str | None
    price: Price | None
    reasons: bool = False
    retires: date | None = None
    successor: str | None = None
    own: ModelOptions = _NO_OPTIONS

    @property
    def usable(self) -> bool:
        return bool(self.provider) and not self.missing_keys

    @property
    def is_claude(self) -> bool:
        return self.provider == "anthropic" or "claude" in f"{self.name} {self.table_key}".lower()

    def spend(self, usage: Any) -> Spend:
        read, written = usage.prompt_tokens, usage.completion_tokens
        dollars = 0.0
        if self.price:
            dollars = (read * self.price.input + written * self.price.output) / 1e6
        elif self.provider == "openrouter" and getattr(usage, "cost", None):
            dollars = float(usage.cost)
        elif self.table_key:
            litellm = load_litellm()
            with suppress(Exception):  # LiteLLM raises a bare Exception for a row that it cannot price
                dollars = sum(litellm.cost_per_token(self.table_key, read, written, usage_object=usage))
        unpriced = 0 if dollars else read + written  # A price of zero must not lift every cap.
        return Spend(
            calls=1, input_tokens=read, output_tokens=written, dollars=dollars, unpriced_tokens=unpriced
        )


def look_up(name: str, config: ModelConfig, own: ModelOptions = _NO_OPTIONS) -> ModelFacts:
    litellm = load_litellm()
    try:
        model, provider, *_ = litellm.get_llm_provider(name)
    except litellm.BadRequestError:
        model, provider = name, ""
    ollama = provider.startswith("ollama")
    if ollama:  # for a model that is not in its table, LiteLLM asks the server, and blocks the event loop
        row = {"litellm_provider": provider, "mode": "chat", "supports_function_calling": True}
        row = litellm.model_cost.get(f"ollama/{model}", row)
        litellm.model_cost.setdefault(name, row)
    keys = (own.options.get("base_model"), name, *_table_keys(model, provider))
    key = next((key for key in keys if key in litellm.model_cost), None)
    row = litellm.model_cost.get(key, {})
    base = config.api_base if own.api_base is None else own.api_base or None

    chosen = config.context_tokens or own.context_tokens
    context = chosen or row.get("max_input_tokens") or DEFAULT_CONTEXT
    if not chosen and ollama:
        context = min(context, _OLLAMA_CONTEXT)
    elif not chosen and ":11434" in (base or ""):
        context = _OLLAMA_OWN_CONTEXT

    credentials, missing = _credentials(name, provider, base, own)
    parameters = {
        "model": _route(name, model, provider, key),
        "api_base": base,
        **credentials,
        **_limits(provider, row, own, context),
        **own.options,
    }
    vision = (config.vision, own.vision, bool(row.get("supports_vision")))
    return ModelFacts(
        name,
        provider,
        missing,
        parameters,
        context,
        sees=next(sees for sees in vision if sees is not None),
        table_key=key,
        price=config.prices.get(name),
        reasons=bool(row.get("supports_reasoning")),
        retires=_date(row.get("deprecation_date")),
        successor=row.get("successor_model"),
        own=own,
    )


def _table_keys(model: str, provider: str) -> list[str]:
    """Where LiteLLM's table may hold the model, the most exact first."""
    model = re.sub("^(responses|converse|invoke)/", "", model)
    keys = [f"{provider}/{model}", model]
    if provider == "openrouter":  # the table has few of its rows, but has those of the models' makers
        bare = model.rpartition("/")[2].partition(":")[0]
        keys += [f"gemini/{bare}", bare, bare.replace(".", "-")]
    return keys


def _route(name: str, model: str, provider: str, key: str | None) -> str:
    """LiteLLM picks the Responses API only at OpenAI's own address, and only by the model's usual name."""
    version = re.search(r"gpt-(\d)(?:\.(\d+))?(?!\d)", key or model)
    if provider not in ("openai", "azure") or not version or model.startswith("responses/"):
        return name
    recent = (int(version[1]), int(version[2] or 0)) >= _RESPONSES_FROM
    return f"{provider}/responses/{model}" if recent else name


def _credentials(
    name: str, provider: str, base: str | None, own: ModelOptions
) -> tuple[dict[str, str], tuple[str, ...]]:
    """The key to pass, unless LiteLLM is to find its provider's, and the variables that are missing."""
    if own.api_key_env:
        key = os.environ.get(own.api_key_env, "").strip()
        return ({"api_key": key}, ()) if key else ({}, (own.api_key_env,))
    if not provider or "api_key" in own.options:
        return {}, ()
    missing = _missing_keys(name)
    # A server of one's own may need no key, but the client insists on one. It never gets a hosted model's.
    if (missing and base) or withholds_key(provider, own):
        return {"api_key": "none"}, ()
    return {}, missing


def withholds_key(provider: str, own: ModelOptions) -> bool:
    return bool(own.api_base) and not own.api_key_env and not provider.startswith(_KEYS_FOR_OWN_SERVERS)


def _missing_keys(name: str) -> tuple[str, ...]:
    """Only plain API keys: cloud providers also find credentials in places that LiteLLM does not check."""
    missing = load_litellm().validate_environment(name)["missing_keys"]
    return tuple(missing) if all(key.endswith("_API_KEY") for key in missing) else ()


def _limits(provider: str, row: Mapping[str, Any], own: ModelOptions, context: int) -> dict[str, Any]:
    limits: dict[str, Any] = {}
    if provider.startswith("ollama"):  # or it silently drops the start of a long conversation
        limits["num_ctx"] = context
    most = row.get("max_output_tokens")
    if own.max_tokens:
        limits["max_tokens"] = own.max_tokens
    # A limit near the context's size is one that input and output share, and asking for it is refused.
    elif most and provider not in _UNLIMITED_BY_DEFAULT and most <= (row.get("max_input_tokens") or 0) / 2:
        limits["max_tokens"] = most
    if own.reasoning_effort:
        limits["reasoning_effort"] = own.reasoning_effort
        if not row and provider in ("openai", "azure"):  # or LiteLLM drops it for a model that it lacks
            limits["allowed_openai_params"] = ["reasoning_effort"]
    return limits


def _date(written: object) -> date | None:
    try:
        return date.fromisoformat(str(written))
    except ValueError:
        return None
