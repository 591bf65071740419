"""Finds what a folder holds, as git would name it, without letting git look inside."""

import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from core.workspace.copies.disk import open_regular, read_regular
from core.workspace.copies.ignores import Candidate, Ignores, Rules
from core.workspace.git.bare_repository import EXECUTABLE, FILE, LINK, SUBMODULE, Tree, TreeEntry
from core.workspace.values import WorkspaceError

MAX_FILES = 500_000
MAX_FILE_BYTES = 100 * 2**20
_MAX_TRACKED_BYTES = 2**31
_MAX_DEPTH = 100
_MAX_RULES_BYTES = 2**20


def folders_of(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


class Scanner:
    """Its methods block, so call them in a thread."""

    def __init__(self, root: Path, ignores: Ignores, *, private: bool) -> None:
        self._root = root
        self._private = private
        self._known: dict[str, tuple[tuple[int, ...], TreeEntry]] = {}
        self.ignores = ignores
        self.track({})

    def track(self, tree: Tree) -> None:
        """These paths count even where a rule would ignore them."""
        self.tracked = tree
        self._folders = folders_of(tree)
        self._submodules = {path: entry for path, entry in tree.items() if entry.mode == SUBMODULE}

    def walk(self, others: list[str] | None = None) -> dict[str, os.DirEntry[str]]:
        """Every file and link that is not ignored. Whatever else it meets goes in `others`, parents first."""
        others = [] if others is None else others
        files: dict[str, os.DirEntry[str]] = {}
        level: list[tuple[str, Rules]] = [("", ())]
        for _ in range(_MAX_DEPTH):  # a level at a time, to ask about rules in batches
            seen: list[tuple[str, bool, Rules, os.DirEntry[str]]] = []
            for folder, inherited in level:
                rules = inherited + self._rules(folder)
                for found in self._list(folder):
                    is_folder = found.is_dir(follow_symlinks=False)
                    storable_link = found.is_symlink() and found.name.lower() != ".gitmodules"
                    if is_folder or found.is_file(follow_symlinks=False) or storable_link:
                        seen.append((folder + found.name, is_folder, rules, found))
                    else:
                        others.append(folder + found.name)
            ignored = self.ignores.among(
                [
                    Candidate(path, is_folder, rules)
                    for path, is_folder, rules, _ in seen
                    if path not in (self._folders if is_folder else self.tracked)
                ]
            )
            level = []
            for path, is_folder, rules, found in seen:
                if path in ignored or path in self._submodules:
                    others.append(path)
                elif is_folder:
                    others.append(path)
                    level.append((f"{path}/", rules))
                else:
                    files[path] = found
            if len(files) > MAX_FILES:
                raise WorkspaceError(f"There are over {MAX_FILES:,} files. List some in `.gitignore`.")
            if not level:
                break
        return files

    def scan(self, others: list[str] | None = None) -> Tree:
        """A file too large to ever be recorded gets an empty blob id."""
        now = time.time_ns()
        tree = dict(self._submodules)
        for path, found in self.walk(others).items():
            with suppress(FileNotFoundError):
                facts = found.stat(follow_symlinks=False)
                stamp = (facts.st_ctime_ns, facts.st_mtime_ns, facts.st_size, facts.st_ino, facts.st_mode)
                known = self._known.get(path)
                if known and known[0] == stamp:
                    tree[path] = known[1]
                    continue
                tree[path] = self._entry(path, found, facts)
                # A second write within one tick of the file system's clock would leave the same stamp.
                tick = 20_000_000 if facts.st_ctime_ns % 10**9 else 2 * 10**9
                if facts.st_ctime_ns < now - tick:
                    self._known[path] = (stamp, tree[path])
        return tree

    def is_ignored(self, path: str) -> bool:
        if path in self.tracked:
            return False
        candidates, folder = [], ""
        rules: Rules = ()
        for part in path.split("/"):
            rules += self._rules(folder)
            candidates.append(Candidate(folder + part, folder + part != path, rules))
            folder += f"{part}/"
        in_submodule = any(candidate.path in self._submodules for candidate in candidates)
        return in_submodule or bool(self.ignores.among(candidates))

    def _entry(self, path: str, found: os.DirEntry[str], facts: os.stat_result) -> TreeEntry:
        if found.is_symlink():
            return TreeEntry(LINK, blob_id(os.fsencode(os.readlink(found))))  # noqa: PTH115
        mode = EXECUTABLE if facts.st_mode & 0o100 else FILE
        if facts.st_size > (_MAX_TRACKED_BYTES if path in self.tracked else MAX_FILE_BYTES):
            return TreeEntry(mode, "")
        if self._private and not facts.st_mode & 0o400:
            Path(found).chmod(facts.st_mode | 0o600)
        digest = hashlib.sha1(b"blob %d\0" % facts.st_size, usedforsecurity=False)
        try:
            with open_regular(found.path) as file:
                while chunk := file.read(2**16):
                    digest.update(chunk)
        except PermissionError:
            return TreeEntry(mode, "")
        return TreeEntry(mode, digest.hexdigest())

    def _list(self, folder: str) -> list[os.DirEntry[str]]:
        path = self._root / folder
        try:
            if self._private and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                path.chmod(0o755)
            return list(os.scandir(path))
        except OSError:
            return []

    def _rules(self, folder: str) -> Rules:
        try:
            return ((folder, read_regular(f"{self._root}/{folder}.gitignore", _MAX_RULES_BYTES)),)
        except OSError:
            return ()
