"""Writes a change into a person's folder: all of it, or none."""

import errno
import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from core.workspace.copies.disk import descend, is_folder, remove, remove_empty_parents
from core.workspace.git.bare_repository import EXECUTABLE, LINK, Tree, TreeEntry, next_blob

STAGING = ".mastermind-delivery"


def write_all_or_nothing(root: Path, paths: list[str], new: Tree, blobs: IO[bytes]) -> None:
    """`blobs` holds the content of those `paths` that `new` has. The others are deleted. Raises OSError."""
    if not paths:
        return
    staging = root / STAGING
    remove(staging)
    deleted, written = [path for path in paths if path not in new], [path for path in paths if path in new]
    with ExitStack() as undo:
        staging.mkdir(mode=0o700)
        undo.callback(remove, staging)
        # All that takes space comes first. What follows only renames, and each step can be taken back.
        for number, path in enumerate(written):
            _stage(staging / f"new-{number}", new[path], next_blob(blobs), root / path)
        for number, path in enumerate(deleted):
            _move(root / path, staging / f"deleted-{number}")
            undo.callback(_move, staging / f"deleted-{number}", root / path)
        for number, path in enumerate(written):
            _put(staging / f"new-{number}", root / path, staging / f"old-{number}", undo)
        undo.pop_all()
    with suppress(OSError):
        remove(staging)
    for path in deleted:
        remove_empty_parents(root, path)


def _stage(staged: Path, entry: TreeEntry, data: bytes, file: Path) -> None:
    if entry.mode == LINK:
        staged.symlink_to(os.fsdecode(data))
        return
    mode = file.stat().st_mode & 0o777 if file.is_file() and not file.is_symlink() else 0o644
    if bool(mode & 0o100) != (entry.mode == EXECUTABLE):
        mode = mode & ~0o111 if mode & 0o100 else mode | (mode & 0o444) >> 2
    staged.write_bytes(data)
    staged.chmod(mode)


def _put(staged: Path, file: Path, backup: Path, undo: ExitStack) -> None:
    for parent in reversed(file.parents):
        if not parent.is_dir():
            parent.mkdir()
            undo.callback(parent.rmdir)
    if is_folder(file):
        if any(not found.is_dir(follow_symlinks=False) for found in descend(file)):
            raise OSError(errno.ENOTEMPTY, f"{file} holds files that are no part of the change")
        _move(file, backup)
        undo.callback(_move, backup, file)
    if os.path.lexists(file):
        try:
            os.link(file, backup, follow_symlinks=False)
        except OSError:  # not every file system has hard links
            shutil.copy2(file, backup, follow_symlinks=False)
        _move(staged, file)
        undo.callback(_move, backup, file)
    else:
        _move(staged, file)
        undo.callback(file.unlink)


def _move(source: Path, target: Path) -> None:
    """Replaces `target` in one step, also where another file system is mounted inside the folder."""
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        beside = target.with_name(STAGING)
        try:
            shutil.move(source, beside)
            beside.replace(target)
        finally:
            remove(beside)
