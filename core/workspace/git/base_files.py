"""A commit's files, read with no copy."""

import posixpath
from collections.abc import Collection

from core.workspace.git.bare_repository import LINK, SUBMODULE, BareRepository, Tree

_MAX_LINKS = 8


class BaseFiles:
    def __init__(self, objects: BareRepository, tree: Tree) -> None:
        self._objects = objects
        self._tree = tree
        self.paths: Collection[str] = tree.keys()

    async def read(self, path: str) -> bytes | None:
        """None if it is no file. A link to another of these files is followed."""
        for _ in range(_MAX_LINKS):
            entry = self._tree.get(path)
            if entry is None or entry.mode == SUBMODULE:
                break
            data = await self._objects.blob(entry.blob)
            if entry.mode != LINK:
                return data
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), data.decode(errors="replace")))
        return None
