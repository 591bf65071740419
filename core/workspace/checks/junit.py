"""Finds the JUnit XML that a check wrote, and the tests in it."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from core.workspace.checks.results import JAVASCRIPT_FILE, Results, failed_test
from core.workspace.copies.disk import descend, is_folder, read_regular
from core.workspace.copies.ignores import DEPENDENCY_FOLDERS

_MAX_REPORT_BYTES = 50 * 2**20

Stamps = set[tuple[str, int, int]]


class Reports(NamedTuple):
    results: Results
    only_pytest: bool
    """pytest is always asked for a report, so other runners in the same command may have written none."""


def xml_files(root: Path) -> Stamps:
    return {
        (found.path, found.stat().st_ctime_ns, found.stat().st_size)
        for found in descend(root, skip=DEPENDENCY_FOLDERS)
        if found.name.endswith(".xml") and found.is_file(follow_symlinks=False)
    }


def written(root: Path, asked_for: Path, since_ns: int) -> list[str]:
    """The report that was asked for. Only without it is the whole tree searched for others."""
    if is_folder(asked_for.parent) and asked_for.exists():
        return [str(asked_for)]
    return [path for path, changed, _ in xml_files(root) if changed > since_ns]


def reports(paths: Iterable[str], seen_as: Path) -> Reports | None:
    """None if none of these files is a report."""
    documents = []
    for path in sorted(paths):
        with suppress(OSError, ElementTree.ParseError, ValueError, LookupError):
            document = ElementTree.fromstring(read_regular(path, _MAX_REPORT_BYTES))
            if document.tag in ("testsuite", "testsuites"):
                documents.append(document)
    if not documents:
        return None
    cases = (case for document in documents for case in document.iter("testcase"))
    suites = {suite.get("name") for document in documents for suite in document.iter("testsuite")}
    return Reports(_results(cases, f"{seen_as}/"), only_pytest=suites == {"pytest"})


def _results(cases: Iterable[ElementTree.Element], location: str) -> Results:
    passed, skipped, failed, unloaded = [], [], [], []
    for case in cases:
        # Names must match between two copies, so the copy's location is taken out.
        parts = [part.replace(location, "") for part in (case.get("classname"), case.get("name")) if part]
        name = "::".join(dict.fromkeys(parts))
        fault = next((child for child in case if child.tag in ("failure", "error")), None)
        if fault is not None:
            message, details = fault.get("message", ""), (fault.text or "").strip()
            if message == "collection failure":
                message = details.rpartition("\n")[2].removeprefix("E ")
                unloaded.append(name)
            elif JAVASCRIPT_FILE.fullmatch(name):
                unloaded.append(name)
            failed.append(failed_test(name, (message or details).replace(location, "").partition("\n\n")[0]))
        elif case.find("skipped") is not None:
            skipped.append(name)
        elif name:  # pytest leaves a case with no name when it is interrupted
            passed.append(name)
    return Results(
        ran=len(passed) + len(failed) - len(unloaded),
        skipped=len(skipped),
        passed_names=tuple(passed),
        skipped_names=tuple(skipped),
        failed=tuple(failed),
        unloaded=tuple(unloaded),
    )
