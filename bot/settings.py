"""Every setting, with its meaning."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from core.agents.model_config import ModelConfig, Price
from core.agents.turns import Tier
from core.chat.access import Access
from core.engine.limits import Limits
from core.sections import Duration
from core.workspace.config import WorkspaceConfig

PREFIX = "MASTERMIND_"


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _lower(value: object) -> str:
    return str(value).lower()


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


def _plain(name: str, meaning: str, default: str | None = None) -> Any:
    """A setting that keeps its usual name, with no prefix."""
    return Field(default, validation_alias=name, description=meaning, repr=False)


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, str_strip_whitespace=True, coerce_numbers_to_str=True
    )

    slack_bot_token: str | None = _plain("SLACK_BOT_TOKEN", "The `xoxb-` token. Turns Slack on.")
    slack_app_token: str | None = _plain("SLACK_APP_TOKEN", "The `xapp-` token, for Socket Mode.")
    slack_signing_secret: str | None = _plain("SLACK_SIGNING_SECRET", "For events over HTTP.")
    slack_api_url: str | None = _plain("SLACK_API_URL", "For proxies and tests.")
    discord_token: str | None = _plain("DISCORD_TOKEN", "The bot's token. Turns Discord on.")
    discord_api_url: str | None = _plain("DISCORD_API_URL", "For proxies and tests.")
    discord_gateway_url: str | None = _plain("DISCORD_GATEWAY_URL", "For proxies and tests.")
    github_token: str | None = _plain("GITHUB_TOKEN", "For pushing to GitHub and opening pull requests.")
    github_api_url: str = _plain("GITHUB_API_URL", "For GitHub Enterprise.", "https://api.github.com")
    redis_url: str | None = _plain("REDIS_URL", "Unset: a private server in the data folder.")

    model: str | None = Field(None, description="The standard model, by its LiteLLM name. Required.")
    fast_model: str | None = Field(None, description="The Explorer's model. Unset: the standard one.")
    strong_model: str | None = Field(None, description="The Critic's model. Unset: no Critic.")
    fallback_models: Names = Field((), description="Tried in order when the standard model fails.")
    fast_fallback_models: Names = Field((), description="The same, for the fast model.")
    strong_fallback_models: Names = Field(
        (), description="The same, for the strong model. List only strong ones."
    )
    api_base: str | None = Field(None, description="A model server or proxy, used for every model.")
    model_timeout: Duration = Field(
        timedelta(minutes=5), description="The longest wait for a reply, or its next piece."
    )
    model_retries: int = Field(2, ge=0, description="Retries of a model call that failed in transport.")
    context_tokens: int | None = Field(
        None, ge=2000, description="The models' context, if LiteLLM has it wrong."
    )
    vision: bool | None = Field(None, description="Whether the models see images, if LiteLLM has it wrong.")

    workspace: str | None = Field(None, description="The default workspace: a source, or a configured name.")
    check: str | None = Field(None, description="The default workspace's check command.")
    discord_servers: Names = Field((), description="Server ids, added to `discord_servers` under `[access]`.")
    sandbox: Literal["auto", "bubblewrap", "nono", "off"] = Field(
        "auto", description="`auto`, `bubblewrap` or `nono`. `off` runs commands unconfined."
    )
    config: Path | None = Field(None, description="The settings file, if not `mastermind.toml` here.")
    data_dir: Path = Field(
        default_factory=lambda: user_data_path("mastermind"),
        description="Private copies, caches and the private Redis. Unset: the user's data folder.",
    )
    host: str = Field("127.0.0.1", description="Where the HTTP routes listen.")
    port: int | None = Field(
        None, ge=1, le=65535, description="Unset: no listener, or 3000 for Slack over HTTP."
    )
    log_format: Literal["text", "json"] = Field("text", description="`text` or `json`.")
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(_lower)] = Field(
        "info", description="`debug`, `info`, `warning` or `error`."
    )

    workspaces: dict[str, WorkspaceConfig] = {}
    channels: dict[str, str] = {}
    access: Access = Access()
    prices: dict[str, Price] = {}

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (
            env_settings,
            init_settings,
        )  # The settings file comes in as arguments, and the environment wins.

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("redis_url")
    @classmethod
    def _is_redis(cls, url: str | None) -> str | None:
        if url and not url.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("it must start with redis://, rediss:// or unix://")
        return url

    @field_validator("api_base", "slack_api_url", "discord_api_url", "github_api_url")
    @classmethod
    def _is_http(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://")):
            raise ValueError("it must start with http:// or https://")
        return url

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for channel, name in self.channels.items():
            if name not in self.workspaces:
                raise ValueError(
                    f"[channels] gives {channel} the workspace {name!r}; add [workspaces.{name}]"
                )
        if not (self.access.self_approval or self.access.approvers or self.access.approver_groups):
            raise ValueError("with self_approval off, [access] needs approvers or approver_groups")
        return self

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

    @property
    def full_access(self) -> Access:
        servers = self.access.discord_servers | set(self.discord_servers)
        return self.access.model_copy(update={"discord_servers": servers})


def variable(field: str) -> str:
    """The environment variable of a field."""
    alias = Settings.model_fields[field].validation_alias
    return alias if isinstance(alias, str) else PREFIX + field.upper()


VARIABLES = frozenset(map(variable, Settings.model_fields))
