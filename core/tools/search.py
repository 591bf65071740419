"""Finds the lines that match a pattern, the project's own source first."""

import math
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from core.documents.notebooks import as_shown
from core.tools.contents import MAX_TEXT_BYTES
from core.tools.paths import files_under, to_read
from core.tools.toolset import ToolError
from core.workspace.copies.copy import Copy
from core.workspace.copies.disk import open_regular
from core.workspace.sources.overview import importance
from core.workspace.text import as_editable, lines_of

if TYPE_CHECKING:
    import regex

SEARCH_SECONDS = 20.0
SEARCH_CHARACTERS = 8000
_MOST_MATCHES = 100
_MOST_CONTEXT = 50
_MOST_TERMS = 12
_MOST_REPEATS = 100_000
_LINE_CHARACTERS = 200


@dataclass(frozen=True)
class _Found:
    path: str
    count: int
    shown: list[str]
    """The first matches, each with its context."""


def search(
    copy: Copy,
    pattern: str,
    path: str = ".",
    glob: str = "",
    context: int = 0,
    files_only: bool = False,
    *,
    room: int = SEARCH_CHARACTERS,
) -> str:
    compiled, note = _compile(pattern)
    paths = _chosen(*files_under(copy, path), glob)
    if glob and not paths:
        return f"No file matches the glob {glob}."
    context = min(max(context, 0), _MOST_CONTEXT)
    found = _find(copy, compiled, paths, context, room)
    terms = [] if note or files_only or _fits(found, room) else _alternatives(pattern)
    if len(terms) < 2:
        return note + _report(found, files_only, room)
    # One common term would bury the others. What a rare one leaves of its share goes to the rest.
    paths = [file.path for file in found]
    by_term = {term: _find(copy, _compile(term)[0], paths, context, room) for term in terms}
    reports: dict[str, str] = {}
    for term in sorted(by_term, key=lambda term: sum(file.count for file in by_term[term])):
        reports[term] = f"[{term}]\n{_report(by_term[term], False, room // (len(by_term) - len(reports)))}"
        room -= len(reports[term])
    return "\n".join(reports.values())


def texts(copy: Copy) -> Iterator[tuple[str, str]]:
    """Each file's path and text, the project's own source first, for as long as a search may take."""
    deadline = time.monotonic() + SEARCH_SECONDS
    for path in sorted(copy.files(), key=importance):
        if time.monotonic() > deadline:
            return
        yield path, _text(copy, path)


def _alternatives(pattern: str) -> list[str]:
    """The terms of `a|b|c`. Empty where a group or a set might hold a bar, or they are too many to share."""
    if not re.fullmatch(r"(?:\\.|[^\\(\[])*", pattern):
        return []
    terms = re.findall(r"(?:\\.|[^\\|])+", pattern)
    return terms if len(terms) <= _MOST_TERMS else []


def _compile(pattern: str) -> tuple["regex.Pattern[str]", str]:
    import regex

    # The library writes counted repeats out when it compiles, and that has no time-out.
    repeats = math.prod(int(count) or 1 for count in re.findall(r"\{(\d{1,30})", pattern[:2000]))
    if not 0 < len(pattern) <= 2000 or repeats > _MOST_REPEATS:
        raise ToolError("Give a pattern of 1 to 2,000 characters, without huge counted repeats.")
    try:
        return regex.compile(pattern, regex.MULTILINE), ""
    except (regex.error, RecursionError) as error:
        note = f"[Not a valid regular expression ({error}), so it was searched for as plain text.]\n"
        return regex.compile(regex.escape(pattern)), note


def _chosen(prefix: str, paths: list[str], glob: str) -> list[str]:
    if not glob.strip():
        return paths
    from pathspec import GitIgnoreSpec

    # Git's patterns have no braces, but models write *.{ts,tsx}, and lists.
    patterns = []
    for word in re.findall(r"(?:\{[^{}]*\}|[^\s,])+", glob[:500]):
        start, choices, end = (
            m.groups() if (m := re.fullmatch(r"(.*?)\{([^{}]*)\}(.*)", word)) else (word, "", "")
        )
        patterns += [f"{start}{choice}{end}".removeprefix("./") for choice in choices.split(",")]
    wanted = GitIgnoreSpec.from_lines([pattern for pattern in patterns if pattern[:1] != "!"] or ["*"])
    unwanted = GitIgnoreSpec.from_lines(pattern[1:] for pattern in patterns if pattern[:1] == "!")

    def matches(spec: GitIgnoreSpec, path: str) -> bool:
        return spec.match_file(path) or spec.match_file(path.removeprefix(prefix))

    return [path for path in paths if matches(wanted, path) and not matches(unwanted, path)]


