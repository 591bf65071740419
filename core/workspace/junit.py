"""Finds the JUnit XML that a check wrote, and the failures in it."""

from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from core.workspace.disk import descend, read_regular
from core.workspace.ignores import DEPENDENCY_FOLDERS

_MAX_REPORT_BYTES = 50 * 2**20

Stamps = set[tuple[str, int, int]]


def xml_files(root: Path) -> Stamps:
    return {
        (found.path, found.stat().st_ctime_ns, found.stat().st_size)
        for found in descend(root, skip=DEPENDENCY_FOLDERS)
        if found.name.endswith(".xml") and found.is_file(follow_symlinks=False)
    }


def failures(root: Path, before: Stamps, seen_as: Path) -> tuple[str, ...] | None:
    """From reports written since `before`, or None if there are none."""
    reports = []
    for path, *_ in sorted(xml_files(root) - before):
        with suppress(OSError, ElementTree.ParseError, ValueError, LookupError):
            report = ElementTree.fromstring(read_regular(path, _MAX_REPORT_BYTES))
            if report.tag in ("testsuite", "testsuites"):
                reports.append(report)
    names = [
        # Names must match between two copies, so the copy's location is taken out.
        "::".join(filter(None, (case.get("classname"), case.get("name")))).replace(f"{seen_as}/", "")
        for report in reports
        for case in report.iter("testcase")
        if case.find("failure") is not None or case.find("error") is not None
    ]
    return tuple(dict.fromkeys(names)) if reports else None
