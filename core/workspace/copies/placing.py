"""Writes a tree's files into a folder where a model's commands may have planted anything."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from core.workspace.copies.disk import make_folders, remove, remove_empty_parents
from core.workspace.git.bare_repository import LINK, Tree

_LONG_AGO = 946_728_000  # 2000-01-01, at noon so that it is that day everywhere


def take_out(root: Path, paths: Iterable[str], target: Tree) -> None:
    for path in paths:
        remove(root / path)
        if path not in target:
            remove_empty_parents(root, path)


def move_in(stage: Path, root: Path, files: Tree, *, backdate: bool) -> None:
    """With `backdate` they look older than anything that `setup` built, as they would in a clone."""
    for folder in {path.rpartition("/")[0] for path in files}:
        make_folders(root, folder)
    # Links come last, so that no file is ever written through one.
    for path in sorted(files, key=lambda path: files[path].mode == LINK):
        source, target = f"{stage}/{path}", f"{root}/{path}"
        with suppress(FileNotFoundError):  # git refuses to write a few names
            if backdate:
                os.utime(source, (_LONG_AGO, _LONG_AGO), follow_symlinks=False)
            try:
                os.rename(source, target)  # noqa: PTH104
            except IsADirectoryError:
                remove(Path(target))
                os.rename(source, target)  # noqa: PTH104
