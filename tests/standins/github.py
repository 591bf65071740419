"""GitHub's pull request API, and git over HTTP, on loopback."""

import asyncio
import base64
import os

from aiohttp import web
from aiohttp.test_utils import TestServer


class GitHubStandIn:
    """With `repositories`, the bare repository at `owner/name.git` below that folder is served to git too."""

    def __init__(self, repositories=None, token="github-token-for-tests"):
        self.token = token
        self.pulls = []
        self.authorizations = []
        self.can_push = True
        self._repositories = repositories
        self._failures = []

    async def __aenter__(self):
        app = web.Application(middlewares=[self._gate], client_max_size=2**26)
        app.router.add_get("/repos/{owner}/{name}", self._repository)
        app.router.add_get("/repos/{owner}/{name}/pulls", self._list)
        app.router.add_post("/repos/{owner}/{name}/pulls", self._create)
        app.router.add_patch("/repos/{owner}/{name}/pulls/{number}", self._update)
        app.router.add_route("*", "/{owner}/{name}.git/{rest:.*}", self._git)
        self._server = TestServer(app)
        await self._server.start_server()
        self.url = str(self._server.make_url("")).rstrip("/")
        return self

    async def __aexit__(self, *_):
        await self._server.close()

    def fail(self, status=500, *, times=1, method=None, after_acting=False):
        """The next API calls fail. With `after_acting` they take effect first, as when a reply is lost."""
        self._failures += [(status, method, after_acting)] * times

    @web.middleware
    async def _gate(self, request, handler):
        given = request.headers.get("Authorization", "")
        self.authorizations.append(given)
        if not request.path.startswith("/repos/"):
            if given != "Basic " + base64.b64encode(f"x-access-token:{self.token}".encode()).decode():
                return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
        elif given != f"Bearer {self.token}":
            return _error(401, "Bad credentials")
        elif self._failures and self._failures[0][1] in (None, request.method):
            status, _, after_acting = self._failures.pop(0)
            if after_acting:
                await handler(request)
            return _error(status, "Failed as the test asked")
        return await handler(request)

    def _matching(self, request, head, state):
        repository = "{owner}/{name}".format(**request.match_info)
        return [
            pull
            for pull in self.pulls
            if (pull["repository"], pull["state"]) == (repository, state) and head in (None, pull["head"])
        ]

    async def _repository(self, request):
        return web.json_response({"permissions": {"push": self.can_push}})

    async def _list(self, request):
        # GitHub ignores a `head` filter that does not name an owner.
        head = request.query.get("head", "").partition(":")[2] or None
        return web.json_response(self._matching(request, head, request.query.get("state", "open")))

    async def _create(self, request):
        fields = await request.json()
        if not 0 < len(fields["title"]) <= 256 or len(fields["body"]) > 65_536:
            return _error(422, "Validation Failed")
        if self._matching(request, fields["head"], "open"):
            return _error(422, "A pull request already exists")
        repository, number = "{owner}/{name}".format(**request.match_info), len(self.pulls) + 1
        address = f"{self.url}/{repository}/pull/{number}"
        self.pulls.append(
            fields | {"repository": repository, "number": number, "state": "open", "html_url": address}
        )
        return web.json_response(self.pulls[-1], status=201)

    async def _update(self, request):
        pull = self.pulls[int(request.match_info["number"]) - 1]
        pull.update(await request.json())
        return web.json_response(pull)

    async def _git(self, request):
        body = await request.read()
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self._repositories),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "bot",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query_string,
            "CONTENT_TYPE": request.content_type,
        }
        pipe = asyncio.subprocess.PIPE
        backend = await asyncio.create_subprocess_exec(
            "git", "http-backend", env=env, stdin=pipe, stdout=pipe
        )
        head, _, content = (await backend.communicate(body))[0].partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=content)


def _error(status, message):
    return web.json_response({"message": message}, status=status)
