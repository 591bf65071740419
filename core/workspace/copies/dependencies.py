"""Runs a workspace's `setup` once, in a clean copy, and hands each copy its own duplicate of the result."""

import asyncio
import json
import os
import re
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import translate
from functools import lru_cache
from pathlib import Path

from core.locks import locked
from core.workspace.copies.checkout import Checkout, Snapshot
from core.workspace.copies.commands import set_up_in
from core.workspace.copies.disk import descend, is_folder, lock_of, make_folders, name_for, scratch_folder
from core.workspace.copies.installed import (
    RECORD,
    Installed,
    SetupResult,
    copy_edit,
    mend,
    read_installed,
    uninstall,
    write_installed,
)
from core.workspace.copies.scanner import folders_of
from core.workspace.git.bare_repository import SUBMODULE, Tree, differing
from core.workspace.git.linked_content import pins_of
from core.workspace.sandbox.shell import Shell
from core.workspace.values import DependencyEdits, WorkspaceError

_USUAL_LOCK_FILES = tuple(
    f"**/{name}"
    for name in (
        *("*.lock", "*-lock.json", "*-lock.yaml", "*.lockb", "*.lockfile", "npm-shrinkwrap.json"),
        *("requirements*.txt", "requirements/*.txt", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile"),
        *("package.json", "go.mod", "go.sum", "Cargo.toml", "Gemfile", "composer.json", "pom.xml"),
        *("build.gradle", "build.gradle.kts", "mix.exs"),
    )
)


class SetupFailed(Exception):
    pass


def matches(path: str, patterns: Iterable[str]) -> bool:
    """`*` also crosses folders, and `**/` may stand for no folder at all."""
    endings, expression = _compiled(tuple(patterns))
    return path.endswith(endings) and bool(expression.match(path))


@lru_cache(maxsize=64)
def _compiled(patterns: tuple[str, ...]) -> tuple[tuple[str, ...], re.Pattern[str]]:
    """With the plain text that each ends in, which rules out most of a large tree at little cost."""
    forms = {form for pattern in patterns for form in (pattern, pattern.replace("**/", ""))}
    return tuple({re.split(r"[*?\]]", form)[-1] for form in forms}), re.compile(
        "|".join(map(translate, forms))
    )


def installed(checkout: Checkout) -> Installed:
    return read_installed(checkout.folder)


class Dependencies:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._config = shell.config
        self._setup = shell.setup
        self.recipe = name_for(self._setup, self._config.env, self._config.toolchain)
        """Workspaces on one source share what `setup` made only if this is the same."""

    def edited(self, base: Tree, changed: Tree) -> list[str]:
        """The lock files that a change touches."""
        return self._lock_files(differing(base, changed)) if self._setup else []

    def edits(self, base: Tree, changed: Tree) -> DependencyEdits | None:
        if not (files := self.edited(base, changed)):
            return None
        version = name_for([(path, path in changed and changed[path].blob) for path in files])
        return DependencyEdits(files=tuple(files), version=version)

    def allows(self, checkout: Checkout, snapshot: Snapshot) -> bool:
        """Whether the dependencies that these files ask for may be installed."""
        edits = self.edits(checkout.base.tree, snapshot.tree)
        return not edits or self._config.setup_on_change or edits.version in checkout.approved

    async def install(
        self, checkout: Checkout, present: Snapshot, *, fresh: bool = False, pristine: bool = False
    ) -> None:
        """With `pristine`, edits to what was installed are undone. Raises SetupFailed."""
        if not self._setup:
            return None
        own = bool(self.edited(checkout.base.tree, present.tree)) and self.allows(checkout, present)
        snapshot = present if own else checkout.base
        # What ran on a model's files is cached for that thread alone.
        cache = await self._cache_for(checkout, snapshot, checkout.thread if own else "")
        while True:
            if fresh or not (cache / RECORD).exists():
                await self._build(checkout, snapshot, cache, fresh=fresh)
            fresh = False
            async with locked(lock_of(cache), shared=True):
                if result := SetupResult.read(cache):  # else it was evicted just now
                    os.utime(cache)
                    return await self._hand_over(cache, result, checkout, present.tree, pristine, own)

    async def prepare(self, checkout: Checkout, base: Snapshot) -> None:
        """Fills the cache for the base, and touches none of the checkout's files. Raises SetupFailed."""
        if self._setup:
            await self._build(checkout, base, await self._cache_for(checkout, base, ""))

    async def _cache_for(self, checkout: Checkout, snapshot: Snapshot, owner: str) -> Path:
        def key() -> str:
            tree = snapshot.tree
            locks = [(path, tree[path]) for path in self._lock_files(tree)]
            pins = sorted(pin for pin in pins_of(tree).values() if checkout.objects.has(pin))
            sandbox = (self._shell.sandbox.name, self._shell.fingerprint)
            return name_for(self.recipe, sandbox, locks, pins, owner)

        return checkout.objects.home / "setups" / await asyncio.to_thread(key)

    def _lock_files(self, paths: Iterable[str]) -> list[str]:
        named = {word.removeprefix("./") for word in (self._setup or "").split()}
        endings, expression = _compiled(self._config.lock_files or _USUAL_LOCK_FILES)
        return sorted(
            path for path in paths if path in named or (path.endswith(endings) and expression.match(path))
        )

    async def _build(
        self, checkout: Checkout, snapshot: Snapshot, cache: Path, *, fresh: bool = False
    ) -> None:
        assert self._setup
        async with locked(cache.with_suffix(".lock")):
            if (cache / RECORD).exists() and not fresh:
                return
            async with scratch_folder(checkout.objects.home) as folder:
                clean = Checkout(checkout.objects, folder / "setup")
                await clean.restore(snapshot.work)
                clean.home.mkdir()
                before = await clean.off_loop(clean.scanner.scan)
                outcome = await set_up_in(self._shell, clean, snapshot, self._setup)
                if outcome.status or outcome.timed_out or outcome.disk_full:
                    raise SetupFailed(
                        f"The setup command `{self._setup}` failed:\n{self._shell.output(outcome)}"
                    )
                await clean.off_loop(lambda: self._collect(clean, snapshot, before, folder / "result"))
                async with locked(lock_of(cache)):
                    if cache.exists():
                        cache.rename(folder / "replaced")
                    (folder / "result").rename(cache)

    def _collect(self, clean: Checkout, snapshot: Snapshot, before: Tree, result: Path) -> None:
        """Moves what `setup` made or edited, and nothing else, into `result`."""
        made = _made(clean.root, clean.with_submodules(snapshot.tree))
        clean.leave_out(Installed(paths=made))
        after = clean.scanner.scan()
        edited = [path for path in differing(before, after) if path in snapshot.tree]
        edits = [(path, after[path], snapshot.tree[path]) for path in edited if path in after]
        (result / "files").mkdir(parents=True)
        for path in (*made, *(path for path, _, _ in edits)):
            make_folders(result / "files", path.rpartition("/")[0])
            (clean.root / path).rename(result / "files" / path)
        clean.home.rename(result / "home")
        ended = time.time_ns()
        for found in descend(result):
            facts = found.stat(follow_symlinks=False)
            if facts.st_mtime_ns > ended:
                os.utime(found, ns=(ended, ended), follow_symlinks=False)
            needed = 0o700 if found.is_dir(follow_symlinks=False) else 0o400
            if facts.st_mode & needed != needed:
                Path(found).chmod(facts.st_mode | needed)
        root, home = self._seen_at(clean)
        record = SetupResult(
            id=secrets.token_hex(8),
            revision=snapshot.revision,
            ended=ended,
            root=root,
            home=home,
            paths=tuple(made),
            edits=tuple(edits),
            edited=tuple(edited),
        )
        (result / RECORD).write_text(json.dumps(record.model_dump()))

    def _seen_at(self, checkout: Checkout) -> tuple[str, str]:
        """Where commands see the root and `HOME`. A sandbox that has mounts shows each at a fixed place."""
        root = self._shell.sandbox.inside(checkout.root)
        return str(root), str(checkout.home) if root == checkout.root else ""

    async def _hand_over(
        self, cache: Path, result: SetupResult, checkout: Checkout, present: Tree, pristine: bool, own: bool
    ) -> None:
        seen: Tree = {}
        with suppress(WorkspaceError):  # a draft may have been cleaned up since
            seen = await checkout.objects.tree(result.revision)

        folder, held = checkout.folder, installed(checkout)
        if held.stamp != result.id:
            await checkout.undo_setup_edits(present)

        def hand_over() -> None:
            changed = [path for path in differing(seen, present) if path in present]
            taken = {*changed, *folders_of(changed)}
            blocked = {path for path in result.paths if not folders_of([path]).isdisjoint(changed)}
            paths = [path for path in result.paths if path not in taken and path not in blocked]
            moves = list(zip((result.root, result.home), self._seen_at(checkout), strict=True))
            wanted = Installed(cache.name, paths, result.id, result.edits, result.edited, moves, own)
            new = (held.key, held.paths, held.stamp) != wanted[:3]
            if new:
                uninstall(folder, keep=taken | blocked)
                # Named before they are copied, so that a crash cannot turn them into changes.
                write_installed(folder, wanted._replace(key=""))
                checkout.leave_out(wanted)
            whole = all(os.path.lexists(checkout.root / path) for path in paths)
            if new or not whole or (pristine and not checkout.mended):
                mend(folder, cache, wanted)
            if new:
                write_installed(folder, wanted)
            for path, _, old in result.edits:
                if present.get(path) == old:
                    copy_edit(folder, cache, path)
            _make_newer(
                checkout.root, [path for path in changed if present[path].mode != SUBMODULE], result.ended
            )

        await checkout.off_loop(hand_over)


def _make_newer(root: Path, paths: Iterable[str], than: int) -> None:
    """Build tools go by times, so a file that `setup` did not see must be newer than all that it built."""
    now = max(time.time_ns(), than + 1)
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):
            file = root / path
            if os.path.realpath(file.parent) == str(file.parent) and file.lstat().st_mtime_ns <= than:
                os.utime(file, ns=(now, now), follow_symlinks=False)


def _made(root: Path, tree: Tree) -> list[str]:
    """The topmost paths that the commit does not have."""
    folders, made, pending = folders_of(tree), [], [""]
    while pending:
        folder = pending.pop()
        for child in list(os.scandir(root / folder)):
            path = folder + child.name
            if path in folders:
                pending += [f"{path}/"] if is_folder(Path(child)) else []
            elif path not in tree and child.name not in ("__pycache__", ".git"):
                made += [path] if child.is_symlink() or child.is_dir() or child.is_file() else []
    return made
