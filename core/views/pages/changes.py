"""A patch as files to read, source first, with each finding and doubt at the line or file that it names."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from markupsafe import Markup

from core.chat.events import digest
from core.flow.file_kinds import kind_of, reading_order
from core.views.pages.highlighting import highlighted
from core.workspace.git.diff_text import FileDiff, Line, by_file

FOLDED_FROM = 1_000
"""A file with this many changed lines starts closed."""
_HEADER_NOTE = re.compile(r"^(?:(?:old|new) mode \d+|new file mode (?!100644)\d+)$", re.MULTILINE)
_CITATION = re.compile(r"([^\s`*'\"(),;:]+)(?:`?:(\d+))?")


class Annotation(NamedTuple):
    """What a judge or the check says about the change."""

    by: str
    text: str
    """Markdown."""
    paths: Sequence[str] | None = None
    """The files that it is about. If None, it is about the first that its text cites."""

    def id_in(self, file: "ChangedFile") -> str:
        return f"{file.id}-{digest(self.by, self.text)[:8]}"


class Row(NamedTuple):
    line: Line
    html: Markup
    annotations: Sequence[Annotation]


@dataclass
class ChangedFile:
    id: str
    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    old_path: str
    added: int
    removed: int
    binary: bool
    notes: list[str]
    """What git says of it besides its lines, such as a new mode."""
    _diff: FileDiff
    _redact: Callable[[str], str]
    annotations: dict[int | None, list[Annotation]] = field(default_factory=dict)
    """By line of the new file. Those about no line that the diff shows are under None."""

    @property
    def folded(self) -> bool:
        dull = self.status == "deleted" or ("lock" in self.path and kind_of(self.path) == "other")
        return not self.annotations and (dull or self.added + self.removed >= FOLDED_FROM)

    @property
    def all_annotations(self) -> list[Annotation]:
        return [annotation for listed in self.annotations.values() for annotation in listed]

    def hunks(self) -> Iterator[tuple[str, Iterator[Row]]]:
        """The slow part, so it is done only as the page is written."""
        for hunk in FileDiff(self.path, self._redact(self._diff.text)).hunks if not self.binary else ():
            yield hunk.heading.strip(), self._rows(list(hunk.lines()))

    def add(self, annotation: Annotation, line: int | None = None) -> None:
        shown = line and any(each.new == line and each.sign != "-" for each in self._diff.lines())
        self.annotations.setdefault(line if shown else None, []).append(annotation)

    def _rows(self, lines: Sequence[Line]) -> Iterator[Row]:
        for line, html in zip(lines, highlighted(lines, self.path), strict=True):
            yield Row(line, html, self.annotations.get(line.new, ()) if line.sign != "-" else ())


def changed_files(
    name: str, diff: str, annotations: Sequence[Annotation], redact: Callable[[str], str]
) -> list[ChangedFile]:
    """`name` is the patch's."""
    diffs = sorted(by_file(diff).values(), key=lambda each: reading_order(each.path))
    files = {file.path: file for file in (_file(name, each, redact) for each in diffs)}
    for annotation in annotations:
        if annotation.paths is not None:
            for path in files.keys() & annotation.paths:
                files[path].add(annotation)
        elif cited := _cited(annotation.text, list(files)):
            files[cited[0]].add(annotation, cited[1])
    return list(files.values())


def _cited(text: str, paths: Sequence[str]) -> tuple[str, int | None] | None:
    """A model often cites a file by the end of its path, which counts if only one file has that end."""
    for word, line in _CITATION.findall(text):
        name = word.rstrip(".").removeprefix("./")
        found = [name] if name in paths else [path for path in paths if path.endswith(f"/{name}")]
        if len(found) == 1:
            return found[0], int(line) if 0 < len(line) < 10 else None
    return None


def _file(patch: str, diff: FileDiff, redact: Callable[[str], str]) -> ChangedFile:
    header = diff.header.partition("\nGIT binary patch\n")[0]
    renamed = re.search(r"^rename from (.*)", header, re.MULTILINE)
    bodies = "\n" + "".join(hunk.body.partition("\ndiff --git ")[0] + "\n" for hunk in diff.hunks)
    status: Literal["added", "modified", "deleted", "renamed"] = "renamed" if renamed else "modified"
    if diff.text.count("\ndiff --git ") == 0:  # A file that becomes a link is deleted and then added.
        status = "added" if "\nnew file " in header else "deleted" if "\ndeleted file " in header else status
    return ChangedFile(
        id=f"file-{digest(patch, diff.path)[:10]}",
        path=redact(diff.path),
        status=status,
        old_path=redact(renamed[1]) if renamed else "",
        added=bodies.count("\n+"),
        removed=bodies.count("\n-"),
        binary="\nGIT binary patch\n" in diff.text or "\nBinary files " in header,
        notes=[*_HEADER_NOTE.findall(diff.text), *dict.fromkeys(re.findall(r"\n\\ (.*)", bodies))],
        _diff=diff,
        _redact=redact,
    )
