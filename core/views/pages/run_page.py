"""A run's page: the verdict, then the change with its evidence, then all that each role did."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from core.chat.posts import Tone
from core.chat.redaction import Redactor
from core.flow.evidence import Evidence
from core.flow.parts import holds_the_work
from core.flow.reports import Critique, Review
from core.flow.run import Ended, Outcome, Run
from core.store.record import RunRecord
from core.views.pages import verdict
from core.views.pages.changes import Annotation, ChangedFile, changed_files
from core.views.pages.rendering import render
from core.views.parts import shown_patches
from core.views.pictures import caption
from core.views.record.outputs import outputs_of
from core.views.record.redacted import RedactedRecord
from core.views.record.timeline import Step
from core.wording import Words, evidence, parts
from core.wording.forge import destination, location
from core.wording.markdown import BULLET, code, literal, row, shorten


class Changes(NamedTuple):
    """One patch. It has a title if it is a part's."""

    id: str
    title: str
    files: list[ChangedFile]
    set_aside: bool = False
    """It is an attempt that was not chosen."""


def run_page(record: RunRecord, redactor: Redactor, now: datetime, version: str = "") -> Iterator[str]:
    """With a `version`, the page asks its server for a newer one until the run has ended."""
    words = record.stored.words
    shown = RedactedRecord(record, redactor, words, now)
    run = shown.stored.run
    changes = [each for each in _changes(shown) if each.files]
    return render(
        "run.html",
        words,
        record=shown,
        stored=shown.stored,
        run=run,
        version="" if isinstance(run.state, Ended) else version,
        title=shorten(run.commit_subject, 140),
        destination=_destination(run, words),
        verdict=verdict.verdict(shown.stored, record.patches, words),
        facts=list(verdict.facts(run, words)),
        changes=changes,
        findings=list(_findings(shown, changes)),
        pictures=list(_pictures(record, shown)),
        checks=list(_checks(shown)),
        bars=_bars(shown.steps),
        outcome_of=lambda step: _outcome_of(step, words),
        tone_of=verdict.tone_of,
        outputs_of=outputs_of,
        evidence=evidence,
    )


def _destination(run: Run, words: Words) -> str:
    """Where parts are delivered apart, the heading of each one's diff says the rest."""
    if run.apart or not (run.changes or run.reviewed):
        return literal(
            ", ".join(dict.fromkeys(filter(None, (lane.place.name for lane in (run, *run.parts)))))
        )
    return destination(run.place, words)


def _changes(shown: RedactedRecord) -> Iterator[Changes]:
    """What a delivery would carry or, until the parts are put together, each part's own."""
    run, diffs = shown.stored.run, shown.diffs

    def files(name: str, lane: Run) -> list[ChangedFile]:
        return changed_files(name, diffs.get(name, ""), list(_annotations(shown, lane)), shown.redact)

    if run.state == Ended(outcome=Outcome.REJECTED):  # Its changes were undone.
        return
    if not holds_the_work(run) and (run.changes or run.purpose == "review"):
        yield Changes("whole", "", files("current", run))
    for part, name in shown_patches(run):
        set_aside = part.kind == "attempt" and run.picked not in (0, part.number)
        if set_aside or holds_the_work(run):
            title = row(parts.name(part, shown.words), location(part.place) if run.apart else None)
            yield Changes(f"part-{part.number}", title, files(name, part), set_aside)


def _annotations(shown: RedactedRecord, lane: Run) -> Iterator[Annotation]:
    run, words, found = shown.stored.run, shown.words, verdict.evidence_of(lane)
    for doubt in found.doubts if found else ():
        yield Annotation(words("phase.verify"), evidence.doubt(doubt, words), doubt.names)
    if run.purpose == "review":
        yield from (Annotation(words(f"phase.{run.executor}"), text) for text in BULLET.findall(run.text))
    yield from _of_judges(run.review, run.critique or shown.advice, words)


def _of_judges(review: Review | None, critique: Critique | None, words: Words) -> Iterator[Annotation]:
    for finding in review.findings if review else ():
        yield Annotation(words("phase.review"), finding)
    for each in critique.findings if critique else ():
        by = row(words("phase.critique"), words(f"severity.{each.severity}"))
        yield Annotation(by, f"{code(each.place)}: {each.evidence}")


def _findings(shown: RedactedRecord, changes: list[Changes]) -> Iterator[tuple[Annotation, str]]:
    """Those of judges who let the change pass, each with its id in the diff. The verdict has the others."""
    review, critique = shown.stored.run.review, shown.stored.run.critique
    files = [file for each in changes if not each.set_aside for file in each.files]
    for annotation in _of_judges(
        review if review and review.verdict == "PASS" else None,
        critique if critique and critique.verdict == "APPROVE" else None,
        shown.words,
    ):
        ids = (annotation.id_in(file) for file in files if annotation in file.all_annotations)
        yield annotation, next(ids, "")


def _pictures(record: RunRecord, shown: RedactedRecord) -> Iterator[tuple[str, bytes, str]]:
    """Each with its caption and its media type."""
    for picture in shown.stored.pictures:
        if content := record.pictures.get(picture.name):
            yield caption(picture, shown.stored.run, record.patches, shown.words), content, picture.media_type


def _checks(shown: RedactedRecord) -> Iterator[tuple[str, Evidence]]:
    """The latest evidence for the run or, where there is none, for each part."""
    run = shown.stored.run
    if found := verdict.evidence_of(run):
        yield "", found
        return
    for part in run.parts:
        if found := verdict.evidence_of(part):
            yield parts.name(part, shown.words), found


def _outcome_of(step: Step, words: Words) -> tuple[str, Tone]:
    if step.under_way:
        return words("page.under_way"), "info"
    if step.fault:
        return words("state.failed"), "bad"
    if step.verdict:
        return step.verdict, verdict.tone_of(step.verdict)
    if step.evidence:
        fact = verdict.check_fact(step.evidence, words)
        return fact.value, fact.tone
    return "", "info"


def _bars(steps: list[Step]) -> dict[str, list[tuple[float, float]]]:
    """By step, where each stretch of its work starts and its length, in percent. Waiting takes no room."""
    spans = sorted((start, end, step.id) for step in steps for start, end in step.spans)
    placed, idle, reached = [], 0.0, 0.0
    for start, end, step in spans:
        since = (start - spans[0][0]).total_seconds() - idle
        idle, since = idle + max(since - reached, 0), min(since, reached)
        placed.append((step, since, length := (end - start).total_seconds()))
        reached = max(reached, since + length)
    bars: dict[str, list[tuple[float, float]]] = {}
    for step, since, length in placed:
        scale = 99 / (reached or 1)
        bars.setdefault(step, []).append((round(since * scale, 2), round(max(length * scale, 1), 2)))
    return bars
