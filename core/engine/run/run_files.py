"""A run's files for the length of one step. The private copy is made only when something needs it."""

from core.agents.briefs import BriefInputs
from core.chat.wording import Words
from core.engine.inbox.attachments import IMAGE_TYPES
from core.engine.limits import IMAGE_MB, IMAGES
from core.engine.run.session import Session
from core.models.turns import Image
from core.store.documents import StoredRun
from core.workspace.copies.copy import Copy
from core.workspace.values import Patch, WorkspaceError


class RunFiles:
    """Opening it restores the stored work, which undoes whatever a reading role's commands changed."""

    def __init__(self, session: Session, record: StoredRun, work: Patch | None) -> None:
        self._session = session
        self._record = record
        self._copy: Copy | None = None
        self._attached: dict[str, str] = {}
        self.work = work
        if record.workspace not in session.services.workspaces:
            raise WorkspaceError(Words(record.language)("fault.no_workspace", name=record.workspace))
        self.workspace = session.services.workspaces[record.workspace]

    async def begin(self) -> Patch:
        """Fetches, and settles what the run starts from."""
        if self.work is None:
            session, record = self._session, self._record
            earlier = await session.services.store.work(record.continues, "delivered", "current")
            start = await self.workspace.begin(record.address.key, earlier)
            self.work = start.work
            if record is session.record:
                record.base, record.ref = start.work.base, start.ref
                session.thread.worked[record.workspace] = record.id
                record.run.inherits_unreviewed &= start.work.undelivered
                session.start = start.work
                session.batch.work(record.id, "start", start.work)
                session.keep_work(start.work)
        return self.work

    async def copy(self) -> Copy:
        thread = self._session.thread
        if self._copy is None or self._attached != thread.attachments:
            self._attached = dict(thread.attachments)
            self._copy = await self.workspace.open(
                thread.address.key, await self.begin(), await self._attachments()
            )
        return self._copy

    async def _attachments(self) -> dict[str, bytes]:
        session = self._session
        return (
            await session.services.store.attachments(session.address.key)
            if session.thread.attachments
            else {}
        )

    async def images(self) -> list[Image]:
        """The thread's latest."""
        types = {name: kind for name, kind in self._session.thread.attachments.items() if kind in IMAGE_TYPES}
        stored = await self._attachments() if types else {}
        fitting = [name for name in types if name in stored and len(stored[name]) <= IMAGE_MB * 2**20]
        return [Image(media_type=types[name], content=stored[name]) for name in fitting[-IMAGES:]]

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
