"""Which models to use, and how to call them."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Discriminator, Field, Tag, field_validator, model_validator

from core.models.config import ModelConfig, ModelOptions, Price
from core.models.turns import Tier
from core.secrets import SECRET_NAME
from core.sections import Duration
from core.setting_kinds import HttpUrl, Names

_FIELDS = {
    Tier.STANDARD: ("model", "fallback_models"),
    Tier.FAST: ("fast_model", "fast_fallback_models"),
    Tier.STRONG: ("strong_model", "strong_fallback_models"),
}
_SHARED_WITH_FALLBACKS = ("api_base", "api_key_env", "reasoning_effort")
_SET_BY_THE_BOT = ("model", "messages", "tools")


class ModelTable(ModelOptions):
    name: str | None = None
    api_base: HttpUrl | None = None

    @model_validator(mode="before")
    @classmethod
    def _own_keys_out_of_options(cls, table: Any) -> Any:
        """They mean the same in either place, and LiteLLM would pass some on to the provider."""
        if not isinstance(table, dict) or not isinstance(options := table.get("options"), dict):
            return table
        own = {key: value for key, value in options.items() if key in cls.model_fields}
        return own | table | {"options": {key: options[key] for key in options if key not in own}}

    @field_validator("api_key_env")
    @classmethod
    def _is_a_variable(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Za-z_]\w{,63}", name, re.ASCII):
            raise ValueError("write the name of the variable that holds the key, such as OTHER_KEY")
        return name

    @field_validator("options")
    @classmethod
    def _leaves_the_call_alone(cls, options: dict[str, Any]) -> dict[str, Any]:
        for key in options.keys() & _SET_BY_THE_BOT:
            raise ValueError(f"`{key}` is set by the bot")
        return options


class FallbackTable(ModelTable):
    name: str


Fallback = Annotated[
    Annotated[str, Tag("name")] | Annotated[FallbackTable, Tag("table")],
    Discriminator(lambda fallback: "name" if isinstance(fallback, str) else "table"),
]


class TierTable(ModelTable):
    fallbacks: tuple[Fallback, ...] = ()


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
    model_deadline: Duration = Field(
        timedelta(minutes=30), description="The longest that one reply may take in all."
    )
    model_retries: int = Field(2, ge=0, description="Retries of a model call that failed in transport.")
    context_tokens: int | None = Field(
        None, ge=2000, description="The models' context, if LiteLLM has it wrong."
    )
    vision: bool | None = Field(None, description="Whether the models see images, if LiteLLM has it wrong.")

    prices: dict[str, Price] = {}
    tiers: dict[Tier, TierTable] = {}
    """The settings file's `[models.TIER]`."""

    @model_validator(mode="before")
    @classmethod
    def _read_tiers(cls, values: Any) -> Any:
        """A table names its tier's model unless a variable has."""
        if not isinstance(values, dict) or "models" not in values:
            return values
        values = dict(values)
        tables = values["tiers"] = values.pop("models")
        for tier, (field, _) in _FIELDS.items():
            match tables.get(tier) if isinstance(tables, dict) else None:
                case {"name": str(name)} if not values.get(field):
                    values[field] = name
        return values

    @model_validator(mode="after")
    def _strong_is_named(self) -> Self:
        if Tier.STRONG in self.tiers and not self.strong_model:
            raise ValueError("[models.strong] needs a name")
        return self

    @property
    def models(self) -> ModelConfig:
        chains = {tier: self._chain(tier) for tier in _FIELDS}
        return ModelConfig(
            names={tier: tuple(chain) for tier, chain in chains.items()},
            options={tier: {n: own for n, own in chain.items() if own} for tier, chain in chains.items()},
            api_base=self.api_base,
            timeout=self.model_timeout.total_seconds(),
            deadline=max(self.model_deadline, self.model_timeout).total_seconds(),
            retries=self.model_retries,
            prices=self.prices,
            context_tokens=self.context_tokens,
            vision=self.vision,
        )

    def model_secrets(self) -> Iterator[str]:
        """Keys that need not have a secret's usual name."""
        for table in self.tiers.values():
            for model in (table, *(f for f in table.fallbacks if isinstance(f, ModelTable))):
                yield os.environ.get(model.api_key_env or "", "").strip()
                yield urlsplit(model.api_base or "").password or ""
                headers = model.options.get("extra_headers")
                for value in headers.values() if isinstance(headers, dict) else ():
                    yield str(value).removeprefix("Bearer ")
                yield from (str(value) for name, value in model.options.items() if SECRET_NAME.search(name))

    def _chain(self, tier: Tier) -> dict[str, ModelOptions | None]:
        """The tier's model and then its fallbacks, each with what a table says of it."""
        name, fallbacks = (getattr(self, field) for field in _FIELDS[tier])
        table = self._table(tier, name)
        if tier is Tier.FAST and not name:  # it is the standard model, apart from what its own table says
            name, standard = self.model, self._table(Tier.STANDARD, self.model)
            fallbacks = fallbacks or (() if table and table.fallbacks else self.fallback_models)
            table = standard.model_copy(update=_stated(table)) if standard and table else table or standard
        if not name:
            return {}
        chain = {name: table and _options(table)}
        for fallback in fallbacks or (table.fallbacks if table else ()):
            if isinstance(fallback, ModelTable):
                chain.setdefault(fallback.name, _options(fallback))
            elif table and _provider(fallback) == _provider(name):
                chain.setdefault(fallback, _options(table, _SHARED_WITH_FALLBACKS))
            else:
                chain.setdefault(fallback, None)
        return chain

    def _table(self, tier: Tier, name: str | None) -> TierTable | None:
        """None if a variable chose another provider, which must not get the table's key."""
        table = self.tiers.get(tier)
        return None if table and table.name and _provider(table.name) != _provider(name or "") else table


def _provider(name: str) -> str:
    return name.partition("/")[0]


def _stated(table: ModelTable) -> dict[str, Any]:
    return {field: getattr(table, field) for field in table.model_fields_set}


def _options(table: ModelTable, fields: Iterable[str] = tuple(ModelOptions.model_fields)) -> ModelOptions:
    return ModelOptions(**{field: getattr(table, field) for field in fields})
