"""Shortens a diff that replaces one name many times, so that the edits which are not mechanical stand out."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

_LEAST_LINES = 10
_LONGEST_HUNK = 20_000
_HUNK = re.compile(r"^(?=@@ )", re.M)
_EDIT = re.compile(r"^(?=[-+])((?:^-.*\n)*)((?:^\+.*\n)*)", re.M)
_NAME = re.compile(r"([^\W\d]\w*)")


@dataclass(frozen=True)
class _Rename:
    old: str
    new: str


def shorten_renames(diffs: Mapping[str, str]) -> tuple[dict[str, str], str]:
    """The diffs by path, and a note that explains them. Every changed line stays in sight."""
    hunks = {path: [(hunk, _rename_in(hunk)) for hunk in _HUNK.split(text)] for path, text in diffs.items()}
    lines = Counter[_Rename]()
    for hunk, rename in (each for parts in hunks.values() for each in parts):
        if rename:
            lines[rename] += hunk.count("\n+")
    if not lines or max(lines.values()) < _LEAST_LINES:
        return dict(diffs), ""
    [(common, _)] = lines.most_common(1)
    shortened = {
        path: "".join(_new_lines(hunk) if rename == common else hunk for hunk, rename in parts)
        for path, parts in hunks.items()
    }
    return shortened, f"[A line that starts with its number changed only by `{common.old}` → `{common.new}`.]"


def _rename_in(hunk: str) -> _Rename | None:
    """The one replacement that accounts for all of a hunk's edits."""
    if not hunk.startswith("@@ ") or "\n\\" in hunk or len(hunk) > _LONGEST_HUNK:
        return None
    found = set()
    for removed, added in _EDIT.findall(hunk):
        before, after = (_NAME.split(re.sub(r"^.", "", side, flags=re.M)) for side in (removed, added))
        if before[::2] != after[::2]:  # What stands between the names.
            return None
        found |= {_Rename(old, new) for old, new in zip(before, after, strict=True) if old != new}
    return found.pop() if len(found) == 1 else None


def _new_lines(hunk: str) -> str:
    heading, *body = hunk.split("\n")
    first = int(re.findall(r"\+(\d+)", heading)[0])
    kept = enumerate((line for line in body if not line.startswith("-")), first)
    return "".join(f"{number}: {line[1:].strip()}\n" for number, line in kept if line.startswith("+"))
