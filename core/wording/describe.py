"""The parts of a run, put into words."""

import re
from collections.abc import Sequence

from core.flow.reports import Critique, Plan, Review
from core.flow.run import Ended, Phase, Run, Waiting, Working
from core.flow.sizing import Level, complexity
from core.flow.spend import Spend
from core.wording import Words, changed_files, evidence
from core.wording.markdown import closed, lines, paragraphs, row, shorten
from core.wording.names import name_list

DOTS = {Level.SIMPLE: "🔵", Level.MEDIUM: "🟡", Level.COMPLEX: "🔴"}
_OF_PARTS = (Phase.PARTS, Phase.COMPARE, Phase.CHOOSE, Phase.MERGE)
QUESTION_CHARACTERS = 400


def asks_back(text: str) -> bool:
    """Whether a reply is a short question, perhaps with its options, and so claims nothing."""
    opening = re.split(r"\n\s*(?:[-*]|\d+[.)]) ", text.strip())[0]
    return len(text) <= QUESTION_CHARACTERS and opening.rstrip("*_ \n").endswith(
        ("?", "\N{FULLWIDTH QUESTION MARK}")
    )


def level(run: Run) -> str:
    """Empty until the run has one."""
    known = run.level if run.estimate or run.text else run.chosen_level
    return f"{DOTS[known]} {known}" if known else ""


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else f"{int(seconds // 60)} min {int(seconds % 60)} s"


def tokens(count: int) -> str:
    return str(count) if count < 1000 else f"{count / 1000:.1f}k"


def dollars(amount: float) -> str:
    if amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.2f}" if amount >= 0.1 else f"${amount:.4f}"


def price(spend: Spend, words: Words) -> str | None:
    if not spend.dollars:
        return words("cost.unpriced") if spend.unpriced_tokens else None
    if spend.unpriced_tokens:
        return words("cost.partly", dollars=dollars(spend.dollars), tokens=tokens(spend.unpriced_tokens))
    return dollars(spend.dollars)


def cost(spend: Spend, words: Words) -> str:
    return row(price(spend, words), words("cost.tokens", tokens=tokens(spend.tokens)))


def state(run: Run, words: Words) -> str:
    match run.state:
        case Working() if run.outage:
            return words("state.outage")
        case Working(phase=phase):
            return words("state.working", phase=words(f"phase.{phase}"))
        case Waiting(checkpoint=checkpoint):
            return words(f"state.{checkpoint}")
        case Ended(outcome=outcome):
            return words(f"state.{outcome}")


def why(run: Run, words: Words) -> str:
    if (estimate := run.estimate) is None:
        return ""
    criteria = words(
        "status.why",
        files=estimate.files,
        steps=estimate.tool_calls,
        domain=words(f"status.{estimate.domain}"),
        risk=words(f"status.{estimate.risk}"),
        complexity=complexity(estimate),
    )
    impact = words("status.high_impact") if estimate.high_impact else None
    return lines(
        shorten(estimate.reason, 200), row(criteria, impact, run.chosen_level and words("status.chosen"))
    )


def progress(run: Run, words: Words) -> str:
    """The level's phases: done, under way, or still to come. Those that may not run appear once they do."""
    done = {
        Phase.EXPLORE: run.findings,
        Phase.PLAN: run.plan,
        run.executor: run.text,
        Phase.REVIEW: run.review,
        Phase.CRITIQUE: run.critique,
    }
    certain = {
        Level.SIMPLE: [Phase.EXECUTE],
        Level.MEDIUM: [Phase.EXPLORE, Phase.EXECUTE],
        Level.COMPLEX: [Phase.EXPLORE, Phase.PLAN, Phase.IMPLEMENT, Phase.REVIEW],
    }[run.level]
    if any(move.work_kept for move in run.moves) and not run.plan:
        certain = [run.executor, *(phase for phase in certain if phase is Phase.REVIEW)]
    if not run.findings and any(move.cause == "executor" for move in run.moves):
        certain = [phase for phase in certain if phase is not Phase.EXPLORE]
    now = run.state.phase if isinstance(run.state, Working) else None
    resumes_at = run.state.then if isinstance(run.state, Waiting) else now
    now, resumes_at = (Phase.IMPLEMENT if phase in _OF_PARTS else phase for phase in (now, resumes_at))
    order = list(done)
    # Work that was sent back, or moved up, goes through the later phases again.
    ahead = order[order.index(resumes_at) :] if resumes_at in order else []
    return " → ".join(
        f"{'⏳' if phase is now else '✓' if report and phase not in ahead else '○'} {words(f'phase.{phase}')}"
        for phase, report in done.items()
        if report or phase is now or phase in certain
    )


