"""A channel's workspaces, and which of them a name or a link means. No other is ever looked at."""

import re
from pathlib import PurePosixPath

from core.chat.events import Address
from core.engine.services import Services
from core.forges.links import Link, link_into
from core.forges.registry import Hosted
from core.workspace.sources.repository import Repository
from core.workspace.sources.target import Target


class ChannelWorkspaces:
    def __init__(self, services: Services, address: Address) -> None:
        self._services = services
        self._hosted: dict[str, Hosted | None] = {}
        self.names = services.workspaces_of(address)

    def label(self, name: str) -> str:
        """A workspace that has no section in the settings file goes by its source's name."""
        source = self._services.workspaces[name].config.source or ""
        if not re.fullmatch("default-[0-9a-f]{6}", name):
            return name
        return PurePosixPath(source.replace(":", "/").removesuffix("/.git")).name.removesuffix(".git")

    def descriptions(self, first: str) -> dict[str, str]:
        names = sorted(self.names, key=lambda name: name != first) if len(self.names) > 1 else []
        return {name: self._services.workspaces[name].config.description for name in names}

    def repository(self, name: str, target: Target | None = None) -> Repository | None:
        source = self._services.workspaces[name].at(target or Target()).source
        return source if isinstance(source, Repository) else None

    async def hosted(self, name: str) -> Hosted | None:
        if name not in self._hosted:
            config = self._services.workspaces[name].config
            self._hosted[name] = await self._services.forges.hosting(config) if name in self.names else None
        return self._hosted[name]

    async def called(self, given: str, current: str) -> str | None:
        """By its own name, its repository's name, or a link."""
        wanted = given.casefold().removesuffix(".git")
        for name in self.names:
            if wanted in (name.casefold(), self.label(name).casefold()):
                return name
        for name in self._nearest(current):
            hosted = await self.hosted(name)
            if hosted and (
                f"/{hosted.repository.casefold()}".endswith(f"/{wanted}") or link_into(hosted.url, given)
            ):
                return name
        return None

    async def linked(self, url: str, current: str) -> tuple[str, Link] | None:
        for name in self._nearest(current):
            if (hosted := await self.hosted(name)) and (link := link_into(hosted.url, url)):
                return name, link
        return None

    async def bases_in(self, hosted: Hosted) -> set[str | None]:
        same = [name for name in self.names if (other := await self.hosted(name)) and other.url == hosted.url]
        return {self._services.workspaces[name].config.base_branch for name in same}

    def _nearest(self, current: str) -> list[str]:
        """Several workspaces may share a repository."""
        return sorted(self.names, key=lambda name: name != current)
