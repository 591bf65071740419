"""JUnit XML read as the names of tests alone."""

from pathlib import Path
from typing import NamedTuple

from core.workspace.checks.junit import Stamps, reports, xml_files


class Report(NamedTuple):
    passed: tuple[str, ...]
    failed: tuple[str, ...]
    tests: int


def read(root: Path, before: Stamps, seen_as: Path) -> Report | None:
    """From the reports that are not among `before`."""
    if not (found := reports((path for path, *_ in xml_files(root) - before), seen_as)):
        return None
    passed, failed = found.results.passed_names, found.results.failed_names
    return Report(passed, failed, len(passed) + len(failed))
