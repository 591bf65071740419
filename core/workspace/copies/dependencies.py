"""Runs a workspace's `setup` once, in a clean copy, and hands each thread its own copy of the result."""

import asyncio
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from core.locks import locked
from core.workspace.copies.checkout import Checkout, Snapshot
from core.workspace.copies.disk import (
    descend,
    is_folder,
    make_folders,
    name_for,
    remove,
    scratch_folder,
    write_atomically,
)
from core.workspace.copies.scanner import folders_of
from core.workspace.git.bare_repository import Tree, differing
from core.workspace.sandbox.shell import Shell

_USUAL_LOCK_FILES = tuple(
    f"**/{name}"
    for name in (
        *("*.lock", "*-lock.json", "*-lock.yaml", "*.lockb", "*.lockfile", "npm-shrinkwrap.json"),
        *("requirements*.txt", "requirements/*.txt", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile"),
        *("package.json", "go.mod", "go.sum", "Cargo.toml", "Gemfile", "composer.json", "pom.xml"),
        *("build.gradle", "build.gradle.kts", "mix.exs"),
    )
)
_MAX_SCRIPT_BYTES = 2**20


class SetupFailed(Exception):
    pass


def matches(path: str, patterns: Iterable[str]) -> bool:
    """`*` also crosses folders, and `**/` may stand for no folder at all."""
    return any(
        fnmatchcase(path, pattern) or fnmatchcase(path, pattern.replace("**/", "")) for pattern in patterns
    )


class Installed(NamedTuple):
    """Which setup a copy holds, the paths that it made, and their stamp when they were new."""

    key: str = ""
    paths: Sequence[str] = ()
    stamp: str = ""


def installed(checkout: Checkout) -> Installed:
    marker = checkout.folder / "installed.json"
    return Installed(*json.loads(marker.read_bytes())) if marker.exists() else Installed()


class Dependencies:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._config = shell.config

    def edited(self, base: Tree, changed: Tree) -> list[str]:
        """The lock files that a change touches."""
        return self._lock_files(differing(base, changed)) if self._config.setup else []

    async def install(
        self, checkout: Checkout, present: Snapshot, *, fresh: bool = False, pristine: bool = False
    ) -> None:
        """With `pristine`, edits to what was installed are undone. Raises SetupFailed."""
        config = self._config
        if not config.setup:
            return
        own = config.setup_on_change and bool(self.edited(checkout.base.tree, present.tree))
        snapshot = present if own else checkout.base
        locks = [
            (path, snapshot.tree[path]) for path in await asyncio.to_thread(self._lock_files, snapshot.tree)
        ]
        # What ran on a model's files is cached for that thread alone.
        owner = checkout.folder.name if own else ""
        key = name_for(config.setup, config.env, config.toolchain, self._shell.sandbox.name, locks, owner)
        held = installed(checkout)
        whole = held.key == key and all(os.path.lexists(checkout.root / path) for path in held.paths)
        if whole and (
            not pristine or held.stamp == await checkout.off_loop(lambda: _stamp(checkout.root, held.paths))
        ):
            return
        cache = checkout.objects.home / "setups" / key
        async with locked(cache.with_suffix(".lock")):
            if fresh or not cache.exists():
                await self._build(checkout, snapshot, config.setup, cache)
            cache.touch()
        await checkout.off_loop(lambda: self._copy(cache, checkout, present.tree))

    def _lock_files(self, paths: Iterable[str]) -> list[str]:
        named = {word.removeprefix("./") for word in (self._config.setup or "").split()}
        patterns = self._config.lock_files or _USUAL_LOCK_FILES
        return sorted(path for path in paths if path in named or matches(path, patterns))

    async def _build(self, checkout: Checkout, snapshot: Snapshot, command: str, cache: Path) -> None:
        async with scratch_folder(checkout.objects.home) as folder:
            clean = Checkout(checkout.objects, folder / "setup")
            await clean.restore(snapshot.work)
            outcome = await self._shell.set_up(clean.root, command)
            if outcome.status or outcome.timed_out:
                raise SetupFailed(f"The setup command `{command}` failed:\n{self._shell.output(outcome)}")
            made = await asyncio.to_thread(_made, clean.root, snapshot.tree)
            record = {"root": str(self._shell.sandbox.inside(clean.root)), "paths": made}
            (clean.folder / "made.json").write_text(json.dumps(record))
            if cache.exists():
                cache.rename(folder / "replaced")
            clean.folder.rename(cache)

    def _copy(self, cache: Path, checkout: Checkout, present: Tree) -> None:
        record = json.loads((cache / "made.json").read_bytes())
        folders = folders_of(present)
        marker, earlier = checkout.folder / "installed.json", installed(checkout).paths

        def is_free(path: str) -> bool:
            blocked = any(str(part) in present for part in (Path(path), *Path(path).parents))
            return not blocked and path not in folders

        def clear(path: str) -> Path:
            parent, _, name = path.rpartition("/")
            remove(target := make_folders(checkout.root, parent) / name)
            return target

        paths = list(filter(is_free, record["paths"]))
        # Named before they are copied, so that a crash cannot turn them into changes.
        write_atomically(marker, json.dumps(Installed(paths=[*earlier, *paths])).encode())
        checkout.scanner.ignores.extra = frozenset([*earlier, *paths])
        for path in filter(is_free, earlier):
            clear(path)
        old, new = os.fsencode(record["root"]), os.fsencode(self._shell.sandbox.inside(checkout.root))
        for path in paths:
            source, target = cache / "files" / path, clear(path)
            _copy_moved(source, target, old, new)
            if is_folder(source):
                for found in descend(source):
                    _copy_moved(Path(found), target / Path(found).relative_to(source), old, new)
        write_atomically(
            marker, json.dumps(Installed(cache.name, paths, _stamp(checkout.root, paths))).encode()
        )
        checkout.scanner.ignores.extra = frozenset(paths)


def _stamp(root: Path, paths: Sequence[str]) -> str:
    """Any write alters a ctime, and no command can set one back."""
    tops = [root / path for path in paths]
    below = (found.stat(follow_symlinks=False) for top in filter(is_folder, tops) for found in descend(top))
    return name_for(
        sorted((facts.st_ctime_ns, facts.st_size) for facts in chain(map(Path.lstat, tops), below))
    )


def _made(root: Path, tree: Tree) -> list[str]:
    """The topmost paths that the commit does not have."""
    folders, made, pending = folders_of(tree), [], [""]
    while pending:
        folder = pending.pop()
        for child in (root / folder).iterdir():
            path = folder + child.name
            if path in folders:
                pending += [f"{path}/"] if is_folder(child) else []
            elif path not in tree and child.name not in ("__pycache__", ".git"):
                made.append(path)
    return made


def _copy_moved(source: Path, target: Path, old: bytes, new: bytes) -> None:
    """Virtual environments name their own location in scripts and links, so those are rewritten."""
    if source.is_symlink():
        target.symlink_to(os.fsdecode(os.fsencode(source.readlink()).replace(old, new)))
    elif source.is_dir():
        target.mkdir()
    elif source.is_file():
        data = source.read_bytes() if old != new and source.stat().st_size <= _MAX_SCRIPT_BYTES else b""
        if old in data and b"\0" not in data:
            target.write_bytes(data.replace(old, new))
            shutil.copymode(source, target)
        else:
            shutil.copy2(source, target)
