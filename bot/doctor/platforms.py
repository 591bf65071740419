"""Tokens, scopes and servers, as each adapter judges them."""

from bot.doctor.findings import Finding, Findings
from bot.platforms import discord_for, slack_for
from bot.settings import Settings


async def examine_slack(settings: Settings) -> Findings:
    if slack := slack_for(settings):
        for fine, text in await slack.diagnose():
            yield Finding("ok" if fine else "FAIL", text)
    elif not settings.discord_token:
        yield Finding(
            "warn",
            "Neither Slack nor Discord is set up. `chat` and `run` work; for `serve`, run `mastermind init`.",
        )


async def examine_discord(settings: Settings) -> Findings:
    if discord := discord_for(settings):
        async with discord:
            for fine, text in await discord.diagnose():
                yield Finding("ok" if fine else "FAIL", text)