def _find(
    copy: Copy, pattern: "regex.Pattern[str]", paths: Sequence[str], context: int, room: int
) -> list[_Found]:
    """Counts first, so that only the files that match are ranked, and only the best are quoted."""
    deadline = time.monotonic() + SEARCH_SECONDS

    def match(text: str) -> "regex.Match[str] | None":
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return pattern.search(text, timeout=left, concurrent=True)

    def scan(path: str) -> tuple[list[str], dict[int, int]]:
        text = _text(copy, path)
        lines = lines_of(text) if match(text) and text else []
        return lines, {index: found.start() for index, line in enumerate(lines) if (found := match(line))}

    try:
        counts = {path: count for path in paths if (count := len(scan(path)[1]))}
        return [
            _Found(
                path, counts[path], _shown(path, *scan(path), context, room) if rank < _MOST_MATCHES else []
            )
            for rank, path in enumerate(sorted(counts, key=importance))
        ]
    except TimeoutError:
        raise ToolError("The search took too long. Use a simpler pattern or a narrower path.") from None


def _text(copy: Copy, path: str) -> str:
    with suppress(OSError), open_regular(to_read(copy, path)) as file:
        if os.fstat(file.fileno()).st_size <= MAX_TEXT_BYTES:
            document = as_editable(file.read())
            return as_shown(path, document.shown).replace("\r\n", "\n") if document else ""
    return ""


def _shown(path: str, lines: list[str], columns: dict[int, int], context: int, room: int) -> list[str]:
    def line(index: int) -> str:
        start = max(0, columns.get(index, 0) - _LINE_CHARACTERS // 2)
        return f"{index + 1}: {lines[index][start : start + _LINE_CHARACTERS].rstrip()}"

    shown: list[str] = []
    end = 0
    for index in list(columns)[:_MOST_MATCHES]:
        start = max(end, index - context)
        heading = [f"{path}:"] if start > end or not shown else []
        end = min(len(lines), index + context + 1)
        shown.append(
            "\n".join([*heading, *map(line, range(start, end))]) if context else f"{path}:{line(index)}"
        )
        if (room := room - len(shown[-1])) < 0:
            break
    return shown


def _fits(found: list[_Found], room: int) -> bool:
    size = sum(len(match) for file in found for match in file.shown)
    return sum(file.count for file in found) <= _MOST_MATCHES and size <= room


def _report(found: list[_Found], files_only: bool, room: int) -> str:
    if not (total := sum(file.count for file in found)):
        return "No matches."
    if not files_only and _fits(found, room):
        everything = [match for file in found for match in file.shown if match]
        return "\n".join([*everything, f"[{_total(total, found)}.]"] if total > 10 else everything)
    counts = _fitting([f"{file.path} ({file.count})" for file in found], room if files_only else room // 3)
    more = [f"… and {len(found) - len(counts)} more files"] if len(counts) < len(found) else []
    by_file = [f"{_total(total, found)}:", *counts, *more]
    if files_only:
        return "\n".join(by_file)
    each = max(2, _MOST_MATCHES // 2 // len(found))
    # Each file gets a turn before any gets a second, so that the source does not hide the docs and tests.
    turns = sorted((turn, rank) for rank, file in enumerate(found) for turn in range(len(file.shown[:each])))
    fits = len(_fitting([found[rank].shown[turn] for turn, rank in turns], room // 2))
    first = [found[rank].shown[turn] for turn, rank in sorted(turns[:fits], key=lambda each: each[::-1])]
    return "\n".join(
        [*by_file, "The first of them. For the rest, narrow the pattern or the path:", *filter(None, first)]
    )


def _total(total: int, found: list[_Found]) -> str:
    return f"{total} match{'es' * (total != 1)} in {len(found)} file{'s' * (len(found) != 1)}"


def _fitting(lines: list[str], room: int) -> list[str]:
    for count, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            return lines[: max(count, 1)]
    return lines
