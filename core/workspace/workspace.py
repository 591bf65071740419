"""A configured workspace: its source, and the private copies made from it."""

import asyncio
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from core.forges.github import GitHub
from core.workspace.config import WorkspaceConfig
from core.workspace.copies.attachments import attach
from core.workspace.copies.checkout import Checkout
from core.workspace.copies.copy import Copy
from core.workspace.copies.dependencies import installed
from core.workspace.copies.disk import name_for, remove
from core.workspace.copies.ignores import ATTACHMENTS
from core.workspace.git.bare_repository import BareRepository
from core.workspace.git.remote import Remote, is_url
from core.workspace.sandbox import Sandbox
from core.workspace.sandbox.shell import Shell
from core.workspace.sources.folder import Folder
from core.workspace.sources.repository import Repository
from core.workspace.sources.source import NoSource, Source
from core.workspace.values import Overview, Patch, Start, WorkspaceError

_OVERVIEW_SECONDS = 5
_REMEMBERED_CHECKOUTS = 16


class Workspace:
    def __init__(
        self, config: WorkspaceConfig, data_dir: Path, sandbox: Sandbox, github: GitHub | None = None
    ) -> None:
        self.config = config
        self._data_dir = data_dir.resolve()
        self._github = github
        self._shell = Shell(config, sandbox)
        source = config.source or ""
        self._place = Remote.parse(source) if is_url(source) else Path(source).expanduser().resolve()
        name = name_for(source and (self._place.url if isinstance(self._place, Remote) else str(self._place)))
        self._objects = BareRepository(self._data_dir / "workspaces" / name)
        self._checkouts: dict[str, Checkout] = {}
        self._refresh: asyncio.Task[Overview] | None = None
        self._fresh_until = 0.0

    async def overview(self) -> Overview:
        if not self.config.source:
            return Overview()
        if not self._refresh or (self._refresh.done() and time.monotonic() > self._fresh_until):
            self._refresh = asyncio.create_task(self._read_overview())
        return await asyncio.shield(self._refresh)

    async def begin(self, thread: str, earlier: Patch | None) -> Start:
        with self._explained():
            await self._objects.prepare()
            start = await self._source.head(thread)
            if not earlier or not (earlier.patch or earlier.delivered):
                return start
            if earlier.base == start.work.base:
                return Start(work=earlier, ref=start.ref)
            return await self._carry_over(earlier, start)

    async def open(self, thread: str, work: Patch, attachments: Mapping[str, bytes] = {}) -> Copy:
        with self._explained():
            await self._objects.prepare()
            checkout = self._checkout(thread)
            copy = Copy(thread, checkout, self._source, self._shell)
            await checkout.off_loop(
                lambda: remove(checkout.root / ATTACHMENTS)
            )  # commands may have added to it
            await copy.restore(work)
            if attachments:
                await checkout.off_loop(lambda: attach(checkout.root, attachments))
            return copy

    async def verify_access(self) -> str:
        with self._explained():
            await self._objects.prepare()
            return await self._source.describe()

    @cached_property
    def _source(self) -> Source:
        place = self._place
        if not self.config.source:
            return NoSource(self._objects)
        if isinstance(place, Remote):
            return Repository(self._objects, self.config, place, self._github)
        if not place.is_dir():
            raise WorkspaceError(
                f"The workspace {place} is not a folder. Give a folder, a repository or a git URL."
            )
        if (place / ".git").exists() or ((place / "HEAD").is_file() and (place / "objects").is_dir()):
            return Repository(self._objects, self.config, Remote(str(place)), self._github)
        return Folder(self._objects, place, self._data_dir)

    async def _read_overview(self) -> Overview:
        with self._explained():
            await self._objects.prepare()
            overview = await self._source.overview()
        self._fresh_until = time.monotonic() + _OVERVIEW_SECONDS
        return overview

    async def _carry_over(self, earlier: Patch, start: Start) -> Start:
        objects, base = self._objects, start.work.base
        with suppress(WorkspaceError):
            if not objects.has(earlier.base):
                await self._source.obtain(earlier)
        tree: str | None
        if objects.has(earlier.base):
            tree, _ = await objects.merge(earlier.base, base, await objects.rebuild(earlier))
        else:
            tree = await objects.apply(base, earlier.patch)
        if tree is None:
            raise WorkspaceError(
                "This thread's undelivered work no longer fits the workspace, and the version that it was "
                "made on is gone. Ask for `diff` to keep it, and start a new thread."
            )
        work = Patch(base=base, patch=await objects.patch(base, tree))
        return Start(work=work, ref=start.ref)

    def _checkout(self, thread: str) -> Checkout:
        """Recent ones are kept for what they know, which makes reopening cheap."""
        folder = self._objects.home / "threads" / thread
        checkout = self._checkouts.pop(thread, None)
        if not checkout or not folder.exists():
            checkout = Checkout(self._objects, folder, secrets=isinstance(self._source, Folder))
        self._checkouts[thread] = checkout
        if len(self._checkouts) > _REMEMBERED_CHECKOUTS:
            del self._checkouts[next(iter(self._checkouts))]
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
        checkout.scanner.ignores.extra = frozenset(installed(checkout).paths)
        return checkout

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WorkspaceError(
                f"Cannot prepare the workspace: {error}. Check that {self._data_dir} is writable, not full."
            ) from error
