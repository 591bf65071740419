"""Calls to a forge's REST API, through gidgethub. Gitea's API pages and signs in as GitHub's does."""

import asyncio
import json
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, MutableMapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import gidgethub
from cachetools import LRUCache
from gidgethub import abc, sansio
from yarl import URL

from core.forges.values import ForgeError
from core.secrets import MARK

REQUEST_SECONDS = 30
DOWNLOAD_SECONDS = 90
REPLY_MB = 20
MOST_ITEMS = 1000
PAGE = 100
CACHED_REPLIES = 5000
_REDIRECTS = 5


@dataclass(frozen=True)
class Credentials:
    token: Callable[[str], Awaitable[str]]
    """Gives the token for a repository."""
    forget: Callable[[str], None] = lambda _: None
    """Is told when a repository's token was refused."""


def fixed_token(token: str) -> Credentials:
    async def same(_: str) -> str:
        return token.strip()

    return Credentials(same)


class _Replies(MutableMapping[str, Any]):
    """The latest replies with their ETags, compressed: a pull request is some 20 KB of JSON."""

    def __init__(self) -> None:
        self._stored: LRUCache[str, bytes] = LRUCache(CACHED_REPLIES)

    def __getitem__(self, url: str) -> Any:
        return json.loads(zlib.decompress(self._stored[url]))

    def __setitem__(self, url: str, reply: Any) -> None:
        *_, data, next_page = reply
        if isinstance(data, list) and len(data) == PAGE and not next_page:
            return  # Its ETag would stay the same when a next page appears.
        self._stored[url] = zlib.compress(json.dumps(reply).encode(), 1)

    def __delitem__(self, url: str) -> None:
        del self._stored[url]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)


@asynccontextmanager
async def _respond(
    method: str, url: URL, headers: Mapping[str, str], body: bytes = b""
) -> AsyncIterator[aiohttp.ClientResponse]:
    """Follows redirects itself, so that each hop gets its own proxy and only the forge gets the token."""
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_read=REQUEST_SECONDS)) as session:
        for _ in range(_REDIRECTS):
            # Not `trust_env`, with which a login in ~/.netrc would clash with the token.
            proxy = None if proxy_bypass(url.host or "") else getproxies().get(url.scheme)
            if proxy and "://" not in proxy:
                proxy = f"http://{proxy}"
            async with session.request(
                method, url, headers=headers, data=body or None, proxy=proxy, allow_redirects=False
            ) as response:
                if response.status not in (301, 302, 307, 308) or "location" not in response.headers:
                    yield response
                    return
                moved = url.join(URL(response.headers["location"], encoded=True))
            if moved.origin() != url.origin():
                headers = {name: value for name, value in headers.items() if name != "authorization"}
            url = moved
    raise ValueError("too many redirects")


