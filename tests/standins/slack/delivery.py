"""How payloads reach a bot: through one of its sockets, or as signed HTTP requests."""

import asyncio
import hashlib
import hmac
import itertools
import json
import random
import time
import uuid
from contextlib import suppress
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from tests.standins.slack.directory import APP, SIGNING_SECRET

MAX_SOCKETS = 10
ACK_DEADLINE = 3


def signature_headers(body, *, secret=SIGNING_SECRET, age=0):
    timestamp = str(int(time.time()) - age)
    digest = hmac.new(secret.encode(), f"v0:{timestamp}:{body}".encode(), hashlib.sha256).hexdigest()
    return {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={digest}"}


class Delivery:
    def __init__(self, slack):
        self.slack = slack
        self.url = None
        self.live = []
        self.pending = set()
        self._transports = {}
        self._tickets = set()
        self._acks = {}
        self._random = random.Random(0)
        self._session = aiohttp.ClientSession()

    async def close(self):
        for task in self.pending:
            task.cancel()
        await asyncio.gather(*self.pending, return_exceptions=True)
        self.drop()
        await self._session.close()

    def ticket(self):
        self._tickets.add(ticket := uuid.uuid4().hex)
        return ticket

    def drop(self):
        self.live.clear()
        for transport in self._transports.values():
            transport.abort()

    async def serve_socket(self, request):
        if request.query.get("ticket") not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse(autoping=False)
        with suppress(ConnectionError):
            await socket.prepare(request)
            if len(self._transports) >= MAX_SOCKETS:
                await socket.send_json({"type": "disconnect", "reason": "too_many_websockets"})
                return socket
            self._transports[socket] = request.transport
            try:
                await self._converse(socket)
            finally:
                del self._transports[socket]
                self.live[:] = [other for other in self.live if other is not socket]
                self.slack.changed()
        return socket

    async def _converse(self, socket):
        await socket.send_json(
            {"type": "hello", "num_connections": len(self._transports), "connection_info": {"app_id": APP}}
        )
        self.live.append(socket)
        self.slack.changed()
        async for frame in socket:
            if socket not in self.live:
                continue
            if frame.type is aiohttp.WSMsgType.PING:
                await socket.pong(frame.data)
            elif frame.type is aiohttp.WSMsgType.TEXT and (
                ack := self._acks.get(frame.json()["envelope_id"])
            ):
                ack.set()

    def send_events(self, payloads, *, first_attempt=0):
        """Deliver them in any order, in the background."""
        for payload in self._random.sample(payloads, len(payloads)):
            task = asyncio.create_task(self._until_acknowledged(payload, first_attempt))
            self.pending.add(task)
            task.add_done_callback(self._finished)

    def _finished(self, task):
        self.pending.discard(task)
        self.slack.changed()

    async def _until_acknowledged(self, payload, first_attempt):
        """Slack retries three times in six minutes. This retries within seconds, and never gives up."""
        tried = []
        for attempt in itertools.count(first_attempt):
            await self._reachable()
            with suppress(TimeoutError):
                async with asyncio.timeout(self.slack.redeliver_after):
                    await self._offer("events_api", payload, attempt, tried)
                    return

    async def interact(self, payload):
        """Interactions are never delivered twice."""
        async with asyncio.timeout(ACK_DEADLINE):
            await self._offer("interactive", payload, 0, [])

    async def _reachable(self):
        while not (self.url or self.live):
            await self.slack.until(lambda: self.url or self.live, timeout=None)

    async def _offer(self, kind, payload, attempt, tried):
        """Return once the bot acknowledges, and never if it does not."""
        await self._reachable()
        envelope_id = str(uuid.uuid4())
        ack = self._acks[envelope_id] = asyncio.Event()
        try:
            with suppress(ConnectionError, aiohttp.ClientError):
                if not self.url:
                    envelope = {"envelope_id": envelope_id, "type": kind, "payload": payload}
                    envelope["accepts_response_payload"] = kind == "interactive"
                    if kind == "events_api":
                        envelope |= {"retry_attempt": attempt, "retry_reason": "timeout" if attempt else ""}
                    # A retry prefers another socket, or a frozen bot could hold an event up for long.
                    tried.append(self._random.choice([s for s in self.live if s not in tried] or self.live))
                    await tried[-1].send_json(envelope)
                elif await self._post(kind, payload, attempt):
                    ack.set()
            await ack.wait()
        finally:
            del self._acks[envelope_id]

    async def _post(self, kind, payload, attempt):
        body, content_type = json.dumps(payload), "application/json"
        if kind == "interactive":
            body, content_type = urlencode({"payload": body}), "application/x-www-form-urlencoded"
        headers = signature_headers(body) | {"Content-Type": content_type}
        if attempt:
            headers |= {"X-Slack-Retry-Num": str(attempt), "X-Slack-Retry-Reason": "http_timeout"}
        async with self._session.post(self.url, data=body, headers=headers) as reply:
            return 200 <= reply.status < 300
