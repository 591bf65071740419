"""mocha, jest, vitest and node's own test runner."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from core.workspace.checks.output.text import find, opening, sections, tally
from core.workspace.checks.results import JAVASCRIPT_FILE, Results, failed_test

_DEEPEST = 20


def mocha(log: str) -> Results | None:
    summary = r"^  \d+ passing \(\d+\w+\)(?:\n  \d+ pending)?(?:\n  \d+ failing)?$"
    if not (summaries := find(summary, log)):
        return None
    counts = tally(found[0] for found in summaries)
    failed = []
    for found, following in zip(summaries, [*summaries[1:], None], strict=True):
        details = log[found.end() : following.start() if following else None] if "failing" in found[0] else ""
        for _, body in sections(r"^  \d+\) (?=.*:$|.*\n {7}\S)", details):
            title, _, error = body.partition(":\n")
            failed.append(
                failed_test(" > ".join(map(str.strip, title.splitlines()[:_DEEPEST])), opening(error))
            )
    return Results(
        ran=counts["passing"] + counts["failing"],
        skipped=counts["pending"],
        failed=tuple(failed),
        # A hook that fails keeps the rest of its group from running.
        incomplete=counts["failing"] > len(failed) or any('" hook' in test.name for test in failed),
    )


def jest(log: str) -> Results | None:
    if not (summaries := find(r"^Tests: +(.*\d+ total)$", log)):
        return None
    counts = tally(found[1] for found in summaries)
    failed, unloaded, file = [], [], ""
    once = log.partition("\nSummary of all failing tests\n")[0]
    for found, body in sections(r"^(?: ?(?:PASS|FAIL) +(?:\./)?(.+?)(?: \([\d.]+ m?s.*\))?|  ● (.+))$", once):
        if found[1]:
            file = found[1]
        elif found[2] == "Test suite failed to run":
            failed.append(failed_test(file, opening(body)))
            unloaded.append(file)
        elif found[2] != "Console":
            failed.append(failed_test(f"{file} > {found[2].replace(' › ', ' > ')}", opening(body)))
    return Results(
        ran=counts["passed"] + counts["failed"],
        skipped=counts["skipped"],
        failed=tuple(dict.fromkeys(failed)) if counts["failed"] or unloaded else (),
        unloaded=tuple(unloaded),
        incomplete=counts["failed"] > len(failed) - len(unloaded),
    )


def vitest(log: str) -> Results | None:
    if not (summaries := find(r"^ Test Files  .*\n +Tests  (.*)$", log)):
        return None
    counts = tally(found[1] for found in summaries)
    failed, unloaded, message = [], [], ""
    # Tests that fail alike are listed together, above one message.
    for found, body in reversed(list(sections(r"^ FAIL  (.+?)( \[ .* \])?$", log))):
        message = opening(body.partition("\n⎯")[0]) or message
        failed.append(failed_test(found[1], message))
        unloaded += [found[1]] if found[2] else []
    return Results(
        ran=counts["passed"] + counts["failed"],
        skipped=counts["skipped"],
        failed=tuple(reversed(failed)),
        unloaded=tuple(unloaded),
        incomplete=counts["failed"] > len(failed) - len(unloaded) or bool(find(r"^ +Errors  \d", log)),
    )


class _Line(NamedTuple):
    name: str
    outcome: Literal["passed", "failed", "skipped"]
    message: str = ""


def node(log: str) -> Results | None:
    """TAP, which it prints into a pipe up to Node 22, and its `spec` format. Also others' TAP."""
    counts: Counter[str] = Counter()
    for found in find(r"^[#ℹ] (tests|pass|fail|cancelled|skipped) +(\d{1,9})$", log):
        counts[found[1]] += int(found[2])
    if "tests" not in counts or "pass" not in counts:
        return None
    tests = [*_tap(log), *_spec(log)]
    failures = counts["fail"] + counts["cancelled"]
    failed = [failed_test(test.name, test.message) for test in tests if test.outcome == "failed"]
    unloaded = tuple(test.name for test in failed if JAVASCRIPT_FILE.fullmatch(test.name))
    skipped = tuple(test.name for test in tests if test.outcome == "skipped")
    # A test with subtests is counted as failed, and not listed.
    groups = len(find(r"type: 'suite'\n.*\n +failureType: 'subtestsFailed'", log))
    parents = log.count("failureType: 'subtestsFailed'") - groups
    return Results(
        ran=max(0, counts["pass"] + failures - len(unloaded)),
        skipped=counts.get("skipped", len(skipped)),
        passed_names=tuple(test.name for test in tests if test.outcome == "passed"),
        skipped_names=skipped,
        failed=tuple(failed),
        unloaded=unloaded,
        incomplete=failures - parents > len(failed),
    )


def _tap(log: str) -> Iterator[_Line]:
    groups: list[str] = []
    heading = r"^( *)(?:# Subtest: (.*)|(ok|not ok) \d+ (?:- )?(.*?)( # (?i:skip|todo).*)?)$"
    for found, body in sections(heading, log):
        del groups[min(len(found[1]) // 4, _DEEPEST) :]
        if found[2] is not None:
            groups.append(found[2])
            continue
        name, details = " > ".join([*groups, found[4]]), body.partition(f"\n{found[1]}  ...\n")[0]
        if "failureType: 'subtestsFailed'" in details or (found[3] == "ok" and "type: 'suite'" in details):
            continue
        if found[5] or found[3] == "ok":
            yield _Line(name, "skipped" if found[5] else "passed")
        else:
            error = re.search(
                r"^( +)error: (?:\|-((?:\n(?:\1 .*)?)+)|['\"`]?(.*?)['\"`]?$)", details, re.MULTILINE
            )
            yield _Line(name, "failed", opening(error[2] or error[3] or "") if error else opening(details, 2))


def _spec(log: str) -> Iterator[_Line]:
    listed, _, failing = log.partition("\n✖ failing tests:\n")
    if "\nℹ tests " not in log:
        return
    for found in find(r"^ *([✔﹣]) (.+) \([\d.]+ms\)", listed):
        yield _Line(found[2], "passed" if found[1] == "✔" else "skipped")
    for found, body in sections(r"^✖ (.+) \([\d.]+ms\)$", failing):
        yield _Line(found[1], "failed", opening(body.partition("\ntest at ")[0]))
