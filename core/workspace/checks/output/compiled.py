"""cargo, go test, ctest and Maven."""

import re

from core.workspace.checks.output.text import find, opening, sections, tally
from core.workspace.checks.results import Results, failed_test

_COMPLAINT = re.compile(r"^.*(fail|error|assert|expected|exception|abort).*$", re.IGNORECASE | re.MULTILINE)


def cargo(log: str) -> Results | None:
    if not (summaries := find(r"^test result: (?:ok|FAILED)\. (\d+ passed; .*)$", log)):
        return None
    counts = tally(found[1] for found in summaries)
    messages = {
        found[1]: opening(
            re.split(r"panicked at (?:\S+:\n)?", body, maxsplit=1)[-1].partition("\n\nfailures:")[0]
        )
        for found, body in sections(r"^---- (.+) stdout ----$", log)
    }
    failed = [
        failed_test(_without_line(name), messages.get(name, ""))
        for found in find(r"^failures:\n((?:    .+\n)+)", log)
        for name in map(str.strip, found[1].splitlines())
    ]
    listed = find(r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|ignored)\b", log)
    return Results(
        ran=counts["passed"] + counts["failed"],
        skipped=counts["ignored"],
        passed_names=tuple(_without_line(found[1]) for found in listed if found[2] == "ok"),
        skipped_names=tuple(_without_line(found[1]) for found in listed if found[2] == "ignored"),
        failed=tuple(failed),
        # Without --no-fail-fast, the first target that fails is the last to run.
        incomplete=counts["failed"] > len(failed)
        or (bool(failed) and not find(r"^error: \d+ targets? failed", log))
        or "process didn't exit successfully" in log,
    )


def _without_line(name: str) -> str:
    """A doc test is named after its line, which any edit above it moves."""
    return re.sub(r" \(line \d+\)$", "", name)


def go(log: str) -> Results | None:
    """Only with `-v` does it name, and so count, the tests that pass."""
    packages = find(r"^(ok  |FAIL)\t(\S+)(?:\t[\d.]+s|\t\(cached\)| \[(build|setup) failed\])", log)
    if not packages:
        return None
    failed, unloaded, passed, skipped, start, crashed = [], [], [], [], 0, False
    for package in packages:
        text, start = log[start : package.start()], package.end()
        if package[3]:
            errors = re.search(rf"^# {re.escape(package[2])}\b.*\n(.+)", log, re.MULTILINE)
            failed.append(failed_test(package[2], errors[1] if errors else ""))
            unloaded.append(package[2])
            continue
        logged = {found[1]: body for found, body in sections(r"^=== (?:RUN|CONT|NAME) +(\S+)$", text)}
        ended = list(sections(r"^ *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$", text))
        parents = {found[2].rpartition("/")[0] for found, _ in ended if found[1] == "FAIL"}
        for found, body in ended:
            name = f"{package[2]}.{found[2]}"
            if found[1] == "PASS":
                passed.append(name)
            elif found[1] == "SKIP":
                skipped.append(name)
            elif found[2] not in parents:
                said = find(
                    r"^(?: +\S+\.go:\d+:|panic: ).*(?:\n {8,}\w.*){0,3}", logged.get(found[2], "") + body
                )
                failed.append(failed_test(name, said[0][0] if said else ""))
        named = any(found[1] == "FAIL" for found, _ in ended)
        crashed |= package[1] == "FAIL" and (not named or "\npanic: " in text)
    counted = bool(find(r"^=== RUN ", log)) or len(unloaded) == len(packages)
    return Results(
        ran=len(passed) + len(failed) - len(unloaded) if counted else None,
        skipped=len(skipped) if counted else None,
        passed_names=tuple(passed),
        skipped_names=tuple(skipped),
        failed=tuple(failed),
        unloaded=tuple(unloaded),
        incomplete=crashed,
    )


def ctest(log: str) -> Results | None:
    if not (summaries := find(r"^\d+% tests passed(?:, (\d{1,9}) tests? failed)? out of \d+$", log)):
        return None
    passed, skipped, failed, unloaded = [], [], [], []
    for found, body in sections(r"^ *\d+/\d+ Test +#\d+: (.+?) \.*(?:\*\*\*| +)(\w.*?) +[\d.]+ sec$", log):
        name, outcome = found[1], found[2]
        if outcome == "Passed":
            passed.append(name)
        elif outcome in ("Skipped", "Not Run (Disabled)"):
            skipped.append(name)
        else:
            said = re.split(r"\n *(?:Start +\d+: |\d+% tests passed)", body, maxsplit=1)[0].strip()
            complaint = _COMPLAINT.search(said)
            message = complaint[0] if complaint else said.rpartition("\n")[2]
            failed.append(failed_test(name, message if outcome == "Failed" else f"{outcome}. {message}"))
            unloaded += [name] if outcome == "Not Run" else []
    return Results(
        ran=len(passed) + len(failed) - len(unloaded),
        skipped=len(skipped),
        passed_names=tuple(passed),
        skipped_names=tuple(skipped),
        failed=tuple(failed),
        unloaded=tuple(unloaded),
        incomplete=sum(int(found[1] or 0) for found in summaries) > len(failed),
    )


def maven(log: str) -> Results | None:
    """Needed where Surefire writes no JUnit XML."""
    numbers = r"Tests run: (\d{1,9}), Failures: (\d{1,9}), Errors: (\d{1,9}), Skipped: (\d{1,9})"
    if not (summaries := find(rf"^(?:\[\w+\] )?{numbers}(?:, Flakes: \d+)?$", log)):
        return None
    total, failures, errors, skipped = (sum(int(found[n]) for found in summaries) for n in (1, 2, 3, 4))
    failed = [
        failed_test(found[1], opening(body.strip().partition("\n\n")[0]))
        for found, body in sections(
            r"^(?:\[ERROR\] )?(?!Tests run)(\S.*?) +(?:-- )?Time elapsed: .*<<< \w+!$", log
        )
    ]
    return Results(
        ran=total - skipped, skipped=skipped, failed=tuple(failed), incomplete=failures + errors > len(failed)
    )
