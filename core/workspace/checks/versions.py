"""A workspace's files before and after a change."""

from core.workspace.git.bare_repository import SUBMODULE, BareRepository, Tree, differing


class Versions:
    def __init__(self, objects: BareRepository, before: Tree, after: Tree) -> None:
        self._objects = objects
        self._texts: dict[str, str] = {}
        self.before = before
        self.after = after
        self.changed = differing(before, after)

    async def old(self, path: str) -> str:
        """Empty if there was no such file."""
        return await self._text(self.before, path)

    async def new(self, path: str) -> str:
        return await self._text(self.after, path)

    async def content(self, tree: Tree, path: str) -> bytes:
        entry = tree.get(path)
        return await self._objects.blob(entry.blob) if entry and entry.mode != SUBMODULE else b""

    async def _text(self, tree: Tree, path: str) -> str:
        if path not in tree:
            return ""
        blob = tree[path].blob
        if blob not in self._texts:
            text = (await self.content(tree, path)).decode("utf-8-sig", errors="replace")
            self._texts[blob] = text.replace("\r\n", "\n")
        return self._texts[blob]
