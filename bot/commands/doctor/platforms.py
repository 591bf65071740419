"""Tokens, scopes and servers, as each adapter judges them."""

from bot.commands.doctor.diagnosis import Diagnoses, Diagnosis
from bot.platforms import discord_for, slack_for
from bot.settings.fields import Settings


async def examine_slack(settings: Settings) -> Diagnoses:
    if slack := slack_for(settings):
        for fine, text in await slack.diagnose():
            yield Diagnosis("ok" if fine else "FAIL", text)
    elif not settings.discord_token:
        yield Diagnosis(
            "warn",
            "Neither Slack nor Discord is set up. `chat` and `run` work; for `serve`, run `mastermind init`.",
        )


async def examine_discord(settings: Settings) -> Diagnoses:
    if discord := discord_for(settings):
        async with discord:
            for fine, text in await discord.diagnose():
                yield Diagnosis("ok" if fine else "FAIL", text)
