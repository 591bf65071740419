"""The record of one role's work, from which any worker rebuilds the same transcript."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise, takewhile
from typing import Annotated, Any, Literal

from pydantic import Field

from core.flow.checkpoints import Answer
from core.flow.value import Value
from core.models.turns import Image, Reply, System, ToolCall, ToolResult, ToolSpec, Turn, User
from core.tools.arguments import read_json

RECAP_LINES = 40
NOTES_CHARACTERS = 6000
_IMAGE_TOKENS = 1500
_SUBJECTS: dict[str, Any] = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in ("command", "pattern", "path", "name", "url")},
}
_BACKGROUND: dict[str, Any] = {"type": "object", "properties": {"background": {"type": "boolean"}}}


class Opened(Value):
    kind: Literal["opened"] = "opened"
    role: str
    system: str
    brief: str
    stable: int = 0
    """How many characters at the start of the brief other runs on this project share."""
    heard: int = 0
    """How many of the run's instructions the brief holds."""
    images: tuple[str, ...] = ()
    """The names of the attached pictures that go with the brief."""
    guides: tuple[str, ...] = ()
    """The paths of the instruction files that it holds."""
    tools: tuple[ToolSpec, ...] = ()
    """On offer until the role ends, since signed reasoning is bound to them. Older journals have none."""


class Told(Value):
    """A reminder, or a person's steering."""

    kind: Literal["told"] = "told"
    text: str
    heard: int = 0
    images: tuple[str, ...] = ()


class Started(Value):
    """A call that cannot be replayed is about to be made. Without a result after it, it was interrupted."""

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
    status: int | None = None
    commit: str = ""
    guides: dict[str, str] = Field(default_factory=dict)
    """Instruction files that the call was the first to come under, by path."""
    sandbox_gone: bool = False
    """The text opens by saying that what earlier commands left in the sandbox is gone."""


class Answered(Value):
    """A person's answer to a call's need, or with no `call_id`, to a question in plain text."""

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
        arguments = read_json(call.arguments, _SUBJECTS)
        return str(next(filter(None, map(arguments.get, _SUBJECTS["properties"])), ""))
    except (ValueError, AttributeError):
        return ""


def in_background(call: ToolCall) -> bool:
    try:
        return call.name == "run" and bool(read_json(call.arguments, _BACKGROUND).get("background"))
    except (ValueError, AttributeError):
        return False


def paths_in(call: ToolCall) -> list[str]:
    """What a call touches, as it seems: for a command, every word that could be a path."""
    words = re.findall(r"[\w@.+/-]+", subject(call))[:200] if call.name == "run" else [subject(call)]
    touches = call.name == "run" or call.name.endswith("_file")
    return [posixpath.normpath(word).removeprefix("/workspace/") for word in words if touches and "/" in word]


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


def ended_by(entries: Sequence[Entry]) -> str | None:
    """The tool whose result ended the role's work, if one did."""
    results = {result.call_id for result in latest_results(entries) if result.final}
    return next((call.name for call in latest_reply(entries).tool_calls if call.id in results), None)


def answer_to(entries: Sequence[Entry], call: ToolCall) -> Answer | None:
    return next(
        (e.answer for e in reversed(entries) if isinstance(e, Answered) and e.call_id == call.id), None
    )


def missing_answer(entries: Sequence[Entry], answers: Sequence[Answer]) -> Answered | None:
    """Of all the answers given in this step, the one that the waiting call has yet to get."""
    new = answers[sum(isinstance(entry, Answered) for entry in entries) :]
    call = next_call(entries)
    return Answered(call_id=call.id if call else "", answer=new[-1]) if new and entries else None


def images_shown(entries: Sequence[Entry]) -> list[str]:
    return [name for entry in entries if isinstance(entry, Opened | Told) for name in entry.images]


def guides_shown(entries: Sequence[Entry]) -> set[str]:
    return {path for entry in entries if isinstance(entry, Opened | Returned) for path in entry.guides}


def changed_files(entries: Sequence[Entry]) -> bool:
    return any(isinstance(entry, Returned) and entry.changed_files for entry in entries)


def latest_results(entries: Sequence[Entry]) -> list[Returned]:
    """Those of the latest reply's calls, which the model has yet to see."""
    since = takewhile(lambda entry: not isinstance(entry, Reply), reversed(entries))
    return [entry for entry in since if isinstance(entry, Returned)]


