"""What differs between two revisions, file by file."""

import tempfile
from collections.abc import Collection
from pathlib import Path

from core.flow.evidence import FileChange
from core.workspace.git.program import git

_LINK, _MODES = "120000", {"100644", "100755"}
_BINARY_TEST_BYTES = 8000  # Git calls a file binary if these hold a NUL.


async def changes_between(repository: Path, old: str, new: str) -> tuple[FileChange, ...]:
    listing = await git(repository, "diff-tree", "-r", "-z", "--raw", "--numstat", "--find-renames", old, new)
    fields = iter(listing.out.decode(errors="replace").split("\0")[:-1])
    files, counts = [], []
    for field in fields:
        if field.startswith(":"):
            facts = field[1:].split()
            old_path = next(fields) if facts[-1].startswith("R") else ""
            files.append((facts, old_path, next(fields)))
        else:
            added, removed, path = field.split("\t", 2)
            counts.append((added, removed))
            if not path:  # A rename's two paths follow.
                next(fields), next(fields)
    rows = list(zip(files, counts, strict=True))
    unreadable = [facts for (facts, _, _), (added, _) in rows if added == "-" and facts[-1] not in "AD"]
    binary = await _binary_among(repository, {blob for facts in unreadable for blob in facts[2:4]})
    return tuple(
        FileChange(
            path=path,
            status={"A": "added", "D": "deleted", "R": "renamed"}.get(status[0], "modified"),
            added=int(added.replace("-", "0")),
            removed=int(removed.replace("-", "0")),
            old_path=old_path,
            mode_changed={old_mode, mode} == _MODES,
            link=mode == _LINK,
            binary=added == "-",
            became_binary=status != "A" and blob in binary and old_blob not in binary,
        )
        for ((old_mode, mode, old_blob, blob, status), old_path, path), (added, removed) in rows
    )


async def _binary_among(repository: Path, blobs: Collection[str]) -> set[str]:
    found: set[str] = set()
    if not blobs:
        return found
    with tempfile.TemporaryFile(dir=repository.parent) as contents:
        await git(repository, "cat-file", "--batch", stdin="\n".join([*blobs, ""]).encode(), stdout=contents)
        contents.seek(0)
        while header := contents.readline().split():
            size = int(header[2]) if len(header) > 2 else -1
            end = contents.tell() + size + 1
            if size > 0 and b"\0" in contents.read(min(size, _BINARY_TEST_BYTES)):
                found.add(header[0].decode())
            contents.seek(end)
    return found
