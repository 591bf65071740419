"""The short description of a workspace that a model sees first."""

from collections import Counter
from collections.abc import Collection

from core.workspace.text import as_text
from core.workspace.values import Overview

GUIDE = "AGENTS.md"
GUIDE_BYTES = 2**20
_GUIDE_CHARACTERS = 6000
_LISTING_CHARACTERS = 1200


def describe(paths: Collection[str], guide: bytes = b"") -> Overview:
    text = (as_text(guide) or "").strip() if guide else ""
    if len(text) > _GUIDE_CHARACTERS:
        text = f"{text[:_GUIDE_CHARACTERS]}\n[Cut here. Read {GUIDE} for the rest.]"
    return Overview(listing=listing(paths, _LISTING_CHARACTERS), guide=text)


def listing(paths: Collection[str], limit: int, under: str = "") -> str:
    """Opens folders, shallow and small ones first, while they fit. The rest show a count."""
    counts: Counter[str] = Counter()
    children: dict[str, set[str]] = {under: set()}
    for path in paths:
        parent = under
        for part in path[len(under) :].split("/")[:-1]:
            children[parent].add(folder := f"{parent}{part}/")
            children.setdefault(folder, set())
            counts[folder] += 1
            parent = folder
        children[parent].add(path)

    def line(path: str) -> str:
        name = path.encode(errors="replace").decode()
        return f"{name} ({counts[path]} file{'s' * (counts[path] != 1)})" if path in counts else name

    def size(names: Collection[str]) -> int:
        return sum(len(line(name)) + 1 for name in names)

    shown = level = children[under]
    room = limit - size(shown)
    if room < 0:
        lines, room = [], limit - 30
        for path in sorted(shown, key=lambda path: (path not in counts, path)):
            if (room := room - size([path])) < 0:
                break
            lines.append(line(path))
        return "\n".join([*lines, f"… and {len(shown) - len(lines)} more"])
    while level:
        opened: set[str] = set()
        for folder in sorted(level & counts.keys(), key=lambda folder: (len(children[folder]), folder)):
            if (growth := size(children[folder]) - size([folder])) <= room:
                room -= growth
                shown = shown - {folder} | children[folder]
                opened |= children[folder]
        level = opened
    return "\n".join(
        line(path) for path in sorted(shown, key=lambda path: (path.rstrip("/").count("/"), path))
    )
