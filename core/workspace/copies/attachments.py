"""Where the files that people attach go in a private copy."""

import json
import re
from collections.abc import Awaitable, Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from core.workspace.copies.disk import is_folder, make_folders, name_for, remove, write_atomically
from core.workspace.copies.ignores import ATTACHMENTS

_STAMPS = "attachment-stamps.json"


class Attachments(NamedTuple):
    """Each is loaded only if the copy lacks it, and one at a time."""

    names: Collection[str]
    load: Callable[[str], Awaitable[bytes | None]]


async def _nothing(name: str) -> None:
    return None


NO_ATTACHMENTS = Attachments((), _nothing)


def attachment_path(name: str) -> str:
    """A name that had to be altered gets a short hash in front, so that two names never share a path."""
    safe = re.sub(r"[^\w.-]+", "_", name)[-50:].lstrip(".-")
    return f"{ATTACHMENTS}/{safe if safe and safe == name else f'{name_for(name)[:6]}-{safe}'}"


def attach(root: Path, attachments: Mapping[str, bytes]) -> None:
    make_folders(root, ATTACHMENTS)
    for name, data in attachments.items():
        remove(file := root / attachment_path(name))
        write_atomically(file, data)


def drop_other_attachments(folder: Path, names: Collection[str]) -> list[str]:
    """Keeps only those of `names` that no command has touched, and returns the rest of them.

    Within a thread, a name always stands for the same content.
    """
    root, stamps = folder / "files", _stamps(folder)
    wanted = {attachment_path(name): name for name in names}
    if not (wanted and is_folder(root / ATTACHMENTS)):
        remove(root / ATTACHMENTS)
        return list(names)
    (root / ATTACHMENTS).chmod(0o755)
    for file in list((root / ATTACHMENTS).iterdir()):
        path = f"{ATTACHMENTS}/{file.name}"
        if path in wanted and stamps.get(path) == file.lstat().st_ctime_ns:
            del wanted[path]
        else:
            remove(file)
    return list(wanted.values())


def add_attachment(folder: Path, name: str, data: bytes) -> None:
    attach(folder / "files", {name: data})
    path = attachment_path(name)
    stamps = _stamps(folder) | {path: (folder / "files" / path).lstat().st_ctime_ns}
    write_atomically(folder / _STAMPS, json.dumps(stamps).encode())


def forget_attachments(folder: Path) -> None:
    remove(folder / "files" / ATTACHMENTS)
    remove(folder / _STAMPS)


def _stamps(folder: Path) -> dict[str, int]:
    return dict(json.loads((folder / _STAMPS).read_bytes())) if (folder / _STAMPS).exists() else {}
