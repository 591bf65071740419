"""The configured MCP servers of one process. Each is started when first used, and again after it fails."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from core.tools.mcp.config import McpServer, ServerError
from core.tools.mcp.connection import Connection

if TYPE_CHECKING:
    from mcp.types import CallToolResult, Tool

_PROBE_SECONDS = 2


class McpServers:
    def __init__(self, configs: Mapping[str, McpServer] | None = None) -> None:
        self.configs = configs or {}
        self._connections: dict[str, Connection] = {}
        self._unfinished: set[Connection] = set()
        self._listed: dict[str, list[Tool] | ServerError] = {}

    async def tools(self, name: str) -> "list[Tool]":
        """Only the first listing is waited for, so a silent server does not hold up every role."""
        if name not in self._listed:
            with suppress(ServerError):
                await self._connection(name).opened()
        listed = self._listed[name]
        if isinstance(listed, ServerError):
            self._connection(name)  # for the next role
            raise ServerError(str(listed))
        return listed

    async def call(self, name: str, tool: str, arguments: dict[str, Any]) -> "CallToolResult":
        """Sends the call once at most. Raises `ServerError`."""
        connection = self._connection(name)
        if not await self._still_there(name, connection):
            connection = self._connection(name)
        client, _ = await connection.opened()
        with connection.in_use():
            try:
                async with asyncio.timeout(self.configs[name].timeout.total_seconds()):
                    return await client.call_tool(tool, arguments)
            except Exception as error:
                if isinstance(error, TimeoutError) or _is_gone(error):
                    connection.retire()
                raise connection.fault(error) from None

    async def aclose(self) -> None:
        for connection in self._unfinished:
            connection.close()
        await asyncio.gather(*(connection.task for connection in self._unfinished), return_exceptions=True)

    def _connection(self, name: str) -> Connection:
        connection = self._connections.get(name)
        if connection is None or not connection.usable:
            note = partial(self._note, name)
            connection = self._connections[name] = new = Connection(self.configs[name], note)
            self._unfinished.add(new)
            new.task.add_done_callback(lambda _: self._unfinished.discard(new))
        return connection

    def _note(self, name: str, outcome: "list[Tool] | ServerError") -> None:
        """A server that is down keeps the tools that it had."""
        if isinstance(outcome, list) or not isinstance(self._listed.get(name), list):
            self._listed[name] = outcome

    async def _still_there(self, name: str, connection: Connection) -> bool:
        """A server may have ended, or forgotten us, while idle. That must not cost an approved call."""
        client, _ = await connection.opened()
        try:
            async with asyncio.timeout(min(self.configs[name].timeout.total_seconds(), _PROBE_SECONDS)):
                await client.list_tools()
        except Exception as error:
            if _is_gone(error) or not connection.usable:
                connection.retire()
                return False
        return True


def _is_gone(error: Exception) -> bool:
    from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

    return isinstance(error, ConnectionClosedError | SessionNotFoundError)
