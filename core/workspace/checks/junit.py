"""Finds the JUnit XML that a check wrote, and the tests in it."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from core.workspace.copies.disk import descend, read_regular
from core.workspace.copies.ignores import DEPENDENCY_FOLDERS

_MAX_REPORT_BYTES = 50 * 2**20

Stamps = set[tuple[str, int, int]]


class JUnitResults(NamedTuple):
    passed: tuple[str, ...]
    failed: tuple[str, ...]
    tests: int


def xml_files(root: Path) -> Stamps:
    return {
        (found.path, found.stat().st_ctime_ns, found.stat().st_size)
        for found in descend(root, skip=DEPENDENCY_FOLDERS)
        if found.name.endswith(".xml") and found.is_file(follow_symlinks=False)
    }


def read(root: Path, before: Stamps, seen_as: Path) -> JUnitResults | None:
    """From reports written since `before`, or None if there are none."""
    reports = []
    for path, *_ in sorted(xml_files(root) - before):
        with suppress(OSError, ElementTree.ParseError, ValueError, LookupError):
            report = ElementTree.fromstring(read_regular(path, _MAX_REPORT_BYTES))
            if report.tag in ("testsuite", "testsuites"):
                reports.append(report)
    passed: list[str] = []
    failed: list[str] = []
    for case in (case for report in reports for case in report.iter("testcase")):
        # Names must match between two copies, so the copy's location is taken out.
        name = "::".join(filter(None, (case.get("classname"), case.get("name")))).replace(f"{seen_as}/", "")
        if case.find("failure") is not None or case.find("error") is not None:
            failed.append(name)
        elif case.find("skipped") is None:
            passed.append(name)
    return (
        JUnitResults(tuple(passed), tuple(dict.fromkeys(failed)), len(passed) + len(failed))
        if reports
        else None
    )
