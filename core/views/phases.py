"""The reply that each phase gets. The thread's owner gives these posts their ids."""

from collections.abc import Iterator

from core.chat.posts import Post, Tone
from core.flow.evidence import CheckVerdict, Evidence, verdict_of
from core.flow.parts import account, merged_into
from core.flow.reports import Critique, Plan, Review
from core.flow.rules import uses_strong_model
from core.flow.run import Phase, Run, Working
from core.flow.signals import Carried, Outgrown, Reopen, Reviewing, Signal
from core.flow.sizing import Level
from core.views import cards
from core.wording import Words, describe, evidence
from core.wording.forge import destination
from core.wording.markdown import closed, lines, paragraphs, shorten
from core.wording.names import name_list

PHONE_CHARACTERS = 300


def reply(before: Run, run: Run, signal: Signal, words: Words) -> Post | None:
    goes_on = isinstance(run.state, Working)
    sent_back, moved = _sent_back(before, run, words), _moved(before, run, words)
    match signal:
        case Plan() if goes_on:  # Otherwise the checkpoint's card is the Planner's reply.
            return Post(id="", text=describe.plan(signal, words), title=words("card.planner"))
        case Evidence() if (
            goes_on and before.merged and before.text == account(merged_into(before))
        ):  # The parts have said it.
            text = paragraphs(evidence.check(signal, words), sent_back)
            return Post(id="", text=text, title=words("phase.verify"), tone="bad" if sent_back else "info")
        case Outgrown(reason):
            return Post(
                id="", text=paragraphs(closed(reason), moved), title=words(f"phase.{before.executor}")
            )
        case Evidence() if goes_on:
            return Post(
                id="",
                text=paragraphs(_work_done(run, before, words), moved, sent_back),
                title=words(f"phase.{before.executor}"),
                tone="bad" if verdict_of(signal.check) is CheckVerdict.BROKEN else "info",
            )
        case Evidence() if moved:  # The result is the executor's reply.
            return Post(id="", text=moved)
        case Review():
            title = words("flow.review", verdict=signal.verdict)
            tone: Tone = "good" if signal.verdict == "PASS" else "bad"
            # Its reply left these words to the result, which will now have newer ones.
            said = had_said(run, words) if sent_back and _leaves_text_to_result(run) else None
            return Post(
                id="",
                text=paragraphs(describe.review(signal, words), said, sent_back),
                title=title,
                tone=tone,
            )
        case Critique():
            report = cards.critic_report("", signal, words)
            return report.model_copy(update={"text": paragraphs(report.text, sent_back)})
        case Carried(difference):
            why = words(f"outdated.{difference.kind}", names=name_list(difference.names, words))
            title = words("outdated.title")
            return Post(id="", text=f"{why} {words('outdated.again')}", title=title, tone="attention")
        case Reopen() if isinstance(run.state, Working):
            return Post(id="", text=words("flow.resumed", phase=words(f"phase.{run.state.phase}")))
        case _ if before.state == Working(phase=Phase.EXPLORE) and goes_on and run.state != before.state:
            assert run.findings
            cut = words("flow.cut") if run.findings_cut else None
            return Post(
                id="", text=paragraphs(closed(run.findings.text()), cut, moved), title=words("phase.explore")
            )
    return None


def revision(before: Run, run: Run, signal: Signal, words: Words) -> Post | None:
    """After a Revise, the phases that go well share this one reply. The next card has their findings."""
    went_well = (run.setbacks, run.moves) == (before.setbacks, before.moves)
    if not (went_well and run.changes and isinstance(signal, Evidence | Review | Critique)):
        return None
    done = f"{words(f'phase.{run.executor}')}: {_work_done(run, run, words)}"
    text = paragraphs(done, describe.verdicts_in_brief(run, words))
    return Post(id="", title=words("flow.revision"), text=text)


def news_within_phase(before: Run, run: Run, signal: Signal, words: Words) -> Iterator[Post]:
    """What is news although the run stays in its phase."""
    if isinstance(signal, Reviewing) and (found := signal.found):
        text = paragraphs(destination(run.place, words), evidence.doubts_and_check(found, words))
        yield Post(id="", text=text, title=words("pull.ran"), tone="good" if found.green else "attention")
    if run.outage and not before.outage:
        yield Post(id="", text=words("flow.outage", reason=run.outage), tone="attention")
    if uses_strong_model(run) and not uses_strong_model(before):
        yield Post(id="", text=words("flow.strong_model"))


def _work_done(run: Run, before: Run, words: Words) -> str:
    """Only what the result will not say again. A claim that the check has just disproved is left out."""
    if verdict_of(run.evidence.check) is CheckVerdict.BROKEN:
        failures = evidence.failures(run.evidence.check, words)
        if failures and not any(gate.outcome is CheckVerdict.BROKEN for gate in run.evidence.gates):
            return lines(words("flow.broken"), failures)
        return evidence.check(run.evidence, words)
    if run.setbacks != before.setbacks:
        return evidence.check(run.evidence, words)
    if _leaves_text_to_result(run) or not run.text:
        return describe.size_of_changes(run, words)
    if len(run.text) <= PHONE_CHARACTERS:
        return closed(run.text)
    return closed(run.text[:PHONE_CHARACTERS].rsplit(maxsplit=1)[0] + " …")


def _leaves_text_to_result(run: Run) -> bool:
    return run.changes and run.level is not Level.COMPLEX


def had_said(run: Run, words: Words) -> str:
    text = shorten(run.text, 2 * PHONE_CHARACTERS)
    return text and words("flow.had_said", phase=words(f"phase.{run.executor}"), text=text)


def _sent_back(before: Run, run: Run, words: Words) -> str | None:
    for setback in run.setbacks[len(before.setbacks) :]:
        if setback.retry:
            key = "flow.retry" if setback.cause == "check" else "flow.sent_back"
            said = words(key, phase=words(f"phase.{setback.phase}"), retry=setback.retry)
            return f"{said} {words('flow.strong_model')}" if uses_strong_model(run) else said
    return None


def _moved(before: Run, run: Run, words: Words) -> str | None:
    for move in run.moves[len(before.moves) :]:
        said = words(f"flow.moved_{move.cause}", level=move.to, count=len(run.evidence.changed))
        reviewed_next = move.work_kept and run.state == Working(phase=Phase.REVIEW)
        return f"{said} {words('flow.straight_to_review')}" if reviewed_next else said
    return None
