"""Where the files that people attach go in a private copy."""

import re
from collections.abc import Mapping
from pathlib import Path

from core.workspace.copies.disk import make_folders, name_for, remove, write_atomically
from core.workspace.copies.ignores import ATTACHMENTS


def attachment_path(name: str) -> str:
    """A name that had to be altered gets a short hash in front, so that two names never share a path."""
    safe = re.sub(r"[^\w.-]+", "_", name)[-50:].lstrip(".-")
    return f"{ATTACHMENTS}/{safe if safe and safe == name else f'{name_for(name)[:6]}-{safe}'}"


def attach(root: Path, attachments: Mapping[str, bytes]) -> None:
    make_folders(root, ATTACHMENTS)
    for name, data in attachments.items():
        remove(file := root / attachment_path(name))
        write_atomically(file, data)
