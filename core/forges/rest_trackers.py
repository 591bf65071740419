"""The issue trackers of GitHub and Gitea."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, ClassVar
from urllib.parse import urlencode

from core.forges.api import Api
from core.forges.gitea_pages import GITEA_PAGE, numbered_pages
from core.forges.rest import BODY_CHARACTERS, TITLE_CHARACTERS, author_of, comment_from, is_allowed
from core.forges.tracker import IssueFilter, ListedIssue
from core.forges.values import Ability, Comment, ForgeError
from core.workspace.text import clip

MOST_CHANGED = 5000
_GITEA_SEARCHED = 500


class RestTracker(ABC):
    _fix: ClassVar[str]
    """How to give the token what the tracker needs."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._account = ""

    async def account(self, repository: str) -> str:
        self._account = self._account or await self._login(repository)
        return self._account

    async def _login(self, repository: str) -> str:
        return str((await self._advised(self._api.get_on_site(repository, "/user")))["login"])

    @abstractmethod
    async def _assignments(self, repository: str, number: int) -> list[Any]:
        """Oldest first, each with its `assignee`, and with the `user` who made it."""

    async def assignment(self, repository: str, number: int, assignee: str) -> Comment | None:
        made = await self._assignments(repository, number)
        own = [each for each in made if (each.get("assignee") or {}).get("login") == assignee]
        return comment_from("assignment", own[-1]) if own else None

    async def comment(self, repository: str, number: int, text: str) -> None:
        await self._write(repository, f"/issues/{number}/comments", {"body": clip(text, BODY_CHARACTERS)})

    async def file_issue(self, repository: str, title: str, body: str) -> str:
        fields = {"title": title[:TITLE_CHARACTERS], "body": clip(body, BODY_CHARACTERS)}
        return str((await self._write(repository, "/issues", fields))["html_url"])

    async def _write(self, repository: str, path: str, fields: dict[str, str]) -> Any:
        return await self._advised(self._api.send(repository, "POST", path, fields))

    async def _advised(self, call: Awaitable[Any]) -> Any:
        """A refusal's usual advice is about what pull requests need."""
        try:
            return await call
        except ForgeError as error:
            if error.status != 403 or error.until:
                raise
            raise ForgeError(error.reason, self._fix, status=403) from None

    async def close_pull(self, repository: str, number: int) -> None:
        await self._api.send(repository, "PATCH", f"/pulls/{number}", {"state": "closed"})

    async def abilities(self, repository: str) -> list[Ability]:
        knows_itself = await is_allowed(self.account(repository))
        writes = await is_allowed(self._api.send(repository, "POST", "/issues", {}))
        return [
            Ability("tell which account is its own", knows_itself, self._fix, essential=True),
            Ability("comment on issues", writes, self._fix, essential=True),
        ]


class GitHubTracker(RestTracker):
    _fix = "Give the token write access to Issues and Pull requests."

    def __init__(self, api: Api, app_login: Callable[[], Awaitable[str]] | None) -> None:
        super().__init__(api)
        self._app_login = app_login

    async def _login(self, repository: str) -> str:
        return await (self._app_login() if self._app_login else super()._login(repository))

    async def changed(self, repository: str, since: datetime) -> list[ListedIssue]:
        path = f"/issues?state=all&sort=updated&since={_time(since)}"
        return list(map(_listed, await self._api.items(repository, path, most=MOST_CHANGED)))

    async def search(self, repository: str, wanted: IssueFilter, most: int) -> list[ListedIssue]:
        def quoted(word: str) -> str:
            """So that no word is taken for a qualifier, such as `repo:`."""
            return '"{}"'.format(word.replace('"', " ").replace("\\", " "))

        terms = [
            f"repo:{repository}",
            "is:pull-request" if wanted.pulls else "is:issue",
            *map(quoted, wanted.words),
        ]
        terms += [f"state:{wanted.state}"] * (wanted.state != "all")
        terms += [f"label:{quoted(wanted.label)}"] * bool(wanted.label)
        query = {"q": " ".join(terms), "per_page": most} | ({} if wanted.words else {"sort": "created"})
        found = await self._api.get_on_site(repository, f"/search/issues?{urlencode(query)}")
        home = f"/repos/{repository}".lower()
        return [_listed(each) for each in found["items"] if each["repository_url"].lower().endswith(home)]

    async def _assignments(self, repository: str, number: int) -> list[Any]:
        events = await self._api.items(repository, f"/issues/{number}/events")
        return [event | {"user": event["assigner"]} for event in events if event["event"] == "assigned"]


class GiteaTracker(RestTracker):
    _fix = "Give the token the scopes write:issue and read:user."

    async def changed(self, repository: str, since: datetime) -> list[ListedIssue]:
        """Editing a comment leaves its issue's time of update as it was, so comments are listed too."""
        api, query = self._api, f"since={_time(since)}"
        found = await api.items(
            repository, f"/issues?state=all&{query}&limit={GITEA_PAGE}", most=MOST_CHANGED
        )
        issues = {issue.number: issue for issue in map(_listed, found)}
        for comment in await numbered_pages(api, repository, f"/issues/comments?{query}", most=MOST_CHANGED):
            number = int((comment["issue_url"] or comment["pull_request_url"]).rpartition("/")[2])
            issue = issues.get(number) or _listed(await api.get(repository, f"/issues/{number}"))
            edited = datetime.fromisoformat(comment["updated_at"])
            issues[number] = replace(issue, updated=max(issue.updated, edited))
        return list(issues.values())

    async def search(self, repository: str, wanted: IssueFilter, most: int) -> list[ListedIssue]:
        """Gitea takes several words for a phrase, and ignores a label that it does not know."""
        longest, *others = sorted(wanted.words, key=len, reverse=True) or [""]
        kind = "pulls" if wanted.pulls else "issues"
        query = urlencode({"q": longest, "type": kind, "state": wanted.state, "labels": wanted.label})
        path = f"/issues?{query}&limit={GITEA_PAGE}"
        found = await self._api.items(repository, path, most=_GITEA_SEARCHED if others else most)
        return [
            issue
            for issue in map(_listed, found)
            if all(word.casefold() in f"{issue.title} {issue.body}".casefold() for word in others)
            and wanted.label.casefold() in ("", *map(str.casefold, issue.labels))
        ][:most]

    async def _assignments(self, repository: str, number: int) -> list[Any]:
        events = await self._api.get(repository, f"/issues/{number}/timeline") or []
        return [event for event in events if event["type"] == "assignees" and not event["removed_assignee"]]


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _listed(found: Any) -> ListedIssue:
    pull = found.get("pull_request") or {}
    return ListedIssue(
        number=found["number"],
        url=found["html_url"],
        title=found["title"],
        body=found.get("body") or "",
        author=author_of(found),
        state="merged" if pull.get("merged_at") else found["state"],
        is_pull=bool(pull),
        created=datetime.fromisoformat(found["created_at"]),
        updated=datetime.fromisoformat(found["updated_at"]),
        by_app=(found.get("user") or {}).get("type") == "Bot",
        draft=bool(found.get("draft") or pull.get("draft")),
        assignees=tuple(each["login"] for each in found.get("assignees") or ()),
        labels=tuple(each if isinstance(each, str) else each["name"] for each in found["labels"] or ()),
    )
