"""Doubts about the change itself, whatever the check says."""

import asyncio
import os
import tempfile
from collections.abc import Iterable, Sequence
from typing import IO

from core.flow.evidence import Change, Doubt, DoubtKind
from core.flow.file_kinds import is_code, kind_of
from core.secrets import SHORTEST
from core.workspace.checks.versions import Versions
from core.workspace.git.bare_repository import SUBMODULE, BareRepository, next_blob


def unreadable(changes: Sequence[Change]) -> list[Doubt]:
    present = [change for change in changes if change.status != "deleted"]
    found: dict[DoubtKind, list[str]] = {
        "binary": [change.path for change in present if _hides_text(change)],
        "mode": [change.path for change in present if change.mode_changed],
        "link": [change.path for change in present if change.link],
    }
    return [Doubt(kind=kind, names=tuple(paths)) for kind, paths in found.items() if paths]


def _hides_text(change: Change) -> bool:
    """A new picture is binary by nature. A new script is not."""
    path = change.path
    return change.became_binary or (change.binary and (is_code(path) or kind_of(path) == "build"))


async def secrets_in(
    objects: BareRepository, files: Versions, changes: Sequence[Change], secrets: Iterable[str]
) -> list[Doubt]:
    """A secret that the file held already is not the change's."""
    values = {os.fsencode(secret) for secret in secrets if len(secret) >= SHORTEST}
    paths = [path for path in files.changed if path in files.after and files.after[path].mode != SUBMODULE]
    if not values or not paths:
        return []

    def count(blobs: IO[bytes]) -> dict[str, dict[bytes, int]]:
        contents = ((path, os.fsencode(path) + b"\0" + next_blob(blobs)) for path in paths)
        return {
            path: {value: data.count(value) for value in values if value in data} for path, data in contents
        }

    with tempfile.TemporaryFile(dir=objects.home) as blobs:
        await objects.export((files.after[path].blob for path in paths), blobs)
        counts = await asyncio.to_thread(count, blobs)
    origins = {change.path: change.old_path for change in changes if change.old_path}
    holding = []
    for path in filter(counts.get, paths):
        old = await files.content(files.before, origins.get(path, path))
        if any(number > old.count(value) for value, number in counts[path].items()):
            holding.append(path)
    return [Doubt(kind="secret", names=tuple(holding))] if holding else []
