"""Tells a model that the sandbox in which it left things running has ended."""

from collections.abc import Sequence

from core.agents import journal
from core.agents.journal import Entry, Returned, Told
from core.models.turns import Reply
from core.workspace.sandbox.kept_shell import GONE


def counts_on_sandbox(entries: Sequence[Entry]) -> bool:
    """Whether the model has run a command since it was last told. Any may have left a server or files."""
    commands: set[str] = set()
    counts = False
    for entry in entries:
        match entry:
            case Reply():
                commands = {call.id for call in entry.tool_calls if call.name == "run"}
            case Returned():
                counts = entry.call_id in commands or (counts and not entry.sandbox_gone)
            case Told(text=text) if text == GONE:
                counts = False
    return counts


def told_with(result: Returned) -> Returned:
    told = {"text": f"[{GONE}]\n{result.text}", "sandbox_gone": True}
    return result if result.final else result.model_copy(update=told)


def told_now(entries: Sequence[Entry]) -> Told | None:
    """None while a call waits, since nothing may come before its result, and once the role has finished."""
    last = entries[-1]
    finished = isinstance(last, Reply) or (isinstance(last, Returned) and last.final)
    return None if finished or journal.next_call(entries) else Told(text=GONE)
