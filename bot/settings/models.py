"""Which models to use, and how to call them."""

from datetime import timedelta

from pydantic import BaseModel, Field

from bot.settings.kinds import HttpUrl, Names
from core.models.config import ModelConfig, Price
from core.models.turns import Tier
from core.sections import Duration


class ModelSettings(BaseModel):
    model: str | None = Field(None, description="The standard model, by its LiteLLM name. Required.")
    fast_model: str | None = Field(None, description="The Explorer's model. Unset: the standard one.")
    strong_model: str | None = Field(None, description="The Critic's model. Unset: no Critic.")
    fallback_models: Names = Field((), description="Tried in order when the standard model fails.")
    fast_fallback_models: Names = Field((), description="The same, for the fast model.")
    strong_fallback_models: Names = Field(
        (), description="The same, for the strong model. List only strong ones."
    )
    api_base: HttpUrl | None = Field(None, description="A model server or proxy, used for every model.")
    model_timeout: Duration = Field(
        timedelta(minutes=5), description="The longest wait for a reply, or its next piece."
    )
    model_retries: int = Field(2, ge=0, description="Retries of a model call that failed in transport.")
    context_tokens: int | None = Field(
        None, ge=2000, description="The models' context, if LiteLLM has it wrong."
    )
    vision: bool | None = Field(None, description="Whether the models see images, if LiteLLM has it wrong.")

    prices: dict[str, Price] = {}

    @property
    def models(self) -> ModelConfig:
        def chain(first: str | None, fallbacks: tuple[str, ...]) -> tuple[str, ...]:
            return (first, *fallbacks) if first else ()

        fast_fallbacks = self.fast_fallback_models or (() if self.fast_model else self.fallback_models)
        return ModelConfig(
            names={
                Tier.STANDARD: chain(self.model, self.fallback_models),
                Tier.FAST: chain(self.fast_model or self.model, fast_fallbacks),
                Tier.STRONG: chain(self.strong_model, self.strong_fallback_models),
            },
            api_base=self.api_base,
            timeout=self.model_timeout.total_seconds(),
            retries=self.model_retries,
            prices=self.prices,
            context_tokens=self.context_tokens,
            vision=self.vision,
        )
