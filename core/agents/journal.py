"""The record of one role's work, from which any worker rebuilds the same transcript."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field
from pydantic_core import from_json

from core.flow.checkpoints import Answer
from core.flow.value import Value
from core.models.turns import Image, Reply, System, ToolCall, ToolResult, Turn, User

RECAP_LINES = 40


class Opened(Value):
    kind: Literal["opened"] = "opened"
    role: str
    system: str
    brief: str
    heard: int = 0
    """How many of the run's instructions the brief holds."""


class Told(Value):
    """A reminder, or a person's steering."""

    kind: Literal["told"] = "told"
    text: str
    heard: int = 0


class Started(Value):
    """A command is about to run. Without a result after it, it was interrupted."""

    kind: Literal["started"] = "started"
    call_id: str


class Returned(Value):
    kind: Literal["returned"] = "returned"
    call_id: str
    text: str
    changed_files: bool = False
    images: tuple[Image, ...] = ()
    failed: bool = False
    lasting: bool = False
    final: bool = False


class Answered(Value):
    """What a person said to the need that a call raised."""

    kind: Literal["answered"] = "answered"
    call_id: str
    answer: Answer


class Compacted(Value):
    """From here on, the entries before `keep_from` are shown only as a recap."""

    kind: Literal["compacted"] = "compacted"
    keep_from: int


Entry = Annotated[
    Opened | Told | Reply | Started | Answered | Returned | Compacted, Field(discriminator="kind")
]


def heard(entries: Sequence[Entry]) -> int:
    return max(entry.heard for entry in entries if isinstance(entry, Opened | Told))


def subject(call: ToolCall) -> str:
    """The command, pattern or path that a call is about, as far as its arguments can be read."""
    try:
        arguments = from_json(call.arguments)
        return str(arguments.get("command") or arguments.get("pattern") or arguments.get("path") or "")
    except (ValueError, AttributeError):
        return ""


def paths_read(entries: Sequence[Entry]) -> set[str]:
    calls = (call for entry in entries if isinstance(entry, Reply) for call in entry.tool_calls)
    return {subject(call).removeprefix("./") for call in calls if call.name == "read_file"}


def latest_reply(entries: Sequence[Entry]) -> Reply:
    return next(entry for entry in reversed(entries) if isinstance(entry, Reply))


def next_call(entries: Sequence[Entry]) -> ToolCall | None:
    """The first call of the latest reply that has no result yet."""
    answered = set()
    for entry in reversed(entries):
        if isinstance(entry, Returned):
            answered.add(entry.call_id)
        elif isinstance(entry, Reply):
            return next((call for call in entry.tool_calls if call.id not in answered), None)
    return None


def answer_to(entries: Sequence[Entry], call: ToolCall) -> Answer | None:
    return next(
        (e.answer for e in reversed(entries) if isinstance(e, Answered) and e.call_id == call.id), None
    )


def missing_answer(entries: Sequence[Entry], answers: Sequence[Answer]) -> Answered | None:
    """Of all the answers given in this step, the one that the waiting call has yet to get."""
    new = answers[sum(isinstance(entry, Answered) for entry in entries) :]
    return Answered(call_id=call.id, answer=new[-1]) if new and (call := next_call(entries)) else None


def repeats(entries: Sequence[Entry], call: ToolCall) -> int:
    """How often this very call has been answered since another one changed a file."""
    count = 0
    results: dict[str, Returned] = {}
    for entry in reversed(entries):
        match entry:
            case Returned():
                results[entry.call_id] = entry
            case Reply():
                for earlier in reversed(entry.tool_calls):
                    if (result := results.pop(earlier.id, None)) is None:
                        continue
                    if (earlier.name, earlier.arguments) == (call.name, call.arguments):
                        count += 1
                    elif result.changed_files:
                        return count
    return count


def transcript(entries: Sequence[Entry], images: Sequence[Image] = ()) -> list[Turn]:
    opened = entries[0]
    assert isinstance(opened, Opened)
    compacted_at, keep_from = _last_compaction(entries)
    brief = opened.brief + _recap(entries[1:keep_from])
    turns: list[Turn] = [System(text=opened.system), User(text=brief, images=tuple(images))]
    for index, entry in enumerate(entries[keep_from:], keep_from):
        match entry:
            case Reply() if not (entry.text.strip() or entry.tool_calls):
                pass  # Providers refuse an empty turn.
            case Reply() if index < compacted_at:  # Signed reasoning is bound to what preceded it.
                turns.append(entry.model_copy(update={"provider_fields": {}}))
            case Reply():
                turns.append(entry)
            case Returned():
                turns.append(ToolResult(call_id=entry.call_id, text=entry.text, images=entry.images))
            case Told():
                turns.append(User(text=entry.text))
    return turns


def rough_tokens(turns: Sequence[Turn | Entry]) -> int:
    """Errs high, at three bytes to a token, and costs no tokenizer pass over a long transcript."""
    texts = [getattr(turn, "text", "") for turn in turns]
    texts += [call.arguments for turn in turns if isinstance(turn, Reply) for call in turn.tool_calls]
    return sum(len(text.encode()) for text in texts) // 3


def compact(entries: Sequence[Entry], keep_tokens: int, *, keep_latest: bool) -> Compacted | None:
    """Keeps the latest whole exchanges that fit. None if that would drop nothing more.

    With `keep_latest` the last one always stays: results dropped unseen are only asked for again.
    """
    _, kept_from = _last_compaction(entries)
    replies = [index for index in range(kept_from, len(entries)) if isinstance(entries[index], Reply)]
    if not replies:
        return None
    keep_from, size = replies[-1] if keep_latest else len(entries), 0
    for start, end in reversed(list(pairwise([*replies, len(entries)]))):
        if (size := size + rough_tokens(entries[start:end])) > keep_tokens:
            break
        keep_from = start
    return Compacted(keep_from=keep_from) if keep_from > replies[0] else None


def _last_compaction(entries: Sequence[Entry]) -> tuple[int, int]:
    for index in range(len(entries) - 1, 0, -1):
        if isinstance(entry := entries[index], Compacted):
            return index, entry.keep_from
    return 0, 1


def _recap(dropped: Sequence[Entry]) -> str:
    if not dropped:
        return ""
    results = {e.call_id: e.text for e in dropped if isinstance(e, Returned)}
    calls = [call for entry in dropped if isinstance(entry, Reply) for call in entry.tool_calls]
    steps = [
        f"- {call.name} {call.arguments[:100]} -> {' '.join(results.get(call.id, '')[:80].split())}"
        for call in calls[-RECAP_LINES:]
    ]
    steering = [entry.text for entry in dropped if isinstance(entry, Told) and entry.heard]
    heading = f"You have already made {len(calls)} calls. Their output was dropped to save room; the latest:"
    return "\n\n" + "\n".join([heading, *steps, *steering])
