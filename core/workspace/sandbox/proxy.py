"""Opens some hosts to a command that has no network. It connects only to an address that it has judged."""

import asyncio
import socket
from base64 import b64encode
from contextlib import suppress
from ipaddress import ip_address
from urllib.request import getproxies, proxy_bypass

import psutil
from yarl import URL

from core.addresses import Address, is_listed
from core.workspace.sandbox import relay
from core.workspace.sandbox.reach import Reach
from core.workspace.sandbox.relay import LOOPBACK, Refused, Route

_CONNECT_SECONDS = 20
_NAMED_HOSTS = 10
_LOOKUP_KEPT_SECONDS = 30
# The tools' own settings are among these, because they would win over the usual variables.
_VARIABLES = """
    HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy PIP_PROXY CARGO_HTTP_PROXY
    npm_config_proxy npm_config_https_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY GLOBAL_AGENT_HTTP_PROXY
"""


class Proxy:
    def __init__(self, reach: Reach, upstream: str = "") -> None:
        """`upstream` is the proxy to go through, where the bot's environment names none."""
        self._reach = reach
        self._upstream = upstream
        self._refused: dict[str, None] = {}
        self._serving: set[asyncio.Task[None]] = set()
        self._lookups: dict[str, asyncio.Task[list[Address]]] = {}

    def variables(self, port: int) -> dict[str, str]:
        """What makes programs use it, given its port on their loopback."""
        listed = any(entry.lstrip("[").startswith(LOOPBACK) for entry in self._reach.hosts)
        direct = "" if listed or self._reach.public else ",".join(LOOPBACK)
        return {
            **dict.fromkeys(_VARIABLES.split(), f"http://127.0.0.1:{port}"),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), direct),
            **dict.fromkeys(("NODE_USE_ENV_PROXY", "ELECTRON_GET_USE_PROXY"), "1"),
        }

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(relay.serve(self._connect, reader, writer))
        self._serving.add(task)
        task.add_done_callback(self._serving.discard)

    async def close(self) -> None:
        for task in self._serving:
            task.cancel()
        await asyncio.gather(*self._serving, return_exceptions=True)

    def take_refusals(self) -> str:
        """A line for the command's output, on the hosts that were refused since the last call."""
        hosts, self._refused = ", ".join(self._refused), {}
        return hosts and f"\n[Refused: {hosts}. To allow a host, add it to the workspace's `allowed_hosts`.]"

    async def _connect(self, scheme: str, host: str, port: int) -> Route:
        url = URL.build(scheme=scheme, host=host, port=port)
        if not self._reach.may_look_up(url):
            raise self._refusal(host, port)
        upstream = self._upstream_for(url)
        try:
            addresses = await self._look_up(host, port)
        except socket.gaierror:
            # Behind a proxy, often only the proxy can resolve public names. A bare name is never public.
            if upstream and ("." in host.strip(".") or is_listed(url, self._reach.hosts)):
                return await _through(upstream)
            raise
        own = _own_addresses()
        permitted = [address for address in addresses if self._reach.may_connect(url, address, own)]
        if upstream and permitted == addresses and not any(address.is_loopback for address in addresses):
            return await _through(upstream)
        if not permitted:
            raise self._refusal(host, port)
        for address in permitted[:-1]:
            with suppress(OSError):
                return Route(*await _open(str(address), port))
        return Route(*await _open(str(permitted[-1]), port))

    async def _look_up(self, host: str, port: int) -> list[Address]:
        """An installer opens dozens of connections at once, and a resolver may drop so many lookups."""

        def forget(lookup: asyncio.Task[list[Address]]) -> None:
            failed = lookup.cancelled() or lookup.exception()
            lookup.get_loop().call_later(0 if failed else _LOOKUP_KEPT_SECONDS, self._lookups.pop, host)

        if host not in self._lookups:
            self._lookups[host] = asyncio.create_task(_resolve(host, port))
            self._lookups[host].add_done_callback(forget)
        return await asyncio.shield(self._lookups[host])

    def _upstream_for(self, url: URL) -> URL | None:
        named = getproxies()
        address = named.get(url.scheme) or named.get("all") or self._upstream
        if not address or proxy_bypass(f"{url.raw_host}:{url.port}"):
            return None
        return URL(address if "://" in address else f"http://{address}")

    def _refusal(self, host: str, port: int) -> Refused:
        if len(self._refused) < _NAMED_HOSTS:
            self._refused[host[:253] if port in (80, 443) else f"{host[:253]}:{port}"] = None
        return Refused("the sandbox refuses this host.")


async def _resolve(host: str, port: int) -> list[Address]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return sorted({ip_address(peer[0]) for *_, peer in found}, key=lambda address: address.version)


def _own_addresses() -> set[Address]:
    every = (entry for entries in psutil.net_if_addrs().values() for entry in entries)
    families = (socket.AF_INET, socket.AF_INET6)
    return {ip_address(entry.address.partition("%")[0]) for entry in every if entry.family in families}


async def _through(proxy: URL) -> Route:
    if proxy.scheme not in ("http", "https"):
        raise OSError(
            f"the host's {proxy.scheme} proxy is not supported. Use an HTTP one, or `network = true`."
        )
    login = b64encode(f"{proxy.user}:{proxy.password or ''}".encode()).decode()
    streams = await _open(proxy.raw_host or "", proxy.port or 80, tls=proxy.scheme == "https")
    return Route(*streams, proxy_headers=[f"Proxy-Authorization: Basic {login}"] if proxy.user else [])


async def _open(
    host: str, port: int, *, tls: bool = False
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    async with asyncio.timeout(_CONNECT_SECONDS):
        return await asyncio.open_connection(host, port, ssl=tls or None)
