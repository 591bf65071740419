"""Doubts about the change itself, whatever the check says."""

import asyncio
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence

from core.flow.evidence import Doubt, DoubtKind, FileChange
from core.flow.file_kinds import is_code, kind_of
from core.secrets import SHORTEST, env_files
from core.secrets.key_formats import keys_in
from core.workspace.checks.versions import Versions
from core.workspace.git.bare_repository import SUBMODULE, BareRepository, next_blob


def unreadable(changes: Sequence[FileChange]) -> list[Doubt]:
    present = [change for change in changes if change.status != "deleted"]
    found: dict[DoubtKind, list[str]] = {
        "binary": [change.path for change in present if _hides_text(change)],
        "mode": [change.path for change in present if change.mode_changed],
        "link": [change.path for change in present if change.link],
    }
    return [Doubt(kind=kind, names=tuple(paths)) for kind, paths in found.items() if paths]


def _hides_text(change: FileChange) -> bool:
    """A new picture is binary by nature. A new script is not."""
    path = change.path
    return change.became_binary or (change.binary and (is_code(path) or kind_of(path) == "build"))


async def secrets_in(
    objects: BareRepository, files: Versions, changes: Sequence[FileChange], secrets: Iterable[str]
) -> list[Doubt]:
    """The configured secrets, and other keys, that the change adds. One that the file held is not its."""
    values = {os.fsencode(secret) for secret in secrets if len(secret) >= SHORTEST}
    paths = [path for path in files.changed if path in files.after and files.after[path].mode != SUBMODULE]
    if not paths:
        return []

    def find(path: str, content: bytes) -> dict[DoubtKind, Counter[bytes | str]]:
        data = os.fsencode(path) + b"\0" + content
        text = "" if b"\0" in content else content.decode(errors="replace")
        return {
            "secret": Counter({value: data.count(value) for value in values if value in data}),
            "key": Counter({*keys_in(text), *env_files.secrets_of(path, text)}),
        }

    with tempfile.TemporaryFile(dir=objects.home) as blobs:
        await objects.export((files.after[path].blob for path in paths), blobs)
        found = await asyncio.to_thread(lambda: {path: find(path, next_blob(blobs)) for path in paths})
    origins = {change.path: change.old_path for change in changes if change.old_path}
    holding: dict[DoubtKind, list[str]] = {}
    for path, now in found.items():
        if any(now.values()):
            origin = origins.get(path, path)
            before = await asyncio.to_thread(find, origin, await files.content(files.before, origin))
            if gravest := next((kind for kind in now if now[kind] - before[kind]), None):
                holding.setdefault(gravest, []).append(path)
    return [Doubt(kind=kind, names=tuple(names)) for kind, names in holding.items()]
