"""Wording that cards no longer use: the check without its doubts, and every phase's cost in one line."""

from core.chat.markdown.text import code, lines
from core.chat.wording import Words
from core.chat.wording.describe import dollars, names, tokens
from core.chat.wording.evidence import tail
from core.flow.evidence import Check, CheckVerdict, Unchecked, new_failures, verdict_of
from core.flow.run import Run
from core.flow.spend import Spend


def cost_by_phase(run: Run, words: Words) -> str:
    def brief(spend: Spend) -> str:
        return tokens(spend.tokens) + (f" {dollars(spend.dollars)}" if spend.dollars else "")

    return ", ".join(f"{words(f'phase.{phase}')} {brief(spend)}" for phase, spend in run.spend.items())


def check(result: Check, words: Words) -> str:
    if isinstance(result, Unchecked):
        return lines(words(f"check.{result.why}"), tail(result.detail))
    found = verdict_of(result)
    headline = words(
        f"check.{found}",
        command=code(result.command),
        tests=result.after.tests,
        names=names(result.after.failures or (), words),
    )
    if found in (CheckVerdict.PASSED, CheckVerdict.OLD_FAILURES):
        return headline
    if found is CheckVerdict.BROKEN and (failed := new_failures(result)):
        return lines(headline, words("check.new_failures", names=names(failed, words)))
    partial = words("check.partial") if result.after.partial else None
    return lines(headline, partial, tail(result.after.output))
