"""The committed files of a project, as text."""

import json
import posixpath
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from core.flow.file_kinds import kind_of
from core.workspace.copies.disk import read_regular
from core.workspace.sources.overview import importance
from core.workspace.text import as_text

_LARGEST_BYTES = 300_000


@dataclass(frozen=True)
class Project:
    root: Path
    paths: frozenset[str]

    @cached_property
    def source(self) -> list[str]:
        """The product's own code: no tests, examples or vendored files."""
        return sorted(path for path in self.paths if kind_of(path) == "source" and not importance(path)[0])

    def has_folder(self, path: str) -> bool:
        return not path or path in self._folders

    @cached_property
    def _folders(self) -> set[str]:
        return {path[:end] for path in self.paths for end, letter in enumerate(path) if letter == "/"}

    def text(self, path: str) -> str:
        """Empty for a file that is missing, binary or huge, and for a link that leads out of the project."""
        with suppress(OSError, RuntimeError):
            file = (self.root / path).resolve() if path in self.paths else self.root.parent
            if file.is_relative_to(self.root.resolve()) and file.stat().st_size <= _LARGEST_BYTES:
                return (as_text(file.read_bytes()) or "").replace("\r\n", "\n")
        return ""

    def first_line(self, path: str) -> str:
        """Also of a huge file."""
        with suppress(OSError):
            return read_regular(self.root / path, 200).decode(errors="replace").partition("\n")[0]
        return ""

    def package(self, path: str) -> dict[str, Any]:
        """A `package.json`, or nothing if it cannot be read."""
        with suppress(ValueError, RecursionError):
            return table(json.loads(self.text(path)))
        return {}


def normal_folder(*parts: str) -> str:
    """Empty for the root."""
    return "" if (folder := posixpath.normpath(posixpath.join(*parts))) == "." else folder


def table(value: object) -> dict[str, Any]:
    """People write CI files and manifests by hand, so any value may have the wrong shape."""
    return value if isinstance(value, dict) else {}
