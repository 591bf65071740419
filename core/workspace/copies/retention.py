"""Frees the disk space of workspaces that are no longer in use."""

import asyncio
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from core.locks import locked
from core.workspace.copies.disk import remove
from core.workspace.git.program import git


async def remove_stale(data_dir: Path, older_than: timedelta) -> None:
    """Removes private copies, caches and commits that have not been used for that long."""
    cutoff = time.time() - older_than.total_seconds()

    def sweep(home: Path) -> bool:
        patterns = ("threads/*", "setups/*", "checks/*", "scratch/*", "tmp*", "git/refs/kept/*")
        found = [path for pattern in patterns for path in home.glob(pattern)]
        removed = False
        for path in found:
            with suppress(FileNotFoundError):
                if path.lstat().st_mtime < cutoff:
                    remove(path)
                    removed = True
        return removed

    for used in list(data_dir.glob("workspaces/*/used")):
        home = used.parent
        async with locked(home / "lock"):
            if used.stat().st_mtime < cutoff:
                await asyncio.to_thread(remove, home)
            elif await asyncio.to_thread(sweep, home):
                await git(home / "git", "gc", "--quiet", f"--prune=@{int(cutoff)} +0000", check=False)
