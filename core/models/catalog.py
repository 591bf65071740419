"""What is known about a configured model without asking its provider: route, abilities and price."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from core.flow.spend import Spend
from core.models.config import ModelConfig, Price
from core.models.litellm_setup import load_litellm

DEFAULT_CONTEXT = 32_000
_OLLAMA_CONTEXT = 8192
_OLLAMA_OWN_CONTEXT = 4096
"""What Ollama gives a request that cannot ask for more, as one to its OpenAI-compatible endpoint cannot."""


@dataclass(frozen=True)
class ModelFacts:
    name: str
    provider: str
    """Empty if LiteLLM cannot tell."""
    missing_keys: tuple[str, ...]
    parameters: dict[str, Any]
    context_tokens: int
    sees: bool
    table_key: str | None
    price: Price | None

    @property
    def usable(self) -> bool:
        return bool(self.provider) and not self.missing_keys

    def spend(self, usage: Any) -> Spend:
        read, written = usage.prompt_tokens, usage.completion_tokens
        dollars = 0.0
        if self.price:
            dollars = (read * self.price.input + written * self.price.output) / 1e6
        elif self.table_key:
            litellm = load_litellm()
            with suppress(Exception):  # LiteLLM raises a bare Exception for a row that it cannot price
                dollars = sum(litellm.cost_per_token(self.table_key, read, written, usage_object=usage))
        unpriced = 0 if dollars else read + written  # A price of zero must not lift every cap.
        return Spend(
            calls=1, input_tokens=read, output_tokens=written, dollars=dollars, unpriced_tokens=unpriced
        )


def look_up(name: str, config: ModelConfig) -> ModelFacts:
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
    key = next((key for key in (name, f"{provider}/{model}", model) if key in litellm.model_cost), None)
    row = litellm.model_cost.get(key, {})

    context = config.context_tokens or row.get("max_input_tokens") or DEFAULT_CONTEXT
    if not config.context_tokens and ollama:
        context = min(context, _OLLAMA_CONTEXT)
    elif not config.context_tokens and ":11434" in (config.api_base or ""):
        context = _OLLAMA_OWN_CONTEXT

    parameters: dict[str, Any] = {"model": name, "api_base": config.api_base}
    if ollama:  # or Ollama silently drops the start of a conversation that outgrows its default
        parameters["num_ctx"] = context
    missing = _missing_keys(name) if provider else ()
    if missing and config.api_base:  # a server of one's own may need no key, but the client insists on one
        parameters["api_key"], missing = "none", ()
    sees = bool(row.get("supports_vision")) if config.vision is None else config.vision
    return ModelFacts(name, provider, missing, parameters, context, sees, key, config.prices.get(name))


def _missing_keys(name: str) -> tuple[str, ...]:
    """Only plain API keys: cloud providers also find credentials in places that LiteLLM does not check."""
    missing = load_litellm().validate_environment(name)["missing_keys"]
    return tuple(missing) if all(key.endswith("_API_KEY") for key in missing) else ()
