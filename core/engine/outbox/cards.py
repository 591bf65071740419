"""The posts that show a run: its status, its checkpoints and its critique."""

import json
from contextlib import suppress
from datetime import UTC, datetime

from core.agents.briefs import file_diffs
from core.chat import decisions
from core.chat.diffs import short_diff
from core.chat.markdown.text import closed, code, code_block, lines, paragraphs, row, shorten
from core.chat.posts import File, Post, Tone
from core.chat.wording import Words, describe, evidence
from core.flow.checkpoints import (
    BudgetApproval,
    DeliveryApproval,
    InstallApproval,
    PlanApproval,
    Question,
    ReviewApproval,
    ToolApproval,
)
from core.flow.evidence import CheckVerdict, verdict_of
from core.flow.reports import Critique
from core.flow.run import Ended, Outcome, Waiting
from core.flow.triggers import holds_unreviewed
from core.store.documents import StoredRun
from core.workspace.values import Patch


def diff_file(record: StoredRun, work: Patch | None) -> tuple[File, ...]:
    return (File(name=f"{record.id}.diff", content=work.patch),) if work and work.undelivered else ()


def footer(record: StoredRun, words: Words) -> str:
    """Level, time and cost."""
    run = record.run
    cost = describe.cost(run.total_spend, words)
    answered = run.estimate is None and bool(run.text)
    lessons = ", ".join(record.background.lessons)
    return row(
        describe.level(run),
        describe.duration(record.seconds_worked(datetime.now(UTC))),
        f"{cost} ({describe.cost_by_phase(run, words)})" if len(run.spend) > 1 else cost,
        words("status.no_files_read") if answered else None,
        record.ref and f"{record.ref} @ {record.base[:7]}",
        lessons and words("status.lessons", ids=lessons),
    )


def status(post_id: str, record: StoredRun, words: Words, action: str = "") -> Post:
    run = record.run
    base = words(
        "status.base" if record.ref else "status.snapshot", ref=code(record.ref), commit=code(record.base[:7])
    )
    lessons = ", ".join(f"{code(id)} {shorten(text, 60)}" for id, text in record.background.lessons.items())
    tone: Tone = "info"
    if isinstance(run.state, Ended):
        tone = "good" if run.state.outcome is Outcome.SUCCEEDED else "bad"
    return Post(
        id=post_id,
        title=row(
            describe.level(run), words("state.queued") if record.queued else describe.state(run, words)
        ),
        text=paragraphs(
            lines(
                describe.why(run, words),
                record.base and base,
                lessons and words("status.lessons", ids=lessons),
            ),
            lines(describe.progress(run, words), action and words("status.now", action=code(action))),
        ),
        footer=row(
            words("status.run", id=record.id),
            describe.duration(record.seconds_worked(datetime.now(UTC))),
            describe.cost(run.total_spend, words),
        ),
        tone=tone,
    )


def checkpoint(post_id: str, record: StoredRun, waiting: Waiting, work: Patch | None, words: Words) -> Post:
    run = record.run
    card = Post(
        id=post_id,
        title=words(f"card.{waiting.checkpoint}"),
        tone="attention",
        buttons=decisions.buttons(record.id, waiting, words),
        asks=waiting.checkpoint,
    )
    files = diff_file(record, work)
    match waiting.subject:
        case PlanApproval():
            assert run.plan
            text = paragraphs(describe.plan(run.plan, words), words("card.so_far") if files else None)
        case DeliveryApproval():
            return _delivery(card, record, work, words)
        case ReviewApproval(pull=pull):
            text, files = paragraphs(closed(run.text), words("card.review_text", url=pull)), ()
        case BudgetApproval():
            text = words("card.budget_text", spent=describe.cost(run.total_spend, words))
        case Question(question=question, options=options):
            numbered = (f"{number}. {shorten(option, 300)}" for number, option in enumerate(options, 1))
            text, files = paragraphs(closed(question), lines(*numbered), words("card.question_text")), ()
        case ToolApproval(tool=tool, arguments=arguments):
            text, files = (
                lines(words("card.tool_text", tool=code(tool)), code_block(_indented(arguments))),
                (),
            )
        case InstallApproval(files=paths):
            text = words("card.dependencies_text", names=describe.names(paths, words))
    return card.model_copy(update={"text": text, "files": files})


def _indented(arguments: str) -> str:
    """With characters that a message would hide or reorder spelt out."""
    with suppress(ValueError):
        arguments = json.dumps(json.loads(arguments), indent=2, ensure_ascii=False)
    return "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in arguments)


def _delivery(card: Post, record: StoredRun, work: Patch | None, words: Words) -> Post:
    run = record.run
    lesson = run.result.lesson.strip() if run.result else ""
    conflicted = work is not None and any(diff.conflicted for diff in file_diffs(work.patch))
    unreviewed = holds_unreviewed(run)
    diff = short_diff(work.patch) if work else None
    text = paragraphs(
        evidence.doubts(run.evidence, words),
        describe.result(run, words),
        words("changes.conflicted") if conflicted else None,
        words("changes.unreviewed") if unreviewed else None,
        diff and code_block(diff, "diff"),
        lesson and words("flow.lesson", lesson=lesson),
    )
    doubted = conflicted or unreviewed or (run.critique and run.critique.verdict != "APPROVE")
    good = verdict_of(run.evidence.check) is CheckVerdict.PASSED and run.evidence.green and not doubted
    return card.model_copy(
        update={
            "text": text,
            "footer": footer(record, words),
            "tone": "good" if good else "attention",
            "files": diff_file(record, work),
            "files_inline": diff is not None,
        }
    )


def critic_report(post_id: str, critique: Critique, words: Words, under: str = "") -> Post:
    return Post(
        id=post_id,
        title=words("flow.critic_report", verdict=critique.verdict),
        text=describe.critique(critique, words),
        footer=under,
        tone="good" if critique.verdict == "APPROVE" else "attention",
    )
