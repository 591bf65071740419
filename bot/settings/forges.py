"""The forges' tokens and addresses."""

from pydantic import BaseModel

from bot.settings.kinds import HttpUrl, plain


class ForgeSettings(BaseModel):
    github_token: str | None = plain("GITHUB_TOKEN", "For pushing to GitHub and opening pull requests.")
    github_api_url: HttpUrl = plain("GITHUB_API_URL", "For GitHub Enterprise.", "https://api.github.com")
