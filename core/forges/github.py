"""GitHub and GitHub Enterprise, with a token or as an App."""

from typing import Any
from urllib.parse import quote

from core.forges.api import Api, Credentials, fixed_token
from core.forges.github_app import App, AppTokens
from core.forges.links import site_of_api
from core.forges.rest import RestForge, under_its_name, unless_refused
from core.forges.values import Ability, CiJob, ForgeError, LineComment

_FIXES = {
    401: "The GitHub token is wrong or expired: replace it.",
    403: "Give the token write access to Contents and Pull requests, and read access to Issues.",
    404: "Check `github_repository`, and that the token may see that repository.",
    422: "Check that the base branch exists on GitHub.",
}


class GitHub(RestForge):
    name = "GitHub"
    _diff = "/pulls/{}"

    def __init__(
        self, token: str, api_url: str = "https://api.github.com", *, app: App | None = None
    ) -> None:
        api = Api(self.name, api_url.rstrip("/"), fixed_token(token), _FIXES)
        self._app = AppTokens(app, api.as_app) if app else None
        if self._app:
            api.credentials = Credentials(self._app.token, self._app.forget)
        super().__init__(site_of_api(api_url), api)

    async def abilities(self, repository: str) -> list[Ability]:
        api = self._api
        found = await api.get(repository)
        branch = quote(found["default_branch"])
        # A repository's `permissions` are the account's, not the token's. So empty writes are tried.
        account_pushes = bool(self._app or found.get("permissions", {}).get("push", True))
        pushes = account_pushes and await self._tried(api.send(repository, "POST", "/git/refs", {}))
        proposes = await self._tried(api.send(repository, "POST", "/pulls", {}))
        workflows = (
            (await self._app.permissions(repository)).get("workflows") == "write" if self._app else None
        )

        async def reads(what: str, path: str, permission: str) -> Ability:
            allowed = await self._tried(api.get(repository, f"{path}?per_page=1"))
            return Ability(what, allowed, f"Give it read access to {permission}.")

        return [
            Ability("push", pushes, "Give it write access to Contents.", essential=True),
            Ability("open pull requests", proposes, "Give it write access to Pull requests.", essential=True),
            under_its_name(repository, found),
            await reads("read issues", "/issues", "Issues"),
            await reads("see commit statuses", f"/commits/{branch}/status", "Commit statuses"),
            await reads("read the logs of Actions", "/actions/runs", "Actions"),
            await reads(
                "see other apps' checks",
                f"/commits/{branch}/check-runs",
                "Checks, which only an App can have",
            ),
            Ability("push changes to .github/workflows", workflows, "That takes write access to Workflows."),
        ]

    async def _open_pulls(self, repository: str, branch: str) -> list[Any]:
        head = quote(f"{repository.partition('/')[0]}:{branch}", safe="")
        return await self._api.items(repository, f"/pulls?state=open&head={head}")

    async def _line_comments(self, repository: str, number: int, reviews: list[Any]) -> list[Any]:
        standing = {review["id"] for review in reviews} | {None}  # Others are drafts, or were dismissed.
        found = await self._api.items(repository, f"/pulls/{number}/comments")
        return [comment for comment in found if comment["pull_request_review_id"] in standing]

    def _line_comment(self, comment: LineComment) -> dict[str, Any]:
        return {"path": comment.path, "line": comment.line, "side": "RIGHT", "body": comment.text}

    async def _statuses(self, repository: str, commit: str) -> list[Any]:
        return await unless_refused(self._api.items(repository, f"/commits/{commit}/status", "statuses"))

    async def _ci_jobs(self, repository: str, commit: str) -> list[CiJob]:
        try:
            runs = await self._api.items(repository, f"/commits/{commit}/check-runs", "check_runs")
        except ForgeError as error:
            if not error.refused:
                raise
            # A fine-grained token sees only these.
            runs = await unless_refused(self._jobs(repository, commit))
        jobs = [CiJob(run.get("name") or "", run["conclusion"] or "pending", _summary(run)) for run in runs]
        return await super()._ci_jobs(repository, commit) + jobs


def _summary(check_run: Any) -> str:
    output = check_run.get("output") or {}
    return "\n".join(filter(None, [output.get("title"), output.get("summary")]))
