"""A run's files for the length of one step. A copy is borrowed only when something needs it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import NamedTuple, Self

from core.agents.briefs import BriefInputs
from core.chat.wording import Words
from core.engine.inbox.attachments import IMAGE_TYPES
from core.engine.limits import IMAGE_MB, IMAGES
from core.engine.run.session import Session
from core.flow.rules import advance
from core.flow.signals import Began
from core.models.turns import Image
from core.store.documents import StoredRun
from core.workspace.copies.attachments import Attachments
from core.workspace.copies.copy import Copy
from core.workspace.values import Patch, WorkspaceError


class _Held(NamedTuple):
    copy: Copy
    attachments: tuple[str, ...]


class RunFiles:
    """Use it in `async with`. A copy starts from the stored work, so a judging role's edits do not last."""

    def __init__(self, session: Session, record: StoredRun, work: Patch | None) -> None:
        self._session = session
        self._record = record
        self._held: _Held | None = None
        self._lent: AsyncExitStack | None = None
        self._opening = asyncio.Lock()
        self.work = work
        if record.workspace not in session.services.workspaces:
            raise WorkspaceError(Words(record.language)("fault.no_workspace", name=record.workspace))
        self.workspace = session.services.workspaces[record.workspace].at(record.place.target)

    async def __aenter__(self) -> Self:
        self._lent = AsyncExitStack()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._give_back()

    async def begin(self) -> Patch:
        """Fetches, and settles what the run starts from."""
        if self.work is None:
            session, record = self._session, self._record
            earlier = await session.services.store.work(record.continues, "delivered", "current")
            start = await self.workspace.begin(record.address.key, earlier)
            self.work = start.work
            if record is session.record:
                record.base, record.ref = start.work.base, start.ref
                session.thread.worked[record.work_key] = record.id
                record.run = advance(record.run, Began(start.work.undelivered))
                session.start = start.work
                session.batch.work(record.id, "start", start.work)
                session.keep_work(start.work)
        return self.work

    async def copy(self, *, read_only: bool = False) -> Copy:
        """A `read_only` one may be shared with other threads, and never waits for `setup`."""
        async with self._opening:
            work, names = await self.begin(), tuple(self._session.thread.attachments)
            held = self._held
            if held and held.attachments == names and (read_only or not held.copy.read_only):
                return held.copy
            await self._give_back()
            self._held = _Held(await self._open(work, names, read_only), names)
            return self._held.copy

    @asynccontextmanager
    async def second_copy(self) -> AsyncIterator[Copy]:
        """Another that holds the run's work, while the first is in use."""
        async with self._borrow(await self.begin(), tuple(self._session.thread.attachments), False) as copy:
            yield copy

    def start_setup(self) -> None:
        """In the background, so that it is done or under way when a command first needs it."""
        self.workspace.start_setup(self._record.address.key, self._record.id, self.work)

    async def _open(self, work: Patch, names: tuple[str, ...], read_only: bool) -> Copy:
        if self._lent is not None:
            return await self._lent.enter_async_context(self._borrow(work, names, read_only))
        # Outside `async with`, nothing would give a borrowed one back.
        stored = {name: data for name in names if (data := await self._attachment(name)) is not None}
        return await self.workspace.open(self._session.address.key, work, stored)

    def _borrow(
        self, work: Patch, names: tuple[str, ...], read_only: bool
    ) -> AbstractAsyncContextManager[Copy]:
        return self.workspace.borrow(
            self._session.address.key,
            work,
            Attachments(names, self._attachment),
            read_only=read_only,
            approved=[version for version, allowed in self._record.run.installs.items() if allowed],
        )

    async def _give_back(self) -> None:
        self._held = None
        if self._lent is not None:
            await self._lent.aclose()

    async def _attachment(self, name: str) -> bytes | None:
        return await self._session.services.store.attachment(self._session.address.key, name)

    async def images(self) -> list[Image]:
        """The thread's latest."""
        images: list[Image] = []
        for name, kind in reversed(list(self._session.thread.attachments.items())):
            content = await self._attachment(name) if kind in IMAGE_TYPES and len(images) < IMAGES else None
            if content is not None and len(content) <= IMAGE_MB * 2**20:
                images.insert(0, Image(media_type=kind, content=content))
        return images

    async def material(self, *, files: dict[str, str], question: str = "") -> BriefInputs:
        start = self._session.start if self._record is self._session.record else None
        return BriefInputs(
            overview=await self.workspace.overview(),
            run=self._record.run,
            background=self._record.background,
            checks=self.workspace.config.commands,
            patch=self.work.patch if self.work else b"",
            inherited=start.patch if start else b"",
            files=files,
            question=question,
        )
