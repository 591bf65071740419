"""The adapters that the settings turn on."""

from typing import Any

from adapters.adapter import Adapter, Registration
from bot.settings.fields import Settings
from bot.settings.loading import SetupError
from bot.settings.platforms import PLATFORMS
from core.chat.platform import Refused


def adapter_for(platform: Registration[Any], settings: Settings) -> Adapter | None:
    try:
        return platform.build(settings, settings.full_access)
    except Refused as refusal:
        raise SetupError(str(refusal)) from None


def adapters_for(settings: Settings) -> dict[str, Adapter]:
    """By name. There is at least one."""
    if adapters := {one.name: adapter for one in PLATFORMS if (adapter := adapter_for(one, settings))}:
        return adapters
    tokens = " or ".join(one.token for one in PLATFORMS)
    raise SetupError(
        f"No platform is set up. Run `mastermind init`, or set {tokens}. `mastermind chat` needs neither."
    )