def changes(run: Run, words: Words) -> str:
    return paragraphs(files(run, words), notes_on_changes(run, words))


def files(run: Run, words: Words) -> str:
    entries = changed_files.listed(run.evidence.undelivered, words)
    return lines(size_of_changes(run, words), *(f"- {entry}" for entry in entries))


def notes_on_changes(run: Run, words: Words) -> str:
    """Tests are pointed out unless they only grew, and were seen to fail without the change."""
    found = run.evidence
    proven = found.counter_check is not None and found.counter_check.outcome == "tests_fail"
    shrunk = {change.path for change in found.undelivered if change.removed}
    merges = run.purpose == "merge"  # The rest is then the branch's own, delivered before.
    tests = [path for path in found.touched_tests if path in shrunk or not proven]
    return lines(
        words("changes.earlier") if found.changed != found.undelivered and not merges else None,
        words("changes.tests", paths=name_list(tests, words, most=3)) if tests else None,
    )


def size_of_changes(run: Run, words: Words) -> str:
    changed = run.evidence.undelivered
    if not changed:
        return words("changes.only_commits" if run.beyond_diff.commits else "changes.none")
    added, removed = sum(c.added for c in changed), sum(c.removed for c in changed)
    return f"{words('changes.heading', count=len(changed))} (+{added} −{removed})"


def plan(plan: Plan, words: Words) -> str:
    return plan.text(words("flow.criteria"), words("flow.risks"), words("parts.part"), words("parts.after"))


def review(review: Review, words: Words) -> str:
    """Every finding. What passed is only counted."""
    findings = [f"- ⚠️ {shorten(finding, 400)}" for finding in review.findings]
    if review.verdict == "FAIL":
        proofs = [f"- {shorten(p.criterion, 120)}: {shorten(p.evidence, 200)}" for p in review.evidence]
        return lines(*findings or proofs)
    count = len(review.evidence)
    return lines(words("flow.criterion_met" if count == 1 else "flow.criteria_met", count=count), *findings)


def critique(critique: Critique, words: Words) -> str:
    return critique.text() or words("flow.no_findings")


def missing_critique(run: Run, words: Words) -> str:
    if run.omission:
        return words(f"no_critic.{run.omission.why}", detail=run.omission.detail)
    return words(
        "no_critic.not_reached" if run.level is Level.COMPLEX else "no_critic.level", level=run.level
    )


def verdicts(run: Run, words: Words) -> str:
    return paragraphs(verdicts_in_brief(run, words), objections(run, words))


def verdicts_in_brief(run: Run, words: Words) -> str:
    """A Critic that was due and did not run is news. One that was not due is not."""
    said = row(
        words("flow.review", verdict=run.review.verdict) if run.review else None,
        words("flow.critic", verdict=run.critique.verdict) if run.critique else None,
    )
    omitted = run.omission is not None and run.omission.why != "not_triggered"
    return lines(said, missing_critique(run, words) if omitted else None)


def objections(run: Run, words: Words) -> str:
    if run.critique is None or run.critique.verdict == "APPROVE":
        return ""
    return lines(words("flow.objections", verdict=run.critique.verdict), run.critique.text())


def result(run: Run, words: Words, earlier: Sequence[str] = ()) -> str:
    """The doubts first, then any `earlier` summaries, the outcome and the evidence for it."""
    summary = run.result.summary if run.result else None
    if not run.changes:
        return paragraphs(summary, closed(run.text), verdicts(run, words))
    if not run.evidence.undelivered and asks_back(run.text):
        return paragraphs(closed(run.text), words("changes.none_yet"))
    found = lines(evidence.check(run.evidence, words), verdicts(run, words))
    doubts = evidence.doubts(run.evidence, words)
    return paragraphs(doubts, *map(closed, [*earlier, summary or run.text]), changes(run, words), found)


def what_was_tried(run: Run, words: Words) -> str:
    """The failing tests are not named if they never changed, because the check's result follows."""
    phase = run.setbacks[-1].phase
    attempts = [
        ": ".join(filter(None, [words(f"setback.{s.cause}"), shorten(s.detail, 300)]))
        for s in run.setbacks
        if s.phase is phase
    ][-3:]
    if len(attempts) > 1 and len(set(attempts)) == 1:
        still_broken = run.setbacks[-1].cause == "check" and not run.evidence.unbroken
        what = f"{words('setback.check')}." if still_broken else attempts[0]
        return words("end.same_each_time", phase=words(f"phase.{phase}"), what=what)
    listed = (f"{number}. {attempt}" for number, attempt in enumerate(attempts, 1))
    return lines(words("end.retries_spent", phase=words(f"phase.{phase}")), *listed)
