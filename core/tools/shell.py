"""Runs a model's command in the sandbox."""

import re

from core.tools.toolset import ToolError, ToolOutput
from core.workspace.copies.copy import Copy

_COMMAND_BYTES = 30_000
_NAMED_FILES = 15
_HISTORY = re.compile(
    r"\s*git (?:--no-pager )?(?:log|show|blame|shortlog|diff|describe|rev-list|tag|branch)\b"
)
_FILTER = re.compile(r"\s*(?:head|tail|grep|sort|uniq|wc|cut|echo)\b")


def only_reads_history(command: str) -> bool:
    """Such a command needs no copy of its own and no dependencies. A wrong guess meets read-only files."""
    parts = re.split(r"&&|[;|\n]", re.sub(r"'[^']*'|\"[^\"]*\"|2>&1", "", command).strip())
    return all(">" not in part and (_HISTORY.match(part) or _FILTER.match(part)) for part in parts)


async def run(copy: Copy, command: str, *, background: bool = False) -> ToolOutput:
    if not copy.can_run:
        raise ToolError("Commands cannot run here, because there is no sandbox. Use the file tools.")
    if not command.strip() or "\0" in command or len(command.encode()) > _COMMAND_BYTES:
        raise ToolError(
            f"Give a shell command of at most {_COMMAND_BYTES} bytes. Put a longer script in a file."
        )
    if background and copy.read_only:
        raise ToolError("Your commands cannot run in the background. Leave `background` out.")
    result = await copy.execute(command, background=background)
    names = [
        f"{change.old_path} → {change.path}" if change.old_path else f"{change.path} ({change.status})"
        for change in result.changed[:_NAMED_FILES]
    ]
    if more := result.changed[_NAMED_FILES:]:
        names.append(f"and {len(more)} more")
    changed = f"\n[Files changed: {', '.join(names)}]" if names else ""
    return ToolOutput(result.text + changed, failed=result.status != 0, status=result.status)
