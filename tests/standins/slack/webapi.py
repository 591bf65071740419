"""The HTTP front of the Web API: arguments, tokens, scopes, rate limits and injected faults."""

import math
import time
from collections import defaultdict

from aiohttp import web

from tests.standins.slack.directory import APP_TOKEN, BOT_TOKEN
from tests.standins.slack.methods import METHODS
from tests.standins.slack.rules import SlackError, Violation

_CREATING = ("chat.postMessage", "files.completeUploadExternal")
_LOGIN_PAGE = "<!DOCTYPE html><html><title>Slack</title><body>Sign in to your workspace</body></html>"


class WebApi:
    def __init__(self, slack):
        self.slack = slack
        self.post_failures = []
        self.failures = defaultdict(list)
        self.replies_to_lose = 0
        self._recent = defaultdict(list)

    async def call(self, request):
        method = request.match_info["method"]
        args = dict(request.query)
        if request.content_type == "application/json" and await request.read():
            args |= await request.json()
        else:
            args |= await request.post()
        self.slack.calls.append((method, args))
        token = request.headers.get("Authorization", "").removeprefix("Bearer ") or args.get("token")
        if (response := self._fault(method, args)) is None:
            answer = self._answer(method, token, args)
            response = web.json_response(answer, headers={"x-oauth-scopes": ",".join(self.slack.scopes)})
            if answer["ok"] and method in _CREATING and self.replies_to_lose and request.transport:
                self.replies_to_lose -= 1
                request.transport.abort()
        self.slack.changed()
        return response

    def _fault(self, method, args):
        queue = self.failures[method] or (self.post_failures if method in (*_CREATING, "chat.update") else [])
        match queue.pop(0) if queue else None:
            case None:
                return self._throttle(method, args)
            case 429:
                return _rate_limited(self.slack.retry_after)
            case int(status):
                return web.Response(status=status, text="<html>Server error</html>", content_type="text/html")
            case code:
                return web.json_response({"ok": False, "error": code})

    def _throttle(self, method, args):
        if method not in self.slack.rate_limits:
            return None
        allowed, seconds = self.slack.rate_limits[method]
        now = time.monotonic()
        recent = self._recent[method, args.get("channel") if method == "chat.postMessage" else None]
        recent[:] = [moment for moment in recent if moment > now - seconds]
        if len(recent) >= allowed:
            return _rate_limited(math.ceil(recent[0] + seconds - now))
        recent.append(now)
        return None

    def _answer(self, method, token, args):
        try:
            return {"ok": True, **self._run(method, token, args)}
        except SlackError as error:
            if isinstance(error, Violation):
                self.slack.violations.append(f"{method}: {error.detail}")
            return error.answer

    def _run(self, method, token, args):
        if method not in METHODS:
            raise SlackError("unknown_method")
        if token not in (APP_TOKEN, BOT_TOKEN):
            raise SlackError("invalid_auth" if token else "not_authed")
        if method == "auth.test" and token == APP_TOKEN:
            return {"app_name": "Mastermind"}
        if (token == APP_TOKEN) != (method == "apps.connections.open"):
            raise SlackError("not_allowed_token_type")
        handler, scope = METHODS[method]
        if scope:
            self.slack.require(scope)
        return handler(self.slack, args)

    async def receive_file(self, request):
        file = self.slack.uploads[request.match_info["id"]]
        content = await request.read()
        if len(content) != file["size"]:
            self.slack.violations.append(f"upload: {len(content)} bytes, where {file['size']} were announced")
            raise web.HTTPBadRequest
        self.slack.contents[file["id"]] = content
        return web.Response(text=f"OK - {len(content)}")

    async def serve_file(self, request):
        if self.slack.file_redirect:
            raise web.HTTPFound(self.slack.file_redirect + request.path)
        allowed = request.headers.get("Authorization") == f"Bearer {BOT_TOKEN}"
        if not allowed or "files:read" not in self.slack.scopes:
            if self.slack.login_redirects:
                raise web.HTTPFound("/signin")
            return web.Response(text=_LOGIN_PAGE, content_type="text/html")
        if (file_id := request.match_info["id"]) not in self.slack.contents:
            raise web.HTTPNotFound
        return web.Response(
            body=self.slack.contents[file_id], content_type=self.slack.files[file_id]["mimetype"]
        )


def _rate_limited(seconds):
    answer = {"ok": False, "error": "ratelimited"}
    return web.json_response(answer, status=429, headers={"Retry-After": str(seconds)})
