"""What the commands behind a piece of evidence printed."""

from collections.abc import Iterator
from typing import NamedTuple

from core.flow.evidence import Checked, CheckVerdict, Evidence
from core.wording import Words


class Output(NamedTuple):
    title: str
    command: str
    passed: bool
    text: str


def outputs_of(found: Evidence, words: Words) -> Iterator[Output]:
    if isinstance(check := found.check, Checked):
        yield Output(words("log.after"), check.command, check.after.passed, check.after.output)
        if check.before:
            yield Output(words("log.before"), check.command, check.before.passed, check.before.output)
    elif check.text:
        yield Output(words("phase.verify"), "", False, check.text)
    for gate in found.other_gates:
        if gate.output:
            yield Output(words("page.gate"), gate.name, gate.outcome is CheckVerdict.PASSED, gate.output)
