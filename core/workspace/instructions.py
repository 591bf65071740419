"""Finds the files in which a team tells agents how to work."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

from core.prose import without_code
from core.workspace.text import as_editable

AT_THE_ROOT = ("AGENTS.md", "agents.md", "CLAUDE.md", ".claude/CLAUDE.md", ".github/copilot-instructions.md")
NESTED = ("AGENTS.md", "agents.md", "CLAUDE.md")
CHARACTERS = 12_000
"""For one instruction file and all that it imports."""
_MOST_IMPORTS = 20
_MOST_NESTED = 5
_IMPORT = re.compile(r"(?<![\w`])@((?:\\ |[^\s`*()\[\]<>,;\"'])*[\w])")


class SourceFiles(Protocol):
    """A commit's, or a plain folder's."""

    @property
    def paths(self) -> Collection[str]: ...

    async def resolve(self, path: str) -> str:
        """With its links followed."""

    async def read(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Those of the resolved `paths` that are files."""


async def instructions_for(
    base: SourceFiles, paths: Iterable[str] = (), known: Collection[str] = ()
) -> dict[str, str]:
    """By path: the root's file, then the nested ones that `paths` are below. What is `known` is left out."""
    folders = {"/".join(path.split("/")[:end]) for path in paths for end in range(1, path.count("/") + 2)}
    choices = [AT_THE_ROOT, *([f"{folder}/{name}" for name in NESTED] for folder in sorted(folders))]
    present = [names for choice in choices if (names := [name for name in choice if name in base.paths])]
    found: dict[str, str] = {}
    for names in [names for names in present if not any(name in known for name in names)][: _MOST_NESTED + 1]:
        for name in names:
            if texts := await _with_imports(base, name):
                found |= {path: text for path, text in texts.items() if path not in known}
                break
    return found


async def _with_imports(base: SourceFiles, first: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    waiting, seen, room = [first], set(), CHARACTERS
    while waiting and room > 0 and len(texts) <= _MOST_IMPORTS:
        real = await base.resolve(path := waiting.pop(0))
        if real in seen:
            continue
        seen.add(real)
        document = as_editable((await base.read([real])).get(real, b""))
        if not (text := document.shown.replace("\r\n", "\n").strip() if document else ""):
            continue
        texts[path] = text if len(text) <= room else f"{text[:room]}\n[Cut here. Read {real} for the rest.]"
        for name in _IMPORT.findall(without_code(text[:room])):
            waiting.append(
                posixpath.normpath(posixpath.join(posixpath.dirname(real), name.replace("\\ ", " ")))
            )
        room -= len(text)
    return texts
