"""Compares what a gate printed for a change with what it printed for the base."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence

from core.flow.evidence import CheckVerdict, FileChange, Unchecked
from core.workspace.checks.trial import Trial

_PLACE = re.compile(r"\w\.\w+(:|\(|\", line )\d+|^\s*\d+:\d+\s")
_FILE = re.compile(r"[\w@+/.-]*\w\.[A-Za-z]\w*")
_QUOTED_SOURCE = re.compile(r"[\s>\d]*[|│][^|│]*")
_COUNT = re.compile(r"\b(\d{1,9}) (?:error|problem|warning|issue|offense|violation)")
_SHOWN_BEFORE, _SHOWN_AFTER = 1, 2


def judged(
    command: str, after: Trial, before: Trial | Unchecked, changes: Sequence[FileChange]
) -> tuple[CheckVerdict, str]:
    """For a gate that failed: whether the change is to blame, and the output that shows it."""
    if isinstance(before, Unchecked) or before.result.passed:
        return CheckVerdict.BROKEN, after.result.output
    old_log = before.log
    for change in changes:
        old_log = old_log.replace(change.old_path, change.path) if change.old_path else old_log
    lines, old = after.log.splitlines(), Counter(map(_gist, old_log.splitlines()))
    new = []
    for number, line in enumerate(lines):
        old[_gist(line)] -= 1
        new += [number] if old[_gist(line)] < 0 and _gist(line) else []
    paths = [f"/{change.path}" for change in changes]
    if findings := [number for number in new if _PLACE.search(lines[number]) or _names(lines[number], paths)]:
        near = {each for at in findings for each in range(max(0, at - _SHOWN_BEFORE), at + _SHOWN_AFTER)}
        # Some tools name a file once, above its findings.
        headings = [at for at, line in enumerate(lines) if _FILE.fullmatch(line.strip())]
        near |= {headings[above - 1] for at in findings if (above := bisect(headings, at))}
        return CheckVerdict.BROKEN, "\n".join(line for at, line in enumerate(lines) if at in near)
    # A tool that names no file may have stopped before it read any, and `&&` skips the next tool.
    chained = any("&&" in re.sub(r"\bcd [^&]+&&", "", each) for each in (command, *after.scripts))
    whole = not (after.cut_off or chained) and any(_FILE.search(line) for line in lines)
    # Some list only their first findings, and count the rest.
    more = sum(map(int, _COUNT.findall(after.log))) > sum(map(int, _COUNT.findall(old_log)))
    verdict = CheckVerdict.OLD_FAILURES if whole and not (new or more) else CheckVerdict.RED_BEFORE_AND_AFTER
    return verdict, after.result.output


def _gist(line: str) -> str:
    """Without what differs between two runs: positions, counts, plurals, times and quoted source."""
    return (
        ""
        if _QUOTED_SOURCE.fullmatch(line)
        else " ".join(re.sub(r"\d[\d.]*( ?m?s\b)?|s\b", "", line).split())
    )


def _names(line: str, paths: Sequence[str]) -> bool:
    """A tool that runs in a subfolder gives only the end of a path."""
    named = tuple(f"/{name.removeprefix('./')}" for name in _FILE.findall(line))
    return any(path.endswith(named) or path[1:] in line for path in paths)
