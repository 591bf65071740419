"""A configured workspace: its source, and the private copies made from it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from cachetools import LRUCache, TTLCache

from core.background import BackgroundTasks
from core.flow.place import Target
from core.workspace.config import WorkspaceConfig
from core.workspace.copies import pool
from core.workspace.copies.attachments import NO_ATTACHMENTS, Attachments
from core.workspace.copies.checkout import Checkout
from core.workspace.copies.copy import Copy
from core.workspace.copies.dependencies import Dependencies
from core.workspace.copies.disk import name_for
from core.workspace.copies.setups import SetupFailed
from core.workspace.git.bare_repository import BareRepository
from core.workspace.git.linked_content import fetch_linked
from core.workspace.git.remote import Remote, is_url
from core.workspace.sandbox import Sandbox, SandboxError
from core.workspace.sandbox.shell import Shell
from core.workspace.sources.branches import branch_of
from core.workspace.sources.carrying import CarriedWork, carried
from core.workspace.sources.commits import Committer
from core.workspace.sources.folder import Folder
from core.workspace.sources.repository import Repository
from core.workspace.sources.source import NoSource, Source
from core.workspace.sources.target import Identity, PullRequestHost
from core.workspace.values import Overview, Patch, Start, WorkspaceError

log = logging.getLogger(__name__)

_OVERVIEW_SECONDS = 5
_FETCH_AGAIN_SECONDS = 300
_REMEMBERED = 256
_VIEWS = 32


class Workspace:
    def __init__(
        self,
        config: WorkspaceConfig,
        data_dir: Path,
        sandbox: Sandbox,
        forge: PullRequestHost | None = None,
        author: Identity | None = None,
    ) -> None:
        self.config = config
        self._data_dir = data_dir.resolve()
        self._forge = forge
        self._author = author or Identity()
        self._committer: Committer | None = None
        self._target = Target()
        self._views: LRUCache[Target, Workspace] = LRUCache(_VIEWS)
        self._shell = Shell(config, sandbox)
        source = config.source or ""
        self._location = Remote.parse(source) if is_url(source) else Path(source).expanduser().resolve()
        name = name_for(
            source and (self._location.url if isinstance(self._location, Remote) else str(self._location))
        )
        self._objects = BareRepository(self._data_dir / "workspaces" / name)
        self._refresh: asyncio.Task[Overview] | None = None
        self._fetching: asyncio.Task[None] | None = None
        self._fresh_until = 0.0
        self._setups = BackgroundTasks("Could not start a workspace's setup")
        self._runs_set_up: LRUCache[str, None] = LRUCache(_REMEMBERED)
        self._linked: TTLCache[str, None] = TTLCache(_REMEMBERED, _FETCH_AGAIN_SECONDS)
        """The commits whose submodules and LFS content need no other try yet."""

    @property
    def has_forge(self) -> bool:
        return self._forge is not None

    def at(self, target: Target) -> "Workspace":
        """The same workspace, for work on other branches than the usual ones."""
        if target == self._target:
            return self
        view = self._views.get(target)
        if not view:
            config = self.config.for_forks() if target.fork or target.distrusted else self.config
            view = Workspace(config, self._data_dir, self._shell.sandbox, self._forge, self._author)
            view._target, view._objects, view._setups = target, self._objects, self._setups
            self._views[target] = view
        return view

    async def overview(self) -> Overview:
        if not self.config.source:
            return Overview()
        if not self._refresh or (self._refresh.done() and time.monotonic() > self._fresh_until):
            self._refresh = asyncio.create_task(self._read_overview())
        return await asyncio.shield(self._refresh)

    async def begin(self, thread: str, earlier: Patch | None) -> Start:
        with self._explained():
            await self._objects.prepare()
            start = await self.source.head(thread)
            await self._fetch_refs()
            return await carried(self._objects, self.source, earlier, start, self._target)

    async def carry(self, thread: str, start: Patch, work: Patch) -> CarriedWork:
        """Moves a run's work, and the files that it began with, onto the present base."""
        target, merged = self._target, self._target.head
        if target.purpose == "merge" and isinstance(self.source, Repository):
            target = target.model_copy(update={"head": await self.source.tip()})
        head = await self.at(target).begin(thread, None)
        with self._explained():
            moved = await carried(self._objects, self.source, work, head, target, merged)
            began = await carried(self._objects, self.source, start, head, target, merged)
        return CarriedWork(target, began.work, moved)

    @asynccontextmanager
    async def borrow(
        self,
        thread: str,
        work: Patch,
        attachments: Attachments = NO_ATTACHMENTS,
        *,
        read_only: bool = False,
        approved: Collection[str] = (),
    ) -> AsyncIterator[Copy]:
        """A copy set to `work`, which others may have afterwards. Readers of one commit share theirs."""
        async with AsyncExitStack() as stack:
            with self._explained():
                await self._obtain(work)
                objects, secrets = self._objects, isinstance(self.source, Folder)
                enforced = self._shell.sandbox.confines
                if read_only and enforced and not work.patch and not attachments.names:
                    lent = pool.shared(objects, work.base, secrets=secrets)
                else:
                    lent = pool.borrowed(objects, thread, Dependencies(self._shell).recipe, secrets=secrets)
                checkout = await stack.enter_async_context(lent)
                checkout.approved = approved
                checkout.branch = self._target.branch or branch_of(thread, self._target)
                if isinstance(self.source, Repository):
                    self._committer = self._committer or await self.source.committer(self._author)
                    checkout.author = (self._committer.name, self._committer.email)
                copy = Copy(
                    thread, checkout, self.source, self._shell, read_only=read_only, remote=self._remote
                )
                stack.push_async_callback(copy.sandbox.aclose)
                await copy.load(work, attachments)
            yield copy

    async def objects_with(self, *works: Patch) -> BareRepository:
        """The repository in which these patches can be merged or compared."""
        with self._explained():
            for work in works:
                await self._obtain(work)
        return self._objects

    def start_setup(self, thread: str, run: str, work: Patch | None) -> None:
        """Runs `setup` in the background, once for this run, unless its result is cached."""
        if self._shell.setup and self._shell.sandbox.can_run and run not in self._runs_set_up:
            self._runs_set_up[run] = None
            self._setups.start(self._set_up(thread, work))

    async def close(self) -> None:
        await self._setups.cancel()
        fetching = [task for view in (self, *self._views.values()) if (task := view._fetching)]
        for task in fetching:
            task.cancel()
        await asyncio.gather(*fetching, return_exceptions=True)

    async def verify_access(self) -> str:
        with self._explained():
            await self._objects.prepare()
            return await self.source.describe()

    @cached_property
    def source(self) -> Source:
        location = self._location
        if not self.config.source:
            return NoSource(self._objects)
        if isinstance(location, Path):
            if not location.is_dir():
                raise WorkspaceError(
                    f"The workspace {location} is not a folder. Give a folder, a repository or a git URL."
                )
            if not (
                (location / ".git").exists()
                or ((location / "HEAD").is_file() and (location / "objects").is_dir())
            ):
                return Folder(self._objects, location, self._data_dir)
            location = Remote(str(location))
        self._objects.from_git = True
        return Repository(self._objects, self.config, location, self._forge, self._target)

    async def _set_up(self, thread: str, work: Patch | None) -> None:
        # Whoever needs the result tries again, and says what went wrong.
        with suppress(SetupFailed, SandboxError, WorkspaceError), self._explained():
            base = Patch(base=(work or (await self.begin(thread, None)).work).base)
            await self._obtain(work or base)
            unopened = Checkout(self._objects, self._objects.home)
            await Dependencies(self._shell).prepare(unopened, await unopened.snapshot_of(base))

    async def _obtain(self, work: Patch) -> None:
        """Brings the base here, with what it points to."""
        objects, source = self._objects, self.source
        await objects.prepare()
        if not objects.has(work.base):
            await source.obtain(work)
            await self._fetch_refs()
        elif work.base in self._linked:
            return
        if remote := await self._remote():
            await fetch_linked(objects, remote, work.base)
            self._linked[work.base] = None

    async def _fetch_refs(self) -> None:
        """Threads that start together share one fetch."""
        if not self._fetching or self._fetching.done():
            self._fetching = asyncio.create_task(self._fetch_refs_now())
        await asyncio.shield(self._fetching)

    async def _fetch_refs_now(self) -> None:
        if remote := await self._remote():
            try:
                await remote.fetch_refs(self._objects)
            except WorkspaceError as error:
                log.warning("Commands will see the tags and branches as they last were. %s", error)

    async def _remote(self) -> Remote | None:
        """The source with its credentials, if it is a git repository."""
        return await self.source.remote() if isinstance(self.source, Repository) else None

    async def _read_overview(self) -> Overview:
        with self._explained():
            await self._objects.prepare()
            overview = await self.source.overview()
        self._fresh_until = time.monotonic() + _OVERVIEW_SECONDS
        return overview

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WorkspaceError(
                f"Cannot prepare the workspace: {error}. Check that {self._data_dir} is writable, not full."
            ) from error
