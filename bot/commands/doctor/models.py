"""Makes one small call to each configured model."""

from contextlib import aclosing
from datetime import UTC, date, datetime

from bot.commands.doctor.diagnosis import Diagnoses, Diagnosis
from bot.settings.fields import Settings
from bot.settings.loading import require_model
from core.models.catalog import ModelFacts, look_up
from core.models.client import Models
from core.models.config import ModelError, ModelOptions
from core.models.faults import SETTINGS
from core.models.turns import Tier, ToolSpec, User

_TOOL = ToolSpec(
    name="confirm",
    description="Confirm that you can call tools.",
    parameters={"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
)
_REQUEST = User(text='Call the tool `confirm` with the word "ready".')


async def examine_models(settings: Settings) -> Diagnoses:
    require_model(settings)
    config, tried = settings.models, []
    sharing: dict[str, str] = {}
    for tier, names in config.names.items():
        for name in names:
            own = config.options.get(tier, {}).get(name, ModelOptions())
            if (name, own) in tried:
                continue
            tried.append((name, own))
            yield await _try_alone(settings, tier, name)
            facts = look_up(name, config, own)
            if warning := _retirement(facts, datetime.now(UTC).date()):
                yield warning
            if config.api_base and own.api_base is None:
                sharing.setdefault(facts.provider, name)
    if len(sharing) > 1:
        yield Diagnosis(
            "warn",
            f"MASTERMIND_API_BASE gets the calls and keys of {' and '.join(sharing.values())}. Unless it is "
            "a proxy for them all, give each tier its own api_base under [models.TIER].",
        )
    if not settings.strong_model:
        yield Diagnosis(
            "warn", f"No strong model is set, so the Critic never runs. Set {SETTINGS[Tier.STRONG]}."
        )


def _retirement(facts: ModelFacts, today: date) -> Diagnosis | None:
    if facts.retires is None:
        return None
    tense = "was due to be" if facts.retires <= today else "is to be"
    advice = f"Its successor is {facts.successor}." if facts.successor else "Choose a newer model."
    return Diagnosis("warn", f"{facts.name} {tense} retired on {facts.retires}. {advice}")


async def _try_alone(settings: Settings, tier: Tier, name: str) -> Diagnosis:
    """With no fallback or retry that could hide its fault."""
    role = str(tier) if name == settings.models.names[tier][0] else f"{tier} fallback"
    config = settings.models.model_copy(update={"names": {tier: (name,)}, "retries": 0})
    try:
        async with aclosing(Models(config)) as models:
            reply = await models.complete(tier, [_REQUEST], [_TOOL], reason=tier is Tier.STRONG)
    except ModelError as error:
        return Diagnosis("FAIL", f"{role}: {error}")
    if not any(call.name == _TOOL.name for call in reply.tool_calls):
        return Diagnosis(
            "FAIL",
            f"{role}: {name} answers, but did not call the tool that it was asked to. Choose a model with "
            "tool calling, or switch that on in its server. For Ollama, write ollama_chat/MODEL.",
        )
    unpriced = (
        " Its price is unknown, so budgets count its tokens; `[prices]` in mastermind.toml can set one."
    )
    return Diagnosis(
        "ok", f"{role}: {name} answers and calls tools.{unpriced if reply.spend.unpriced_tokens else ''}"
    )
