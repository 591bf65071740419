"""The short description of a workspace that a model sees first."""

import asyncio
import heapq
import re
from collections import Counter
from collections.abc import Collection
from itertools import accumulate

from core.flow.file_kinds import reading_order
from core.workspace.copies.ignores import DEPENDENCY_FOLDERS
from core.workspace.instructions import SourceFiles, instructions_for
from core.workspace.values import Overview

_LISTING_CHARACTERS = 800
_OVERVIEW_CHARACTERS = 1000
"""What a question can spare. The team's instructions get what the listing and the skills leave of it."""
_ALL_OPEN = 20
"""With more files than this, hidden folders, docs and examples are not worth their room."""
_FEW_DOTFILES = 3
_GROUPED_FROM = 4
_AGENTS_FOLDER = re.compile(r"(?:.*?/)??\.(?:agents|claude|github)(?=/skills(?:/|$)|$)")
_BESIDE_THE_CODE = re.compile(
    r"(^|/)(\.|(docs?|documentation|demos?|examples?|samples?|bench(es|marks?)?|vendor|third_party|dist"
    r"|website|changelog(\.d)?|fuzz(ing)?|fixtures|testdata|locales?|assets)/)",
    re.IGNORECASE,
)


def importance(path: str) -> tuple[bool, int, str]:
    """A sort key: the project's own source, then its tests, and last its dotfiles, docs and examples."""
    return bool(_BESIDE_THE_CODE.search(path)), *reading_order(path)


def skill_folders(paths: Collection[str]) -> list[str]:
    """The root's first, then those of its subfolders. One may be a link."""
    found = {match[0] for path in paths if (match := _AGENTS_FOLDER.match(path))}
    own = [folder for folder in found if set(folder.split("/")).isdisjoint(DEPENDENCY_FOLDERS)]
    return [f"{folder}/skills" for folder in sorted(own, key=lambda folder: (folder.count("/"), folder))]


async def describe(files: SourceFiles) -> Overview:
    guide = "\n\n".join((await instructions_for(files)).values())
    return await asyncio.to_thread(_describe, files.paths, guide)


def _describe(paths: Collection[str], guide: str) -> Overview:
    files = [path for path in paths if path.endswith("/SKILL.md")]
    folders = tuple(f"{folder}/" for folder in skill_folders(files))
    skills = {path.split("/")[-2] for path in files if path.startswith(folders)}
    dotfiles = {path for path in paths if path.startswith(".") and "/" not in path}
    telling = set(paths) - dotfiles if len(dotfiles) > _FEW_DOTFILES else paths
    shown = listing(telling, _LISTING_CHARACTERS, brief=True)
    room = max(0, _OVERVIEW_CHARACTERS - len(shown) - len(", ".join(skills)))
    opening = guide if len(guide) <= room else guide[:room].rpartition(" ")[0]
    return Overview(listing=shown, guide=opening, skills=tuple(sorted(skills)))


def listing(paths: Collection[str], limit: int, under: str = "", *, brief: bool = False) -> str:
    """Opens folders while they fit, source first. The rest show a count, as docs always do if `brief`."""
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

    def name(path: str) -> str:
        return f"{path} ({counts[path]} file{'s' * (counts[path] != 1)})" if path in counts else path

    def lines(folder: str, closed: Collection[str]) -> list[str]:
        if folder == under or len(closed) < _GROUPED_FROM:
            return [name(path) for path in closed]
        return [folder + "{" + ", ".join(name(path)[len(folder) :] for path in sorted(closed)) + "}"]

    def size(folder: str) -> int:
        return sum(len(line) + 1 for line in lines(folder, children[folder]))

    def rank(folder: str) -> tuple[bool, int, int, int, str]:
        beside, kind, _ = importance(f"{folder[len(under) :]}x.py")
        return beside, kind, folder.count("/"), len(children[folder]), folder

    room = limit - size(under)
    if room < 0:
        names = [
            name(path) for path in sorted(children[under], key=lambda p: (p not in counts, importance(p)))
        ]
        kept = sum(total <= limit - 30 for total in accumulate(len(name) + 1 for name in names))
        return _printable([*names[:kept], f"… and {len(names) - kept} more"])
    opened, waiting = {under}, sorted(map(rank, children[under] & counts.keys()))
    while waiting:
        beside, *_, folder = heapq.heappop(waiting)
        growth = size(folder) - len(name(folder).removeprefix(folder[:-1].rpartition("/")[0]))
        if growth <= room and not (beside and brief and len(paths) > _ALL_OPEN):
            room -= growth
            opened.add(folder)
            for inner in children[folder] & counts.keys():
                heapq.heappush(waiting, rank(inner))
    shown = [line for folder in opened for line in lines(folder, children[folder] - opened)]
    return _printable(sorted(shown, key=lambda line: (line.split("/ (")[0].split("{")[0].count("/"), line)))


def _printable(lines: list[str]) -> str:
    return "\n".join(lines).encode(errors="replace").decode()
