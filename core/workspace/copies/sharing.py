"""Lets copies share the large folders that `setup` made. Each copy's writes go to a layer of its own."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from stat import S_ISCHR
from typing import IO

from core.locks import try_lock
from core.workspace.copies.disk import descend, make_folders, name_for, remove
from core.workspace.sandbox.job import Layer

LARGE_BYTES = 16 * 2**20
_IN_USE, _REFUSED = "in-use", "not-shared"
_MOST_LINKS = 40
# A shared folder is a mount, which cannot be removed. Nor can the folders that `setup` put in it be moved.
_OBSTRUCTED = re.compile(r".*(resource busy|EBUSY|cross-device link|EXDEV).*", re.IGNORECASE)


def large_among(result: Path, tops: Iterable[str]) -> tuple[str, ...]:
    """Those of these folders that are worth sharing. The rest is copied."""
    sizes: Counter[str] = Counter()
    for top in (top for top in tops if not (result / top).is_symlink()):
        for found in descend(result / top):
            sizes[top] += max(4096, found.stat(follow_symlinks=False).st_size)
            if sizes[top] >= LARGE_BYTES:
                break
    return tuple(top for top, size in sizes.items() if size >= LARGE_BYTES)


def sharable(cache: Path, tops: Iterable[str]) -> list[str]:
    return [top for top in tops if not (cache / _REFUSED / name_for(top)).exists()]


def is_in_use(cache: Path) -> bool:
    """Whether a copy shares it. The lock is inside, so it follows a result that is renamed."""
    if not (cache / _IN_USE).exists():
        return False
    if lock := try_lock(cache / _IN_USE):
        lock.close()
    return not lock


def drop_writes(folder: Path) -> None:
    remove(folder / "layers")


class Shared:
    """The folders of one copy that are a cached result's, such as `home` and `files/node_modules`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._root = folder / "files"
        self._cache = folder
        self._tops: Sequence[str] = ()
        self._lock: IO[str] | None = None

    def attach(self, cache: Path, tops: Sequence[str]) -> None:
        """Keeps the result from being evicted, until `detach`. The caller holds its lock."""
        lock = try_lock(cache / _IN_USE, shared=True) if tops else None
        self.detach()
        self._cache, self._tops, self._lock = cache, tops, lock

    def detach(self) -> None:
        if self._lock:
            self._lock.close()
        self._tops, self._lock = (), None

    def layers(self) -> tuple[Layer, ...]:
        """Ready to be mounted. Not where a command has put a link in the way, which a mount would follow."""
        layers = []
        for top in self._tops:
            if (at := self._folder / top).resolve() == at and at.is_dir():
                own = f"layers/{name_for(top)}"
                upper, work = (make_folders(self._folder, f"{own}/{name}") for name in ("upper", "work"))
                layers.append(Layer(at, self._cache / top, upper, work))
        return tuple(layers)

    def stop_where_obstructed(self, log: str) -> bool:
        """Whether a command stumbled over a shared folder. From now on, copies get their own of that one."""
        said = [line for line in log.splitlines() if _OBSTRUCTED.match(line[:1000])]
        names = {top: "/home/" if top == "home" else top.rpartition("/")[2] for top in self._tops}
        named = [top for top, name in names.items() if any(name in line for line in said)]
        for top in named:
            (make_folders(self._cache, _REFUSED) / name_for(top)).touch()
        return bool(named)

    def holds(self, relative: str) -> bool:
        """`relative` is a path in the copy's files."""
        return self._top_of(relative) is not None

    def file(self, relative: str) -> Path:
        """Where the host has what commands see at `relative`, which leads through no link."""
        if (top := self._top_of(relative)) is None:
            return self._root / relative
        rest = f"files/{relative}".removeprefix(top).lstrip("/")
        written, installed = (
            self._folder / "layers" / name_for(top) / "upper" / rest,
            self._cache / top / rest,
        )
        for file in (written, installed):
            if os.path.lexists(file) and os.path.realpath(file.parent) == str(file.parent):
                if not S_ISCHR(file.lstat().st_mode):  # which is how a layer marks what was deleted
                    return file
                break
        return self._folder / "layers" / "nothing"

    def resolved(self, relative: str) -> str | None:
        """`relative` with the links in shared folders followed. None if one leads out of the copy."""
        done: list[str] = []
        pending, links = relative.split("/"), 0
        while pending:
            if (name := pending.pop(0)) == "..":
                if not done:
                    return None
                done.pop()
            elif name not in ("", ".") and (file := self.file("/".join([*done, name]))).is_symlink():
                if (target := file.readlink()).is_absolute() or (links := links + 1) > _MOST_LINKS:
                    return None
                pending[:0] = target.parts
            elif name not in ("", "."):
                done.append(name)
        return "/".join(done)

    def folders_at(self, relative: str) -> list[Path]:
        """The folders of the host that together hold what commands see in the folder `relative`."""
        folders = {self.file(relative)}
        if self.holds(relative):
            folders.add(self._cache / "files" / relative)
        return [folder for folder in folders if folder.resolve() == folder]

    def _top_of(self, relative: str) -> str | None:
        return next((top for top in self._tops if f"files/{relative}/".startswith(f"{top}/")), None)