class _Transport(abc.GitHubAPI):
    def __init__(self, url: str, cache: _Replies, saw: Callable[[Mapping[str, str]], None]) -> None:
        super().__init__("mastermind", base_url=url, cache=cache)
        self._saw = saw

    async def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes = b""
    ) -> tuple[int, Mapping[str, str], bytes]:
        # A next page's link names the host that the forge believes it has, which may not be the one in use.
        address = URL(self.base_url).join(URL(url, encoded=True).relative())
        async with asyncio.timeout(REQUEST_SECONDS), _respond(method, address, headers, body) as response:
            content = bytearray()
            async for chunk in response.content.iter_any():
                content += chunk
                if len(content) > REPLY_MB * 2**20:
                    raise ValueError(f"over {REPLY_MB} MB")
        self._saw(response.headers)
        if response.ok and content and "json" not in response.content_type:
            raise ValueError("not JSON")  # such as a proxy's login page
        return response.status, response.headers, bytes(content)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class Api:
    """Paths are below `/repos/owner/name`, so that no call can leave the repository that it is made for."""

    def __init__(self, name: str, url: str, credentials: Credentials, fixes: Mapping[int, str]) -> None:
        self.credentials = credentials
        self._name = name
        self._url = url
        self._fixes = fixes
        self._replies = _Replies()
        # By owner, because each installation of an App has a limit of its own.
        self._limits: dict[str, sansio.RateLimit] = {}
        self._limited_until: dict[str, datetime] = {}

    async def get(self, repository: str, path: str = "") -> Any:
        async with self._call(repository, "GET", path) as (client, url, token):
            return await client.getitem(url, oauth_token=token)

    async def get_on_site(self, repository: str, path: str) -> Any:
        """For the account, and for searches, which have a limit of their own."""
        token, client = (
            await self.credentials.token(repository),
            _Transport(self._url, self._replies, lambda _: None),
        )
        with self._explained(repository, f"GET {path.partition('?')[0]}", token):
            return await client.getitem(path, oauth_token=token)

    async def items(self, repository: str, path: str, key: str = "", most: int = MOST_ITEMS) -> list[Any]:
        """A list's items, from every page."""
        found = []
        path += f"{'&' if '?' in path else '?'}per_page={PAGE}"
        async with self._call(repository, "GET", path) as (client, url, token):
            async for item in client.getiter(url, oauth_token=token, iterable_key=key):
                found.append(item)
                if len(found) >= most:
                    break
        return found

    async def send(self, repository: str, method: str, path: str, fields: Mapping[str, Any]) -> Any:
        async with self._call(repository, method, path) as (client, url, token):
            return await {"POST": client.post, "PATCH": client.patch}[method](
                url, data=fields, oauth_token=token
            )

    async def query(self, repository: str, query: str, **variables: Any) -> Any:
        """A GraphQL query that starts from `repository(owner: $owner, name: $name)`."""
        (owner, name), token = repository.split("/"), await self.credentials.token(repository)
        client = _Transport(self._url, self._replies, lambda _: None)  # GraphQL has a rate limit of its own.
        fields = {"query": query, "variables": {"owner": owner, "name": name, **variables}}
        with self._explained(repository, "POST /graphql", token):
            reply = await client.post(
                f"{self._url.removesuffix('/v3')}/graphql", data=fields, oauth_token=token
            )
        if errors := reply.get("errors"):
            status = 403 if errors[0].get("type") in ("FORBIDDEN", "INSUFFICIENT_SCOPES") else 502
            raise ForgeError(f"{self._name} refused a query: {errors[0]['message'][:300]}", status=status)
        return reply["data"]["repository"]

    async def download(
        self, repository: str, path: str, limit: int, *, from_end: bool = False, accept: str = "*/*"
    ) -> str:
        """The first or the last `limit` bytes of a text of any size."""
        async with self._call(repository, "GET", path) as (_, url, token):
            headers = sansio.create_headers("mastermind", accept=accept, oauth_token=token)
            address, kept = URL(self._url + url, encoded=True), bytearray()
            async with asyncio.timeout(DOWNLOAD_SECONDS), _respond("GET", address, headers) as response:
                if not response.ok:
                    said = await response.content.read(2000)
                    sansio.decipher_response(response.status, response.headers, said)
                async for chunk in response.content.iter_any():
                    kept += chunk
                    if from_end:
                        del kept[:-limit]
                    elif len(kept) >= limit:
                        break
        return kept[:limit].decode(errors="replace")

    async def as_app(self, jwt: str, path: str, fields: Mapping[str, Any] | None = None) -> Any:
        client = _Transport(self._url, _Replies(), lambda _: None)
        with self._explained("", f"{'POST' if fields else 'GET'} {path}", jwt):
            return await (
                client.post(path, data=fields, jwt=jwt) if fields else client.getitem(path, jwt=jwt)
            )

    def has_requests_to_spare(self, repository: str, *, awaited: bool = False) -> bool:
        """Polling may use 30% of the hour's requests at once, or 40% if `awaited`, and 90% by its end."""
        now, owner = datetime.now(UTC), _owner(repository)
        if self._limited_until.get(owner, now) > now:
            return False
        if (limit := self._limits.get(owner)) is None or limit.reset_datetime <= now:
            return True
        left = min((limit.reset_datetime - now) / timedelta(hours=1), 1)
        return limit.remaining > limit.limit * (0.1 + (0.5 if awaited else 0.6) * left)

    @asynccontextmanager
    async def _call(
        self, repository: str, method: str, path: str
    ) -> AsyncIterator[tuple[_Transport, str, str]]:
        def saw(headers: Mapping[str, str]) -> None:
            if (limit := sansio.RateLimit.from_http(headers)) is not None:
                self._limits[_owner(repository)] = limit

        token, url = await self.credentials.token(repository), f"/repos/{repository}{path}"
        with self._explained(repository, f"{method} {url.partition('?')[0]}", token):
            yield _Transport(self._url, self._replies, saw), url, token

    @contextmanager
    def _explained(self, repository: str, call: str, token: str) -> Iterator[None]:
        try:
            yield
        except gidgethub.HTTPException as error:
            status, said = int(error.status_code), str(error).replace(token, MARK)[:300]
            fix = self._fixes.get(status, "Retry in a moment.")
            if until := _end_of_rate_limit(error):
                self._limited_until[_owner(repository)] = until
                fix = f"Its rate limit is reached. Retry after {until:%H:%M} UTC."
            elif status == 401:
                self.credentials.forget(repository)
            raise ForgeError(
                f"{self._name} answered {status} to {call}: {said}", fix, status=status, until=until
            ) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            cause = str(error) if type(error) is ValueError else type(error).__name__
            raise ForgeError(
                f"No usable answer from {self._name} at {self._url} ({cause.replace(token, MARK)[:100]}). "
                "Check that address and the network, then retry."
            ) from None


def _owner(repository: str) -> str:
    return repository.partition("/")[0].lower()


def _end_of_rate_limit(error: gidgethub.HTTPException) -> datetime | None:
    if error.status_code not in (403, 429):
        return None
    now = datetime.now(UTC)
    with suppress(KeyError, ValueError):
        return now + timedelta(seconds=int(error.headers["retry-after"]))
    if (limit := sansio.RateLimit.from_http(error.headers)) is not None and not limit.remaining:
        return limit.reset_datetime
    limited = error.status_code == 429 or "rate limit" in str(error)
    return now + timedelta(minutes=1) if limited else None
