"""Turns whatever a model call raised into an error that names the cause and the fix."""

import os
import re

from core.models.catalog import ModelFacts
from core.models.config import ContextOverflow, ModelConfig, ModelError, ModelOutage
from core.models.litellm_setup import load_litellm
from core.models.turns import Tier
from core.secrets import MARK, SECRET_NAME, SHORTEST

SETTINGS = {
    Tier.FAST: "MASTERMIND_FAST_MODEL",
    Tier.STANDARD: "MASTERMIND_MODEL",
    Tier.STRONG: "MASTERMIND_STRONG_MODEL",
}
_NOISE = re.compile(r"litellm\.\w+: |\b\w+(?:Error|Exception)(?::| -) |LiteLLM Retried.*")
_MESSAGE = re.compile(r'"(?:message|error)":\s*"((?:[^"\\]|\\.)*)"')
_SECRET_SHAPE = re.compile(r"\bsk-[\w*-]+|(?<=://)[^/\s]+(?=@)|(?<=key=)[^&\s]+")


def unusable(facts: ModelFacts, tier: Tier) -> ModelError:
    if facts.missing_keys:
        return ModelError(f"The model {facts.name} has no key. Set {' or '.join(facts.missing_keys)}.")
    return ModelError(
        f"The model {facts.name} has no known provider. Set {SETTINGS[tier]} to a LiteLLM name such as "
        "anthropic/MODEL or ollama_chat/MODEL, or openai/MODEL for an OpenAI-compatible server."
    )


def explain(error: Exception, facts: ModelFacts, tier: Tier, config: ModelConfig) -> ModelError:
    litellm = load_litellm()
    error = getattr(error, "original_exception", None) or error
    model, setting = f"The model {facts.name}", SETTINGS[tier]
    key = f"{facts.provider.upper().removesuffix('_CHAT')}_API_KEY"
    server = "MASTERMIND_API_BASE" if config.api_base else "the network and the provider's status"
    status = getattr(error, "status_code", None)
    if isinstance(error, litellm.ContextWindowExceededError):
        return ContextOverflow(
            f"{model} cannot read a conversation this long. Shorten the request, or set {setting} to a "
            "model with a larger context."
        )
    if isinstance(error, TimeoutError | litellm.Timeout):
        return ModelError(
            f"{model} did not answer within {config.timeout:g} seconds (timed out). Check {server}, or "
            "raise MASTERMIND_MODEL_TIMEOUT."
        )
    if status in (401, 403):  # providers quote the key in these, so their words are left out
        return ModelError(
            f"{model} refused the key ({status}). Set {key} to a valid key that may use this model."
        )
    said = _providers_words(error)
    if status == 404:
        where = " and MASTERMIND_API_BASE" if config.api_base else ""
        return ModelError(f"{model} was not found (404: {said}). Check {setting}{where}.")
    if status in (402, 429):
        return ModelOutage(
            f"{model} hit a rate limit or quota ({status}: {said}). Try again later, check the account's "
            f"credit, or add a fallback to {setting}."
        )
    if isinstance(error, litellm.APIConnectionError) or "connection error" in said.lower():
        return ModelError(f"{model} could not be reached, or its answer broke off ({said}). Check {server}.")
    if isinstance(status, int) and 400 <= status < 500:
        return ModelError(
            f"{model} refused the request ({status}: {said}). Check that {setting} names a chat model "
            "that can call tools."
        )
    return ModelOutage(
        f"{model} failed on the provider's side ({status or 'bad answer'}: {said}). Try again later, or "
        f"add a fallback to {setting}."
    )


def _providers_words(error: Exception) -> str:
    text = str(error)
    for name, value in os.environ.items():
        if len(value) >= SHORTEST and SECRET_NAME.search(name):
            text = text.replace(value, MARK)
    text = found[1] if (found := _MESSAGE.search(text)) else text.partition("\n")[0]
    text = _SECRET_SHAPE.sub(MARK, _NOISE.sub("", text[:1000]))
    return " ".join(text.split())[:200].rstrip(".") or "no reason given"
