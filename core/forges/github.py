"""Pull requests on GitHub or GitHub Enterprise."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from core.workspace.config import WorkspaceConfig
from core.workspace.git.program import git
from core.workspace.git.remote import Remote, is_url, operator_environment
from core.workspace.values import DeliveryFailed, WorkspaceError

_TITLE_CHARACTERS = 256
_BODY_CHARACTERS = 65_000
_REPOSITORY = re.compile(r"(?:\w+://)?(?:[^@/]+@)?([^/:]+)(?::\d+(?=/))?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_FIXES = {
    401: "The GitHub token is wrong or expired: replace it.",
    403: "Give the token write access to Contents and Pull requests, or wait if it is rate limited.",
    404: "Check `github_repository`, and that the token may see that repository.",
    422: "Check that the base branch exists on GitHub.",
}


async def origin_of(source: str) -> Remote | None:
    """A URL itself, or where a local repository was cloned from."""
    if is_url(source):
        return Remote.parse(source)
    path = Path(source).expanduser()
    if not ((path / ".git").exists() or (path / "HEAD").exists()):
        return None
    url = await git(path, "config", "--get", "remote.origin.url", env=operator_environment(), check=False)
    if not url.text:
        return None
    return Remote.parse(url.text) if is_url(url.text) else Remote(str((path / url.text).resolve()))


class GitHub:
    def __init__(self, token: str, api_url: str = "https://api.github.com") -> None:
        self._token = token.strip()
        self._api_url = api_url.rstrip("/")
        self._site = urlsplit(self._api_url.replace("://api.", "://", 1))

    def authorize(self, remote: Remote) -> Remote:
        """Lends the token to a remote on this GitHub, and to no other."""
        if remote.login or not remote.url.lower().startswith(f"{self._site.scheme}://{self._site.netloc}/"):
            return remote
        return replace(remote, login=("x-access-token", self._token))

    def repository(self, config: WorkspaceConfig, remote: Remote) -> str | None:
        """Where pull requests go, as `owner/name`."""
        if not config.pull_requests:
            return None
        match = _REPOSITORY.fullmatch(remote.url)
        named = match[2] if match and match[1].lower() == self._site.hostname else None
        return config.github_repository or named

    async def verify(self, workspace_config: WorkspaceConfig) -> str:
        remote = await origin_of(workspace_config.source) if workspace_config.source else None
        repository = remote and self.repository(workspace_config, remote)
        if not repository:
            return "no pull requests: they are off, or the source is not on GitHub"
        found = await self._request("GET", f"/repos/{repository}")
        if not found.get("permissions", {}).get("push", True):
            raise WorkspaceError(f"The GitHub token cannot push to {repository}. {_FIXES[403]}")
        return f"pull requests go to {repository}"

    async def propose(self, repository: str, branch: str, base: str, title: str, body: str) -> str:
        """Opens the branch's pull request, or updates the open one. Returns its address."""
        pulls = f"/repos/{repository}/pulls"
        head = f"{repository.partition('/')[0]}:{branch}"
        if len(body) > _BODY_CHARACTERS:
            body = f"{body[:_BODY_CHARACTERS]}\n\n[Cut to fit GitHub's limit.]"
        if existing := await self._request("GET", pulls, params={"head": head, "state": "open"}):
            pull = existing[0]
            # A follow-up adds to the description, which people may have edited.
            earlier = pull["body"] or ""
            if body.strip() not in earlier.replace("\r\n", "\n"):
                joined = f"{earlier}\n\n---\n\n{body}"
                update = {"body": joined if earlier and len(joined) <= _BODY_CHARACTERS else body}
                await self._request("PATCH", f"{pulls}/{pull['number']}", json=update)
        else:
            fields = {"title": title[:_TITLE_CHARACTERS], "body": body, "head": branch, "base": base}
            pull = await self._request("POST", pulls, json=fields)
        return str(pull["html_url"])

    async def _request(self, method: str, path: str, **options: Any) -> Any:
        headers = {"Authorization": f"Bearer {self._token}", "Accept": "application/vnd.github+json"}
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30)) as session,
                session.request(method, self._api_url + path, headers=headers, **options) as response,
            ):
                if response.ok:
                    return await response.json()
                said = (await response.text(errors="replace")).replace(self._token, "[redacted]")[:300]
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise DeliveryFailed(
                f"No usable answer from GitHub at {self._api_url} ({type(error).__name__}). "
                "Check that address and the network, then retry."
            ) from None
        fix = _FIXES.get(response.status, "Retry in a moment.")
        raise DeliveryFailed(f"GitHub answered {response.status} to {method} {path}: {said}\n{fix}")
