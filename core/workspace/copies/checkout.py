"""Working files that can be read as a change, and set to one."""

import asyncio
import os
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

from core.workspace.copies.disk import make_folders, remove, remove_empty_parents
from core.workspace.copies.ignores import ATTACHMENTS, Ignores
from core.workspace.copies.scanner import MAX_FILE_BYTES, Scanner, folders_of
from core.workspace.git.bare_repository import (
    EXECUTABLE,
    LINK,
    SUBMODULE,
    BareRepository,
    Tree,
    differing,
    next_blob,
)
from core.workspace.values import Patch, WorkspaceError

MAX_PATCH_BYTES = 20 * 2**20
_REMEMBERED_SNAPSHOTS = 4
T = TypeVar("T")


class Snapshot(NamedTuple):
    work: Patch
    revision: str
    tree: Tree


class Checkout:
    """Everything that it knows is a cache, so whatever a crash left on disk is simply compared and mended."""

    base: Snapshot

    def __init__(self, objects: BareRepository, folder: Path, *, secrets: bool = False) -> None:
        self.objects = objects
        self.folder = folder
        self.root = folder / "files"
        self.scanner = Scanner(self.root, Ignores(objects.path, secrets=secrets), private=True)
        self._snapshots: dict[Patch, Snapshot] = {}
        self._busy = threading.Lock()

    async def off_loop(self, action: Callable[[], T]) -> T:
        """One at a time, since a cancelled caller's thread runs on."""

        def alone() -> T:
            with self._busy:
                return action()

        return await asyncio.to_thread(alone)

    async def snapshot_of(self, work: Patch) -> Snapshot:
        work = Patch(base=work.base, patch=work.patch)  # what was delivered makes no difference to the files
        if snapshot := self._snapshots.get(work):
            return self._remember(snapshot)
        revision = await self.objects.rebuild(work)
        return self._remember(Snapshot(work, revision, await self.objects.tree(revision)))

    async def snapshot(self, *, drop_strays: bool = False) -> Snapshot:
        tree = await self.off_loop(self._scan_dropping_strays if drop_strays else self.scanner.scan)
        base = self.base
        for snapshot in (base, *self._snapshots.values()):
            if snapshot.work.base == base.work.base and snapshot.tree == tree:
                return self._remember(snapshot)
        changed = [path for path in differing(base.tree, tree) if path in tree]
        sizes = await self.off_loop(lambda: {path: (self.root / path).lstat().st_size for path in changed})
        if sum(sizes.values()) > MAX_FILE_BYTES:
            raise _too_large(sizes)
        revision = await self.objects.record(self.root, tree, base.revision, base.tree)
        patch = await self.objects.patch(base.revision, revision)
        if len(patch) > MAX_PATCH_BYTES:
            gone = await self.objects.changes(base.revision, revision)
            raise _too_large({change.path: 0 for change in gone} | sizes)
        return self._remember(Snapshot(Patch(base=base.work.base, patch=patch), revision, tree))

    async def present(self) -> Snapshot:
        """The snapshot, or the base while the change is too large, so that a command can still shrink it."""
        try:
            return await self.snapshot()
        except WorkspaceError:
            return self.base

    async def restore(self, work: Patch) -> None:
        self.base = await self.snapshot_of(Patch(base=work.base))
        target = (await self.snapshot_of(work)).tree
        self.root.mkdir(parents=True, exist_ok=True)
        self.scanner.track({**self.scanner.tracked, **self.base.tree, **target})
        present = await self.off_loop(lambda: self._scan_dropping_strays(target))
        await self._replace(differing(present, target), present, target)
        self.scanner.track({**self.base.tree, **target})

    def _scan_dropping_strays(self, target: Tree | None = None) -> Tree:
        """A stray is what no delivery holds, such as an ignored file or an empty folder."""
        others: list[str] = []
        present = self.scanner.scan(others)
        kept = {ATTACHMENTS, *self.scanner.ignores.extra}
        kept |= folders_of([*kept, *(present if target is None else target)])
        for path in others:
            if path not in kept:
                remove(self.root / path)
        return present

    async def _replace(self, paths: list[str], present: Tree, target: Tree) -> None:
        wanted = [path for path in paths if path in target and target[path].mode != SUBMODULE]

        def write(blobs: IO[bytes]) -> None:
            for path in paths:
                if path in present and present[path].mode != SUBMODULE:
                    remove(self.root / path)
                    if path not in target:
                        remove_empty_parents(self.root, path)
            for folder in {path.rpartition("/")[0] for path in wanted}:
                make_folders(self.root, folder)
            targets = {}
            for path in wanted:
                data = next_blob(blobs)
                if target[path].mode == LINK:
                    targets[path] = data
                else:
                    _create(f"{self.root}/{path}", data, 0o755 if target[path].mode == EXECUTABLE else 0o644)
            # Links come last, so that no file is ever written through one.
            for path, data in targets.items():
                remove(self.root / path)
                (self.root / path).symlink_to(os.fsdecode(data))

        if paths:
            with tempfile.TemporaryFile(dir=self.objects.home) as blobs:
                await self.objects.export((target[path].blob for path in wanted), blobs)
                await self.off_loop(lambda: write(blobs))

    def _remember(self, snapshot: Snapshot) -> Snapshot:
        self._snapshots.pop(snapshot.work, None)
        self._snapshots[snapshot.work] = snapshot
        if len(self._snapshots) > _REMEMBERED_SNAPSHOTS:
            del self._snapshots[next(iter(self._snapshots))]
        return snapshot


def _create(path: str, data: bytes, mode: int) -> None:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        descriptor = os.open(path, flags, mode)
    except FileExistsError:
        remove(Path(path))
        descriptor = os.open(path, flags, mode)
    with os.fdopen(descriptor, "wb") as file:
        file.write(data)


def _too_large(sizes: dict[str, int]) -> WorkspaceError:
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:5]
    named = ", ".join(f"{path} ({sizes[path] / 2**20:.1f} MB)" if sizes[path] else path for path in largest)
    return WorkspaceError(
        f"The change is over the limit of {MAX_PATCH_BYTES // 2**20} MB. Its largest files: {named}. "
        "Undo those changes, or list generated files in `.gitignore`."
    )
