"""Doubts from comparing the tests that ran with a change to those that ran on its base."""

import re

from core.flow.evidence import Doubt
from core.workspace.checks.results import Results


def of(before: Results | None, after: Results | None) -> list[Doubt]:
    doubts = []
    if names := _never_ran(before, after):
        doubts.append(Doubt(kind="never_ran", names=names))
    if not before or not before.ran:
        return doubts
    if not after or after.ran is None:
        return [*doubts, Doubt(kind="no_tests", before=before.ran)]
    was_skipped, skipped = before.skipped or 0, after.skipped or 0
    silenced = sorted(set(after.skipped_names) & before.names - after.names)
    excused = 0
    # A new test that is skipped, say for another system, takes nothing away. Only names can show that.
    only_new = before.passed_names and after.skipped_names and not silenced and after.ran >= before.ran
    if skipped > was_skipped and not only_new:
        doubts.append(Doubt(kind="more_skipped", names=tuple(silenced), before=was_skipped, after=skipped))
        excused = skipped - was_skipped
    if after.ran + excused < before.ran:
        lost = tuple(sorted(before.names - after.names - set(silenced)))
        doubts.append(Doubt(kind="fewer_tests", names=lost, before=before.ran, after=after.ran))
    return doubts


def _never_ran(before: Results | None, after: Results | None) -> tuple[str, ...]:
    """What cannot be loaded now, and what could not be before and is now left out, not mended."""
    if not after:
        return ()
    left_out: list[str] = []
    if before and before.ran is not None and after.ran is not None:
        grew = after.ran + (after.skipped or 0) > before.ran + (before.skipped or 0)
        known = {word for name in (*after.names, *after.skipped_names) for word in re.findall(r"\w+", name)}
        for name in before.unloaded:
            stem = re.split(r"[./]", name.removesuffix(".py"))[-1]
            if not (stem in known if after.passed_names and stem.startswith("test") else grew):
                left_out.append(name)
    return tuple(dict.fromkeys([*after.unloaded, *left_out]))
