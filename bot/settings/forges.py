"""The forges' tokens and addresses, and who commits."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, field_validator, model_validator

from core.forges.github_app import App
from core.forges.registry import Forges
from core.setting_kinds import HttpUrl, plain
from core.workspace.config import WorkspaceConfig
from core.workspace.sources.target import Identity


class ForgeSettings(BaseModel):
    github_token: str | None = plain("GITHUB_TOKEN", "For pushing to GitHub and opening pull requests.")
    github_api_url: HttpUrl = plain("GITHUB_API_URL", "For GitHub Enterprise.", "https://api.github.com")
    github_app_id: str | None = plain("GITHUB_APP_ID", "A GitHub App, which is used in place of the token.")
    github_app_private_key: str | None = plain("GITHUB_APP_PRIVATE_KEY", "Its key, or the path of the file.")
    gitea_token: str | None = plain("GITEA_TOKEN", "For workspaces on Gitea or Forgejo.")
    commit_name: str | None = Field(None, description="The author of commits. Unset: git's own.")
    commit_email: str | None = Field(None, description="The author's address. Unset: git's own.")

    @field_validator("github_app_private_key")
    @classmethod
    def _read_key(cls, key: str | None) -> str | None:
        if not key:
            return key
        if "-----BEGIN" not in key:
            try:
                key = Path(key).expanduser().read_text(encoding="utf-8-sig")
            except (OSError, ValueError):
                raise ValueError("it is neither a key in PEM form nor a file that can be read") from None
        return key.replace("\\n", "\n").strip()  # On one line, a key's line breaks are written out.

    @model_validator(mode="after")
    def _whole_app(self) -> Self:
        # With a token, half an App is some other program's, and is left alone.
        if bool(self.github_app_id) != bool(self.github_app_private_key) and not self.github_token:
            raise ValueError("a GitHub App needs both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY")
        return self


def forges_for(settings: ForgeSettings) -> Forges:
    app_id, key = settings.github_app_id, settings.github_app_private_key
    return Forges(
        github_token=settings.github_token or "",
        github_api_url=settings.github_api_url,
        github_app=App(app_id, key) if app_id and key else None,
        gitea_token=settings.gitea_token or "",
        author=Identity(name=settings.commit_name or "", email=settings.commit_email or ""),
    )


def require_one_server_per_token(settings: ForgeSettings, workspaces: Mapping[str, WorkspaceConfig]) -> None:
    """A token belongs to one server, and must not be sent to another."""
    forges = forges_for(settings)
    hosts = {name: urlsplit(forges.site_of(config)).hostname for name, config in workspaces.items()}
    for name, config in workspaces.items():
        if (
            config.forge == "github"
            and config.forge_url
            and urlsplit(config.forge_url).hostname != hosts[name]
        ):
            raise ValueError(
                f'[workspaces.{name}] has a forge_url: add forge = "gitea", or for GitHub Enterprise set '
                "GITHUB_API_URL"
            )
    giteas = {host for name, host in hosts.items() if host and workspaces[name].forge == "gitea"}
    if settings.gitea_token and len(giteas) > 1:
        raise ValueError(f"GITEA_TOKEN can belong to only one of {' and '.join(sorted(giteas))}")
