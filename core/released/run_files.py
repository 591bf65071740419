"""`Bench`, which kept its copy and needed no `async with`."""

from core.agents.briefs import BriefInputs
from core.engine.inbox.previews import IMAGE_TYPES
from core.engine.limits import IMAGE_MB, IMAGES
from core.engine.run.run_files import RunFiles
from core.models.turns import Image
from core.workspace.copies.copy import Copy
from core.workspace.values import Patch


class Bench(RunFiles):
    async def _open(self, work: Patch, names: tuple[str, ...], read_only: bool) -> Copy:
        stored = {name: data for name in names if (data := await self._attachment(name)) is not None}
        return await self.workspace.open(self._session.address.key, work, stored)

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
