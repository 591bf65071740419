"""What an author ran, read from its journal, so that its judges need not take its word."""

import re
from collections.abc import Sequence

from core.agents import journal
from core.agents.journal import Entry, Returned
from core.flow.reports import CommandRun
from core.flow.run import Part, Run
from core.models.turns import Reply, ToolCall
from core.wording.markdown import shorten

_MOST = 10
_CHARACTERS = 160


def commands_run(entries: Sequence[Entry]) -> tuple[CommandRun, ...]:
    """The latest commands that ran to their end, oldest first. One in the background only started."""
    calls: dict[str, ToolCall] = {}
    ran: list[CommandRun] = []
    unseen = {result.call_id for result in journal.latest_results(entries)}
    for entry in entries:
        if isinstance(entry, Reply):
            runs = (call for call in entry.tool_calls if call.name == "run")
            calls = {call.id: call for call in runs if not journal.in_background(call)}
        elif isinstance(entry, Returned):
            if entry.changed_files:
                ran = [command.model_copy(update={"outdated": True}) for command in ran[-_MOST:]]
            if (call := calls.get(entry.call_id)) and (status := _status(entry)) is not None:
                command = shorten(" ".join(journal.subject(call).split()), _CHARACTERS)
                ran.append(CommandRun(command=command, status=status, unseen=call.id in unseen))
    return tuple(ran[-_MOST:])


def _status(result: Returned) -> int | None:
    """Earlier versions journaled it only in the text."""
    if "status" in result.model_fields_set:
        return result.status
    found = re.search(r"^Exit status (-?\d+)", result.text, re.M)
    return int(found[1]) if found else None


def commands_behind(run: Run) -> list[CommandRun]:
    """Those of everyone whose work is in the run's diff."""
    parts = [] if isinstance(run, Part) else run.parts
    merged = [part for part in parts if part.kind != "attempt" or part.number == run.picked]
    return [command for author in (*merged, run) for command in author.commands]
