"""Released names from when GitHub was the only forge."""

from bot.commands.doctor.diagnosis import Diagnoses, Diagnosis
from bot.settings.fields import Settings
from core.forges.github import GitHub
from core.workspace.config import WorkspaceConfig
from core.workspace.sources.origin import origin_of


def github_for(settings: Settings) -> GitHub | None:
    return GitHub(settings.github_token, settings.github_api_url) if settings.github_token else None


async def examine_github(settings: Settings, config: WorkspaceConfig) -> Diagnoses:
    if not (config.source and config.pull_requests):
        return
    if github := github_for(settings):
        yield Diagnosis("ok", f"GitHub: {await github.verify(config)}.")
    elif config.github_repository or (
        (origin := await origin_of(config.source)) and "github.com" in origin.url
    ):
        yield Diagnosis("warn", "Deliveries make a branch but no pull request. For those, set GITHUB_TOKEN.")
