"""The `.git` in a copy, through which a command finds its throwaway repository."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from core.workspace.copies.disk import is_folder, remove

_linked: set[Path] = set()


async def make_mount_point(root: Path) -> None:
    """It stays afterwards, because removing it would unmount it for the other commands in this root."""
    entry = root / ".git"
    if not is_folder(entry):
        await asyncio.to_thread(remove, entry)  # bubblewrap would follow a link that a command left
        entry.mkdir(exist_ok=True)


@asynccontextmanager
async def link(root: Path, repository: Path) -> AsyncIterator[bool]:
    """For a sandbox without mounts. Gives False while another command's link is there."""
    if root in _linked:
        yield False
        return
    entry = root / ".git"
    _linked.add(root)
    try:
        await asyncio.to_thread(remove, entry)
        entry.symlink_to(repository)
        yield True
    finally:
        _linked.remove(root)
        remove(entry)
