"""The check, its doubts and its proof, put into words."""

from collections.abc import Sequence

from core.flow.evidence import (
    Check,
    Checked,
    CheckVerdict,
    Doubt,
    Evidence,
    FailedTest,
    Gate,
    Unchecked,
    new_failures,
    verdict_of,
)
from core.wording import Words
from core.wording.markdown import code, code_block, lines, shorten
from core.wording.names import name_list

_NAMES = 4
_TESTS = 5
OUTPUT_LINES = 8
_NOTES = {
    "lfs_missing": "evidence.lfs_missing",
    "submodule_missing": "evidence.submodule_missing",
    "setup_edits": "evidence.setup_edits",
}


def doubt(doubt: Doubt, words: Words) -> str:
    """One plain sentence, with no mark in front."""
    names = _names(doubt.names, words)
    sentence = words(f"doubt.{doubt.kind}", names=names, before=doubt.before, after=doubt.after)
    if names and doubt.kind in ("fewer_tests", "more_skipped"):
        return f"{sentence} {words('doubt.tests', names=names)}"
    return sentence


def doubts(evidence: Evidence, words: Words) -> str:
    """What a card opens with: a ⚠️ line for each. Empty if there is none."""
    return lines(*(f"⚠️ {doubt(each, words)}" for each in evidence.doubts))


def proof(evidence: Evidence, words: Words) -> str:
    """Empty unless tests fail without the change."""
    result = evidence.counter_check
    if not result or result.outcome != "tests_fail":
        return ""
    count = len(result.failures)
    return words(
        {0: "evidence.proof_unnamed", 1: "evidence.proof_one"}.get(count, "evidence.proof_many"), count=count
    )


def check(evidence: Evidence, words: Words) -> str:
    """The check's result, with its proof or its failures. It has a ✅ only if there is no doubt."""
    notes = (words(_NOTES[note.kind], names=_names(note.names, words)) for note in evidence.notes)
    return lines(_result(evidence, words), _gates(evidence.other_gates, words), *notes)


def _gates(gates: Sequence[Gate], words: Words) -> str:
    passed = [gate.name for gate in gates if gate.kind != "format" and gate.outcome is CheckVerdict.PASSED]
    said = (
        [words("gate.passed", names=", ".join(code(shorten(name, 120)) for name in passed))] if passed else []
    )
    for gate in gates:
        name = code(shorten(gate.name, 120))
        if gate.files:
            said.append(words("gate.formatted", name=name, names=_names(gate.files, words)))
        if gate.undone:
            said.append(words("gate.undone", name=name, names=_names(gate.undone, words)))
        if gate.outcome is not CheckVerdict.PASSED:
            said.append(
                words("gate.format_failed" if gate.kind == "format" else f"gate.{gate.outcome}", name=name)
            )
            said.append("" if gate.outcome is CheckVerdict.OLD_FAILURES else tail(gate.output))
    return lines(*said)


def _result(evidence: Evidence, words: Words) -> str:
    result = evidence.check
    if isinstance(result, Unchecked):
        return lines(words(f"check.{result.why}"), tail(result.text))
    verdict, command, count = verdict_of(result), code(result.command), result.after.tests
    if not evidence.unbroken:
        cut_short = verdict is CheckVerdict.RED_BEFORE_AND_AFTER and result.after.partial
        return lines(
            words(f"check.{verdict}", command=command),
            words("check.partial") if cut_short else None,
            failures(result, words) or words("check.silent"),
        )
    if verdict is CheckVerdict.OLD_FAILURES:
        old = [name for name in result.after.failures or () if name not in result.after.unloaded]
        said = words(
            "evidence.no_new_failures" if count else "evidence.no_new_failures_uncounted",
            command=command,
            tests=count,
        )
        said += f" {words('evidence.still_failing', names=_names(old, words))}" if old else ""
    else:
        key = {0: "evidence.passed", 1: "evidence.passed_one"}.get(count or 0, "evidence.passed_many")
        said = words(key, command=command, count=count)
    return lines(f"✅ {said}" if evidence.green else said, proof(evidence, words))


def failures(result: Check, words: Words) -> str:
    """The failing tests with their messages, or the end of the output where no test is named."""
    if isinstance(result, Unchecked) or result.after.passed:
        return ""
    failed = _worth_showing(result)
    listed = [
        "- " + ": ".join(code(shorten(part, 200)) for part in (test.name, test.message) if part)
        for test in failed[:_TESTS]
    ]
    more = f"- {words('changes.more', count=len(failed) - _TESTS)}" if len(failed) > _TESTS else None
    return lines(*listed, more) if failed else tail(result.after.output)


def _worth_showing(result: Checked) -> list[FailedTest]:
    """The new failures, if there are any."""
    known = {test.name: test for test in result.after.failed_tests}
    names = new_failures(result) or result.after.failures or tuple(known)
    return [known.get(name) or FailedTest(name=name) for name in names]


def _names(names: Sequence[str], words: Words) -> str:
    return name_list((shorten(name, 120) for name in names), words, most=_NAMES)


def tail(output: str) -> str:
    tail = [shorten(line, 160) for line in output.splitlines() if line.strip()][-OUTPUT_LINES:]
    return code_block("\n".join(tail)) if tail else ""


def doubts_and_check(found: Evidence, words: Words) -> str:
    return lines(doubts(found, words), check(found, words))
