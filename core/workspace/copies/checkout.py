"""Working files that can be read as a change, and set to one."""

import asyncio
import threading
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from cachetools import LRUCache

from core.flow.evidence import Note
from core.workspace.copies.disk import make_folders, name_for, remove, write_atomically
from core.workspace.copies.ignores import ATTACHMENTS, Ignores
from core.workspace.copies.installed import Installed, read_installed
from core.workspace.copies.scanner import MAX_DEPTH, MAX_FILE_BYTES, Scanner, folders_of
from core.workspace.copies.sharing import Shared
from core.workspace.copies.writing import move_in, renew, take_out
from core.workspace.git import lfs
from core.workspace.git.attributes import NAME, as_stored, rules_of, stage_for
from core.workspace.git.bare_repository import (
    EXECUTABLE,
    FILE,
    SUBMODULE,
    BareRepository,
    Tree,
    TreeEntry,
    differing,
)
from core.workspace.git.linked_content import MAX_NESTING, missing, pins_of
from core.workspace.git.throwaway import DEFAULT_AUTHOR
from core.workspace.values import Patch, WorkspaceError

MAX_PATCH_BYTES = 20 * 2**20
_REMEMBERED_SNAPSHOTS = 4
_MANY_FILES = 500
T = TypeVar("T")


class Snapshot(NamedTuple):
    work: Patch
    revision: str
    tree: Tree


