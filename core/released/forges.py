"""Released names from when GitHub was the only forge."""

from dataclasses import replace

from bot.commands.doctor.diagnosis import Diagnoses, Diagnosis
from bot.settings.fields import Settings
from core.forges import github
from core.workspace.config import WorkspaceConfig
from core.workspace.git.remote import Remote
from core.workspace.sources.origin import origin_of
from core.workspace.values import WorkspaceError


class GitHub(github.GitHub):
    def __init__(self, token: str, api_url: str = "https://api.github.com") -> None:
        super().__init__(token, api_url)
        self._login = ("x-access-token", token.strip())

    def authorize(self, remote: Remote) -> Remote:
        return replace(remote, login=self._login) if self._may_lend(remote) else remote

    async def verify(self, workspace_config: WorkspaceConfig) -> str:
        remote = await origin_of(workspace_config.source) if workspace_config.source else None
        repository = remote and self.repository(workspace_config, remote)
        if not repository:
            return "no pull requests: they are off, or the source is not on GitHub"
        if not (await self._api.get(repository)).get("permissions", {}).get("push", True):
            raise WorkspaceError(
                f"The GitHub token cannot push to {repository}. "
                "Give the token write access to Contents and Pull requests."
            )
        return f"pull requests go to {repository}"


def github_for(settings: Settings) -> GitHub | None:
    return GitHub(settings.github_token, settings.github_api_url) if settings.github_token else None


async def examine_github(settings: Settings, config: WorkspaceConfig) -> Diagnoses:
    if not (config.source and config.pull_requests):
        return
    if client := github_for(settings):
        yield Diagnosis("ok", f"GitHub: {await client.verify(config)}.")
    elif config.github_repository or (
        (origin := await origin_of(config.source)) and "github.com" in origin.url
    ):
        yield Diagnosis("warn", "Deliveries make a branch but no pull request. For those, set GITHUB_TOKEN.")
