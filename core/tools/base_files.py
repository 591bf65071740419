"""Reads the commit that a run started from, so that no change can rewrite what its judges are told."""

import posixpath
import tempfile
from collections.abc import Sequence

from core.workspace.copies.copy import Copy
from core.workspace.git.bare_repository import LINK, SUBMODULE, next_blob
from core.workspace.git.program import git

_MOST_LINKS = 8


class BaseFiles:
    def __init__(self, copy: Copy) -> None:
        self._objects = copy.checkout.objects
        self._base = copy.checkout.base
        self.paths = self._base.tree.keys()

    def is_link(self, path: str) -> bool:
        return path in self.paths and self._base.tree[path].mode == LINK

    async def resolve(self, path: str) -> str:
        """With its links followed. One that leaves the repository gives a path that is not among `paths`."""
        for _ in range(_MOST_LINKS):
            parts = posixpath.normpath(path).split("/")
            starts = ("/".join(parts[:end]) for end in range(1, len(parts) + 1))
            if (link := next(filter(self.is_link, starts), None)) is None:
                return "/".join(parts)
            target = (await self._objects.blob(self._base.tree[link].blob)).decode(errors="replace")
            path = posixpath.join(posixpath.dirname(link), target, *parts[link.count("/") + 1 :])
        return ".."

    async def read(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Those of the resolved `paths` that are files."""
        tree = self._base.tree
        files = [path for path in dict.fromkeys(paths) if path in tree and tree[path].mode != SUBMODULE]
        if not files:
            return {}
        with tempfile.TemporaryFile(dir=self._objects.home) as blobs:
            await self._objects.export((tree[path].blob for path in files), blobs)
            return {path: next_blob(blobs) for path in files}

    async def recent_subjects(self, count: int) -> tuple[str, ...]:
        log = ("log", "--no-merges", "--no-show-signature", f"-{count}", "--format=%s", self._base.work.base)
        found = await git(self._objects.path, *log, check=False)
        return tuple(line[:80] for line in found.out.decode(errors="replace").splitlines())