class Checkout:
    """Everything that it knows is a cache, so whatever a crash left on disk is simply compared and mended."""

    base: Snapshot
    latest: Snapshot
    """What it held at the last snapshot or restore."""

    def __init__(
        self, objects: BareRepository, folder: Path, *, secrets: bool = False, root: Path | None = None
    ) -> None:
        self.objects = objects
        self.folder = folder
        self.root = root or folder / "files"
        self.home = folder / "home"
        """The `HOME` of commands, where there is a `setup`."""
        self.shared_folders = Shared(folder)
        self.secrets = secrets
        self.thread = folder.name
        self.author = DEFAULT_AUTHOR
        self.branch = "main"
        """The one that a delivery would commit to."""
        self.approved: Collection[str] = ()
        """The versions of edited lock files that people allowed to be installed."""
        self.scanner = Scanner(self.root, Ignores(objects.path, secrets=secrets), private=True)
        self.submodules: dict[str, Checkout] = {}
        self.busy = threading.Lock()
        self.shared = False
        """Others read these same files, so they always hold the base."""
        self.mended = False
        """What `setup` installed is known to be as it left it, which spares a scan."""
        self._nesting = 0
        self._snapshots: LRUCache[Patch, Snapshot] = LRUCache(_REMEMBERED_SNAPSHOTS)
        self._setup_edits: Mapping[str, tuple[TreeEntry, TreeEntry]] = {}
        self._stored: dict[tuple[str, TreeEntry, str], TreeEntry] = {}

    async def off_loop(self, action: Callable[[], T]) -> T:
        """One at a time, since a cancelled caller's thread runs on."""

        def alone() -> T:
            with self.busy:
                return action()

        return await asyncio.to_thread(alone)

    def files(self) -> list[str]:
        """Every path that is not ignored, those of submodules too. It blocks."""
        inner = [
            f"{path}/{name}" for path, submodule in self.submodules.items() for name in submodule.files()
        ]
        if self.shared:
            return [path for path, entry in self.base.tree.items() if entry.mode != SUBMODULE] + inner
        return self.scanner.paths() + inner

    def with_submodules(self, tree: Tree) -> Tree:
        """The tree, with the files of each submodule in its place."""
        if not self.submodules:
            return tree
        whole = {path: entry for path, entry in tree.items() if path not in self.submodules}
        for path, submodule in self.submodules.items():
            inner = submodule.with_submodules(submodule.base.tree)
            whole |= {f"{path}/{name}": entry for name, entry in inner.items()}
        return whole

    async def notes(self) -> tuple[Note, ...]:
        edited = tuple(read_installed(self.folder).edited)
        notes = await missing(self.objects, self.base.work.base)
        return (*notes, Note(kind="setup_edits", names=edited)) if edited else notes

    def leave_out(self, installed: Installed) -> None:
        """What `setup` made or edited is no part of a change."""
        self.scanner.ignores.extra = frozenset(installed.paths)
        self._setup_edits = {path: (TreeEntry(*new), TreeEntry(*old)) for path, new, old in installed.edits}

    async def snapshot_of(self, work: Patch) -> Snapshot:
        work = Patch(base=work.base, patch=work.patch)  # what was delivered makes no difference to the files
        if snapshot := self._snapshots.get(work):
            return self._remember(snapshot)
        revision = await self.objects.rebuild(work)
        return self._remember(Snapshot(work, revision, await self.objects.tree(revision)))

    async def snapshot(self, *, drop_strays: bool = False) -> Snapshot:
        if self.shared:
            return self.base
        self.latest = await self._read(drop_strays)
        return self.latest

    async def _read(self, drop_strays: bool) -> Snapshot:
        tree = await self.off_loop(self._scan_dropping_strays if drop_strays else self._scan)
        if drop_strays:
            await self._restore_submodules()
        elif deep := self.scanner.too_deep:
            raise WorkspaceError(
                f"New folders may be {MAX_DEPTH} deep, and those in {deep.partition('/')[0]} are deeper. "
                "Remove them, or list them in `.gitignore`."
            )
        base = self.base
        stored = await self._convert(tree)
        tree = {**tree, **stored} if stored else tree
        for snapshot in (base, *self._snapshots.values()):
            if snapshot.work.base == base.work.base and snapshot.tree == tree:
                return self._remember(snapshot)
        changed = [path for path in differing(base.tree, tree) if path in tree]
        sizes = await self.off_loop(lambda: {path: (self.root / path).lstat().st_size for path in changed})
        if sum(sizes.values()) > MAX_FILE_BYTES:
            raise _too_large(sizes)
        revision = await self.objects.record(self.root, tree, base.revision, base.tree, stored=stored)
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

    async def restore(self, work: Patch, *, holding: Tree | None = None) -> None:
        """`holding` is what the folder is known to hold, where nothing can write to it."""
        if self.shared:
            assert (work.base, work.patch) == (self.base.work.base, b""), "a shared tree cannot be changed"
            return
        self.base = base = await self.snapshot_of(Patch(base=work.base))
        self.latest = await self.snapshot_of(work)
        target, self._stored = self.latest.tree, {}
        self.root.mkdir(parents=True, exist_ok=True)
        # A file that was tracked a moment ago, and is ignored now, goes as a stray.
        await self.off_loop(lambda: self.scanner.track(_tracked(base.tree, target)))
        present = holding or await self.off_loop(lambda: self._scan_dropping_strays(target))
        await self._replace(present, target)
        await self._restore_submodules()

    async def undo_setup_edits(self, present: Tree) -> None:
        edited = {path: new for path, (new, old) in self._setup_edits.items() if present.get(path) == old}
        if edited:
            await self._replace({**present, **edited}, present)

    async def assume(self, commit: str) -> None:
        """Takes the folder to hold that commit and to be shared, without looking."""
        self.base = self.latest = await self.snapshot_of(Patch(base=commit))
        self.shared = True
        await self.off_loop(lambda: self.scanner.track(self.base.tree))
        for path, pin in pins_of(self.scanner.submodules).items():
            if submodule := self._submodule(path, pin):
                await submodule.assume(pin)

    def _scan(self, others: list[str] | None = None) -> Tree:
        tree = self.scanner.scan(others)
        # An edit that the base or the change holds too is not `setup`'s alone.
        unedited = {
            path: old
            for path, (new, old) in self._setup_edits.items()
            if tree.get(path) == new and self.latest.tree.get(path) != new
        }
        return {**tree, **unedited} if unedited else tree

    def _scan_dropping_strays(self, target: Tree | None = None) -> Tree:
        """A stray is what no delivery holds, such as an ignored file or an empty folder."""
        others: list[str] = []
        present = self._scan(others)
        wanted = present if target is None else target
        kept = {ATTACHMENTS, *self.scanner.ignores.extra}
        same_paths = wanted.keys() == self.scanner.tracked.keys()
        kept |= folders_of(kept) | (self.scanner.tracked_folders if same_paths else folders_of(wanted))
        gone = set()
        for path in others:
            is_submodule = path in wanted and wanted[path].mode == SUBMODULE
            if path not in kept and not is_submodule:
                gone.add(path)
                if path.rpartition("/")[0] not in gone:
                    remove(self.root / path)
        for path in sorted(self.scanner.altered):
            # Only what this scan reached, since a command may have put a link above any other path.
            if path in present or (path in self.scanner.folders and path[:-1] not in gone):
                renew(self.root / path)
        self.scanner.altered.clear()
        return present

    async def _convert(self, tree: Tree) -> Tree:
        """The files that seem changed, as git would store them under `.gitattributes`."""
        if not self.objects.from_git or tree == self.base.tree:
            return {}
        rules = rules_of(tree)
        if not (rules or rules_of(self.base.tree)):
            return {}
        version = name_for(sorted(rules.items()))
        changed = {path: tree[path] for path in differing(self.base.tree, tree) if path in tree}
        keys = {
            path: (path, file, version)
            for path, file in changed.items()
            if file.blob and file.mode in (FILE, EXECUTABLE)
        }
        if unknown := {path: tree[path] for path, key in keys.items() if key not in self._stored}:
            found = await as_stored(self.objects, self.root, unknown, self.base.tree, rules, MAX_FILE_BYTES)
            self._stored |= {keys[path]: entry for path, entry in found.items()}
        return {path: self._stored[key] for path, key in keys.items() if key in self._stored}

    async def _replace(self, present: Tree, target: Tree) -> None:
        """Files are written under the base's `.gitattributes`, and all of them again when those change."""
        rules = rules_of(self.base.tree) if self.objects.from_git else {}
        has_lfs = lfs.fetched_marker(self.objects.home, self.base.work.base).exists()
        version = name_for(sorted(rules.items()), has_lfs) if rules else ""
        marker = self.folder / "attributes"
        outdated = version != (marker.read_text() if marker.exists() else "")
        paths = sorted({*present, *target}) if outdated else differing(present, target)
        old = [path for path in paths if path in present and present[path].mode != SUBMODULE]
        new = {path: target[path] for path in paths if path in target and target[path].mode != SUBMODULE}
        if old:
            await self.off_loop(lambda: take_out(self.root, old, target))
        first = all(entry.mode == SUBMODULE for entry in present.values())
        new_rules = {path: entry for path, entry in new.items() if rules and path.endswith(NAME)}
        others = {path: entry for path, entry in new.items() if path not in new_rules}
        for files, under in ((others, rules), (new_rules, {})):
            if files:
                async with stage_for(self.objects) as stage:
                    await stage.check_out(files, under)
                    await self.off_loop(partial(move_in, stage.root, self.root, files, backdate=first))
        if new and (rules or len(new) > _MANY_FILES):
            await self.off_loop(lambda: self.scanner.learn(new))
        if outdated:
            write_atomically(marker, version.encode())

    async def _restore_submodules(self) -> None:
        """Each is a checkout of its own, which no change includes."""
        pins = pins_of(self.scanner.submodules)
        self.submodules = {path: known for path, known in self.submodules.items() if path in pins}
        for path, pin in pins.items():
            root = await self.off_loop(partial(make_folders, self.root, path))
            if not (submodule := self._submodule(path, pin)):
                await self.off_loop(partial(_empty, root))
                continue
            made = (made for made in self.scanner.ignores.extra if made.startswith(f"{path}/"))
            submodule.leave_out(Installed(paths=[name.removeprefix(f"{path}/") for name in made]))
            await submodule.restore(Patch(base=pin))

    def _submodule(self, path: str, pin: str) -> "Checkout | None":
        """None if its commit could not be fetched."""
        submodule = self.submodules.pop(path, None)
        if self._nesting >= MAX_NESTING or not self.objects.has(pin):
            return None
        if not submodule:
            submodule = Checkout(
                self.objects, self.folder / "submodules" / name_for(path), root=self.root / path
            )
            submodule._nesting, submodule.busy = self._nesting + 1, self.busy
        self.submodules[path] = submodule
        return submodule

    def _remember(self, snapshot: Snapshot) -> Snapshot:
        self._snapshots[snapshot.work] = snapshot
        return snapshot


def _tracked(base: Tree, target: Tree) -> Tree:
    """A deleted file still counts if it comes back. A deleted submodule cannot come back."""
    deleted = {path: base[path] for path in base if path not in target and base[path].mode != SUBMODULE}
    return {**deleted, **target} if deleted else target


def _empty(folder: Path) -> None:
    remove(folder)
    folder.mkdir()


def _too_large(sizes: dict[str, int]) -> WorkspaceError:
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:5]
    named = ", ".join(f"{path} ({sizes[path] / 2**20:.1f} MB)" if sizes[path] else path for path in largest)
    return WorkspaceError(
        f"The change is over the limit of {MAX_PATCH_BYTES // 2**20} MB. Its largest files: {named}. "
        "Undo those changes, or list generated files in `.gitignore`."
    )
