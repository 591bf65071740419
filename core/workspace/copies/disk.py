"""File operations that are safe in a folder where a model's commands may have planted anything."""

import asyncio
import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import AsyncIterator, Container, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def name_for(*parts: object) -> str:
    """A short file name that stands for these values."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def open_regular(path: Path | str) -> BinaryIO:
    """Follows no link in the last component and never waits on a FIFO."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "Not a regular file")
    return os.fdopen(descriptor, "rb")


def read_regular(path: Path | str, limit: int = -1) -> bytes:
    with open_regular(path) as file:
        return file.read(limit)


def write_atomically(path: Path, data: bytes, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".mastermind-", delete=False) as file:
        file.write(data)
        os.fchmod(file.fileno(), mode)
    Path(file.name).replace(path)


def is_folder(path: Path) -> bool:
    """A link to a folder is not one."""
    return not path.is_symlink() and path.is_dir()


def remove(path: Path) -> None:
    if not is_folder(path):
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for found in descend(path):
        if found.is_dir(follow_symlinks=False):
            Path(found).chmod(0o700)  # Go's module cache, for one, is read-only
    shutil.rmtree(path)


def descend(folder: Path, skip: Container[str] = ()) -> Iterator[os.DirEntry[str]]:
    """Everything below a folder, parents first, following no link."""
    pending = [str(folder)]
    while pending:
        with suppress(OSError):
            for found in list(os.scandir(pending.pop())):
                if found.name not in skip:
                    yield found
                    if found.is_dir(follow_symlinks=False):
                        pending.append(found.path)


def make_folders(root: Path, folder: str) -> Path:
    """Makes each component a real folder, replacing any file or link in the way."""
    for part in filter(None, folder.split("/")):
        root /= part
        if not is_folder(root):
            root.unlink(missing_ok=True)
            root.mkdir()
    return root


def remove_empty_parents(root: Path, path: str) -> None:
    with suppress(OSError):
        for parent in Path(path).parents[:-1]:
            (root / parent).rmdir()


@asynccontextmanager
async def scratch_folder(home: Path) -> AsyncIterator[Path]:
    (home / "scratch").mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=home / "scratch"))
    try:
        yield folder
    finally:
        await asyncio.to_thread(remove, folder)
