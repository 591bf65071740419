"""The issue tracker of the stand-in for GitHub: listing, searching, commenting, assigning and closing."""

import shlex
import subprocess

from aiohttp import web

from tests.standins import github_shapes as shapes
from tests.standins.github_api import GitHubApi, error, now, paged
from tests.standins.github_shapes import account


class GitHubTrackerApi(GitHubApi):
    def assign(self, number, assigner, assignee):
        issue = self.issues[number]
        issue.update(assignees=[assignee], updated=now())
        event = {"id": next(self._ids), "event": "assigned", "created_at": now(), "actor": account(assignee)}
        issue["events"].append(
            shapes.ASSIGNMENT | event | {"assignee": account(assignee), "assigner": account(assigner)}
        )

    def add_routes(self, router):
        super().add_routes(router)
        for method, path, handler in [
            ("GET", "/issues", self._issues),
            ("POST", "/issues", self._file),
            ("POST", "/issues/{number}/comments", self._comment),
            ("GET", "/issues/{number}/events", self._listing("events")),
            ("GET", "/pulls/{number}/commits", self._commits),
        ]:
            router.add_route(method, "/repos/{owner}/{name}" + path, handler)
        router.add_get("/user", self._user)
        router.add_get("/search/issues", self._search)

    async def _user(self, request):
        return web.json_response(shapes.PROFILE | account("bot"))

    async def _issues(self, request):
        name, state, since = (
            self._name(request),
            request.query.get("state", "open"),
            request.query.get("since", ""),
        )
        found = [
            issue
            for issue in reversed(self.issues.values())
            if issue["repository"] == name and state in ("all", issue["state"]) and issue["updated"] >= since
        ]
        if request.query.get("sort") == "updated":
            found.sort(key=lambda issue: issue["updated"], reverse=True)
        return paged(request, [self._as_issue(issue) for issue in found])

    async def _search(self, request):
        """Without quotes a word with a colon is a qualifier, and several repositories may be named."""
        terms, found = shlex.split(request.query["q"].replace(' "', ' "\0')), []
        qualifiers = [term.split(":", 1) for term in terms if not term.startswith("\0")]
        for issue in reversed(self.issues.values()):
            facts = {
                "is": ["pull-request" if "head" in issue else "issue"],
                "state": [issue["state"]],
                "label": issue["labels"],
            }
            text = f"{issue['title']} {issue['body']}".lower()
            if (
                ["repo", issue["repository"]] in qualifiers
                and all(value in facts[name] for name, value in qualifiers if name != "repo")
                and all(term[1:].lower() in text for term in terms if term.startswith("\0"))
            ):
                found.append(self._as_issue(issue) | {"score": 1, "body": issue["body"] or ""})
        return paged(request, found, "items", incomplete_results=False, search_type="lexical")

    async def _file(self, request):
        if not (fields := await request.json()).get("title"):
            return error(422, "Invalid request.")
        filed = self.add_issue(self._name(request), "bot", **fields)
        return web.json_response(self._as_issue(filed), status=201)

    async def _comment(self, request):
        if len(text := (await request.json())["body"]) > 65_536:
            return error(422, "Validation Failed")
        return web.json_response(self.add_comment(self._found(request)["number"], "bot", text), status=201)

    async def _commits(self, request):
        """Oldest first, and no more than 250."""
        pull = self._as_pull(self._found(request), in_full=False)
        command = ["git", "rev-list", "--reverse", f"{pull['base']['sha']}..{pull['head']['sha']}"]
        listed = subprocess.check_output(
            command, cwd=self._repositories / f"{self._name(request)}.git", text=True
        )
        return paged(request, [shapes.COMMIT | {"sha": commit} for commit in listed.split()[:250]])
