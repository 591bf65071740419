"""The chat platforms that the bot knows, and their settings. A new one is added here."""

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, create_model

from adapters.adapter import Registration
from adapters.discord import registration as discord
from adapters.slack import registration as slack

PLATFORMS: tuple[Registration[Any], ...] = (slack.REGISTRATION, discord.REGISTRATION)

if TYPE_CHECKING:

    class PlatformSettings(BaseModel):
        """Only a platform's own folder reads its settings."""

else:
    PlatformSettings = create_model("PlatformSettings", __base__=tuple(one.settings for one in PLATFORMS))