def told_since_compaction(entries: Sequence[Entry], text: str) -> bool:
    return Told(text=text) in entries[_last_compaction(entries)[0] :]


def repeats(entries: Sequence[Entry], call: ToolCall) -> int:
    """How often this very call was answered since an edit, a background command or a dropped result."""
    count, counted_at = 0, 0
    calls: dict[str, ToolCall] = {}
    for index, entry in enumerate(entries):
        match entry:
            case Reply():
                calls = {earlier.id: earlier for earlier in entry.tool_calls}
            case Returned() if earlier := calls.get(entry.call_id):
                if (earlier.name, earlier.arguments) == (call.name, call.arguments):
                    count, counted_at = count + 1, index
                elif entry.changed_files or in_background(earlier):
                    count = 0
            case Compacted() if counted_at < entry.keep_from:
                count = 0
    return count


def transcript(
    entries: Sequence[Entry], images: Sequence[Image] = (), named: Mapping[str, Image] = {}
) -> list[Turn]:
    """`images` go with the brief. `named` holds the pictures that entries name."""

    def pictures(names: Sequence[str]) -> tuple[Image, ...]:
        return tuple(named[name] for name in names if name in named)

    opened = entries[0]
    assert isinstance(opened, Opened)
    compacted_at, keep_from = _last_compaction(entries)
    brief = opened.brief + _recap(entries[1:keep_from])
    opening = (*images, *pictures(images_shown(entries[:keep_from])))
    turns: list[Turn] = [System(text=opened.system), User(text=brief, images=opening, stable=opened.stable)]
    for index, entry in enumerate(entries[keep_from:], keep_from):
        match entry:
            case Reply() if not (entry.text.strip() or entry.tool_calls):
                pass  # Providers refuse an empty turn.
            case Reply() if index < compacted_at:  # Signed reasoning is bound to what preceded it.
                turns.append(entry.model_copy(update={"provider_fields": {}}))
            case Reply():
                turns.append(entry)
            case Returned():
                turns.append(
                    ToolResult(call_id=entry.call_id, text=entry.text + _guides(entry), images=entry.images)
                )
            case Told():
                turns.append(User(text=entry.text, images=pictures(entry.images)))
            case Answered(call_id=""):
                turns.append(User(text=entry.answer.text))
    return turns


def rough_tokens(turns: Sequence[Turn | Entry]) -> int:
    """Errs high, at three bytes to a token, and costs no tokenizer pass over a long transcript."""
    texts = [getattr(turn, "text", "") for turn in turns]
    texts += [call.arguments for turn in turns if isinstance(turn, Reply) for call in turn.tool_calls]
    images = sum(len(getattr(turn, "images", ())) for turn in turns)
    return sum(len(text.encode()) for text in texts) // 3 + images * _IMAGE_TOKENS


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


def _guides(result: Returned) -> str:
    return "".join(
        f'\n\n<project_guide source="{path}">\n{text}\n</project_guide>'
        for path, text in result.guides.items()
    )


def _lasting(entry: Entry) -> str:
    match entry:
        case Told() if entry.heard:
            return entry.text
        case Answered(call_id=""):
            return f"The requester answered: {entry.answer.text}"
        case Returned():
            return (entry.text * entry.lasting + _guides(entry)).strip()
    return ""


def _recap(dropped: Sequence[Entry]) -> str:
    if not dropped:
        return ""
    results = {e.call_id: e.text for e in dropped if isinstance(e, Returned)}
    calls = [call for entry in dropped if isinstance(entry, Reply) for call in entry.tool_calls]
    steps = [
        f"- {call.name} {call.arguments[:100]} -> {' '.join(results.get(call.id, '')[:80].split())}"
        for call in calls[-RECAP_LINES:]
    ]
    notes = "\n".join(
        entry.text.strip() for entry in dropped if isinstance(entry, Reply) and entry.text.strip()
    )
    noted = [f"<your_notes>\n{notes[-NOTES_CHARACTERS:]}\n</your_notes>"] if notes else []
    heading = f"You have already made {len(calls)} calls. Their output was dropped to save room; the latest:"
    return "\n\n" + "\n".join([heading, *steps, *noted, *dict.fromkeys(filter(None, map(_lasting, dropped)))])
