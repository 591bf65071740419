"""Opens some hosts to a command that has no network, through nono's proxy."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from core.workspace.sandbox.relay import join

if TYPE_CHECKING:
    from nono_py import ProxyHandle

RELAY = Path(__file__).with_name("relay.py")


@dataclass(frozen=True)
class Proxy:
    handle: "ProxyHandle"
    socket: Path  # leads to it from bubblewrap, where the host's loopback is out of reach

    @property
    def env(self) -> dict[str, str]:
        given = self.handle.env_vars()
        address = given["HTTPS_PROXY"]
        names = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
        return dict.fromkeys(names, address) | {"NODE_USE_ENV_PROXY": "1"}

    def refusals(self) -> str:
        events = self.handle.drain_audit_events()
        hosts = list(dict.fromkeys(event["target"] for event in events if event["decision"] == "deny"))
        if not hosts:
            return ""
        return f"\n[Refused: {', '.join(hosts[:10])[:1000]}. See the workspace's `allowed_hosts`.]"


@asynccontextmanager
async def proxy_to(hosts: Sequence[str]) -> AsyncIterator[Proxy]:
    import nono_py

    handle = await asyncio.to_thread(nono_py.start_proxy, nono_py.ProxyConfig(allowed_hosts=list(hosts)))
    try:
        with tempfile.TemporaryDirectory(prefix="mastermind-") as folder:
            socket = Path(folder).resolve() / "proxy"
            forward = partial(join, partial(asyncio.open_connection, "127.0.0.1", handle.port))
            async with await asyncio.start_unix_server(forward, socket):
                yield Proxy(handle, socket)
    finally:
        handle.shutdown()
