"""GitHub and GitHub Enterprise, with a token or as an App."""

from dataclasses import replace
from typing import Any
from urllib.parse import quote

from core.forges import workflows
from core.forges.api import Api, Credentials, fixed_token
from core.forges.github_app import App, AppTokens
from core.forges.links import site_of_api
from core.forges.rest import RestForge, comment_from, is_allowed, under_its_name, unless_refused
from core.forges.rest_trackers import GitHubTracker
from core.forges.values import Ability, CiJob, Comment, LineComment, Lines

_FIXES = {
    401: "The GitHub token is wrong or expired: replace it.",
    403: "Give the token write access to Contents and Pull requests, and read access to Issues.",
    404: "Check `github_repository`, and that the token may see that repository.",
    422: "Check that the base branch exists on GitHub.",
}
_RULES_AGAINST_COMMITS = {
    "code_scanning",
    "merge_queue",
    "pull_request",
    "required_deployments",
    "required_status_checks",
    "update",
    "workflows",
}
_CONVERSATIONS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
      pageInfo { hasNextPage endCursor }
    }
  } }
}"""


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
        self.tracker = GitHubTracker(api, self._app.login if self._app else None)

    async def abilities(self, repository: str) -> list[Ability]:
        api = self._api
        found = await api.get(repository)
        branch = quote(found["default_branch"])
        # A repository's `permissions` are the account's, not the token's. So empty writes are tried.
        account_pushes = bool(self._app or found.get("permissions", {}).get("push", True))
        pushes = account_pushes and await is_allowed(api.send(repository, "POST", "/git/refs", {}))
        proposes = await is_allowed(api.send(repository, "POST", "/pulls", {}))
        workflows = (
            (await self._app.permissions(repository)).get("workflows") == "write" if self._app else None
        )

        async def reads(what: str, path: str, permission: str) -> Ability:
            allowed = await is_allowed(api.get(repository, f"{path}?per_page=1"))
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

    def _as_draft(self, title: str) -> dict[str, Any]:
        return {"draft": True}

    async def _refuses_commits(self, repository: str, protected_branch: Any) -> bool:
        """Any ruleset marks a branch as protected, even one that only forbids force-pushes."""
        if protected_branch["protection"].get("enabled", True):
            return True
        path = f"/rules/branches/{quote(protected_branch['name'])}"
        rules = await unless_refused(self._api.items(repository, path))
        return not rules or any(rule["type"] in _RULES_AGAINST_COMMITS for rule in rules)

    async def _line_comments(self, repository: str, number: int, reviews: list[Any]) -> list[Comment]:
        standing = {review["id"] for review in reviews} | {None}  # Others are drafts, or were dismissed.
        found = await self._api.items(repository, f"/pulls/{number}/comments")
        comments = [_on_lines(each) for each in found if each["pull_request_review_id"] in standing]
        resolved = await unless_refused(self._resolved(repository, number)) if comments else []
        return [comment for comment in comments if (comment.answers or comment.id) not in resolved]

    async def _resolved(self, repository: str, number: int) -> list[str]:
        """The first comment of each resolved conversation. Only GraphQL tells."""
        resolved, after = [], None
        while True:
            found = await self._api.query(repository, _CONVERSATIONS, number=number, after=after)
            page = found["pullRequest"]["reviewThreads"]
            firsts = (each["comments"]["nodes"] for each in page["nodes"] if each["isResolved"])
            resolved += [f"line-{comment['fullDatabaseId']}" for first in firsts for comment in first]
            if not page["pageInfo"]["hasNextPage"]:
                return resolved
            after = page["pageInfo"]["endCursor"]

    async def _reply_on_lines(self, repository: str, number: int, comment: Comment, body: str) -> None:
        first = (comment.answers or comment.id).removeprefix("line-")
        await self._api.send(repository, "POST", f"/pulls/{number}/comments/{first}/replies", {"body": body})

    def _line_comment(self, comment: LineComment) -> dict[str, Any]:
        return {"path": comment.path, "line": comment.line, "side": "RIGHT", "body": comment.text}

    async def _statuses(self, repository: str, commit: str) -> list[Any]:
        return await unless_refused(self._api.items(repository, f"/commits/{commit}/status", "statuses"))

    async def _ci_jobs(self, repository: str, commit: str) -> list[CiJob]:
        jobs = await super()._ci_jobs(repository, commit)
        runs = await unless_refused(self._runs(repository, commit))
        # A fine-grained token sees no check runs, and an App may not see Actions.
        checks = await unless_refused(
            self._api.items(repository, f"/commits/{commit}/check-runs", "check_runs")
        )
        for run in workflows.newest(runs):
            suite = run.get("check_suite_id")
            own = workflows.without_bystanders([check for check in checks if _suite(check) == suite])
            if not own and run.get("conclusion") != "success":
                own = await self._jobs_of(repository, run["id"])
            jobs += workflows.jobs_of(run, own)
        of_actions = {run.get("check_suite_id") for run in runs}
        return jobs + [workflows.as_job(check, "") for check in checks if _suite(check) not in of_actions]


def _suite(check_run: Any) -> int:
    return int((check_run["check_suite"] or {}).get("id", 0))


def _on_lines(found: Any) -> Comment:
    """A comment whose lines have since changed keeps only its original numbers."""
    as_of = "" if found.get("line") else "original_"
    lines = Lines(
        path=found["path"],
        first=found.get(f"{as_of}start_line") or 0,
        last=0 if found.get("subject_type") == "file" else found.get(f"{as_of}line") or 0,
        removed=found.get("side") == "LEFT",
        commit=found[f"{as_of}commit_id"],
        hunk=found["diff_hunk"],
    )
    first = found.get("in_reply_to_id")
    return replace(comment_from("line", found), lines=lines, answers=f"line-{first}" if first else "")
