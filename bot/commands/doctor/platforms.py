"""Tokens, scopes and servers, as each adapter judges them."""

from typing import Any

from adapters.adapter import Registration
from bot.commands.doctor.diagnosis import Diagnoses, Diagnosis
from bot.platforms import adapter_for
from bot.settings.fields import Settings, variable
from bot.settings.platforms import PLATFORMS


def examine_platforms(settings: Settings) -> list[tuple[str, Diagnoses]]:
    return [(platform.title, examine_platform(platform, settings)) for platform in PLATFORMS]


async def examine_platform(platform: Registration[Any], settings: Settings) -> Diagnoses:
    if adapter := adapter_for(platform, settings):
        for fine, text in await adapter.diagnose():
            yield Diagnosis("ok" if fine else "FAIL", text)
    elif platform is PLATFORMS[0] and not _any_is_on(settings):
        titles = " nor ".join(one.title for one in PLATFORMS)
        yield Diagnosis(
            "warn", f"Neither {titles} is set up. `chat` and `run` work; for `serve`, run `mastermind init`."
        )


def _any_is_on(settings: Settings) -> bool:
    given = {variable(field) for field, value in settings if value}
    return any(platform.token in given for platform in PLATFORMS)
