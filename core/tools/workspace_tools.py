"""The seven tools that agents use on a private copy."""

import json
import stat
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError, create_model

from core.flow.checkpoints import Answer
from core.models.turns import ToolCall, ToolSpec
from core.tools import files, matching
from core.tools.toolset import ToolError, ToolOffer, ToolOutput
from core.workspace.copies.copy import Copy
from core.workspace.git.program import run_program
from core.workspace.sandbox import SandboxError
from core.workspace.text import clip
from core.workspace.values import WorkspaceError

OUTPUT_CHARACTERS = 17_000
SEARCH_SECONDS = 20.0
_MATCHES = 100
_COMMAND_BYTES = 30_000
_REQUIRED: Any = ...
_PATH = {"description": "Starts with ./, such as ./README.md or ./src/app.py"}
"""Said at each argument, because small models invent absolute paths whatever the prompt says."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    access: Literal["read", "write", "run"]
    action: Callable[..., Awaitable[str]]
    fields: dict[str, Any]
    """Each argument's type and default."""

    @property
    def parameters(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {
                name: {"type": "string" if kind is str else "integer"} | (_PATH if name == "path" else {})
                for name, (kind, _) in self.fields.items()
            },
            "required": [name for name, (_, default) in self.fields.items() if default is _REQUIRED],
        }

    def parse(self, arguments: str) -> dict[str, Any]:
        usage = f"Call {self.name} with a JSON object of: {', '.join(self.fields)}."
        try:
            given = json.loads(arguments.strip() or "{}", strict=False)
        except (ValueError, RecursionError) as error:
            raise ToolError(f"The arguments are not valid JSON ({error}). {usage}") from None
        if not isinstance(given, dict):
            raise ToolError(usage)
        if unknown := given.keys() - self.fields.keys():
            raise ToolError(f"There is no argument `{min(unknown)}`. {usage}")
        try:
            present = {name: value for name, value in given.items() if value is not None}
            return dict(create_model(self.name, **self.fields).model_validate(present))
        except ValidationError as error:
            faults = "; ".join(f"`{fault['loc'][0]}`: {fault['msg']}" for fault in error.errors())
            raise ToolError(f"{faults}. {usage}") from None


def _off_loop(action: Callable[..., str]) -> Callable[..., Awaitable[str]]:
    return lambda copy, **arguments: copy.checkout.off_loop(lambda: action(copy, **arguments))


async def _search(copy: Copy, pattern: str, path: str) -> str:
    def searchable() -> list[str]:
        facts = {name: (copy.root / name).lstat() for name in files.files_under(copy, path)[1]}
        return [
            name
            for name, fact in facts.items()
            if stat.S_ISREG(fact.st_mode) and fact.st_size <= files.MAX_TEXT_BYTES
        ]

    request = (pattern, str(copy.root), await copy.checkout.off_loop(searchable), _MATCHES + 1)
    try:
        if matching.is_plain(pattern):
            found = await copy.checkout.off_loop(lambda: matching.find_plain(*request, SEARCH_SECONDS))
        else:
            found = await _find_in_own_process(json.dumps(request).encode())
    except TimeoutError:
        raise ToolError("The search took too long. Use a simpler pattern or a narrower path.") from None
    if len(found) > _MATCHES:
        found[_MATCHES:] = ["[More matches exist. Narrow the pattern or the path.]"]
    return "\n".join(found) or "No matches."


async def _find_in_own_process(request: bytes) -> list[str]:
    finished = await run_program(
        [sys.executable, "-m", matching.__name__],
        cwd=Path(__file__).parents[2],
        stdin=request,
        timeout=SEARCH_SECONDS,
    )
    if finished.status:
        raise ToolError(
            f"Not a valid regular expression: {finished.error}. Put a backslash before ( [ * + or ?."
        )
    return list(json.loads(finished.out))


async def _run(copy: Copy, command: str) -> str:
    if not copy.can_run:
        raise ToolError("Commands cannot run here, because there is no sandbox. Use the file tools.")
    if not command.strip() or "\0" in command or len(command.encode()) > _COMMAND_BYTES:
        raise ToolError(
            f"Give a shell command of at most {_COMMAND_BYTES} bytes. Put a longer script in a file."
        )
    return await copy.run(command)


_TEXT = (str, _REQUIRED)
TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            "list_files",
            "List the files under a folder. Paths are relative to the workspace root, which is the default.",
            "read",
            _off_loop(files.list_files),
            {"path": (str, ".")},
        ),
        Tool(
            "read_file",
            "Read a text file, or a range of its lines, counted from 1.",
            "read",
            _off_loop(files.read_file),
            {"path": _TEXT, "start_line": (int, None), "end_line": (int, None)},
        ),
        Tool(
            "search",
            "Find the lines that match a regular expression, in all files or under a path.",
            "read",
            _search,
            {"pattern": _TEXT, "path": (str, ".")},
        ),
        Tool(
            "write_file",
            "Create a file, or replace all of its content.",
            "write",
            _off_loop(files.write_file),
            {"path": _TEXT, "content": _TEXT},
        ),
        Tool(
            "edit_file",
            "Replace `old` with `new` in a file. `old` must match exactly, and only once.",
            "write",
            _off_loop(files.edit_file),
            {"path": _TEXT, "old": _TEXT, "new": _TEXT},
        ),
        Tool("delete_file", "Delete a file.", "write", _off_loop(files.delete_file), {"path": _TEXT}),
        Tool(
            "run",
            "Run a shell command in a sandbox, from the workspace root. There is no git history, and "
            "nothing keeps running afterwards.",
            "run",
            _run,
            {"command": _TEXT},
        ),
    )
}


async def call_tool(copy: Copy, name: str, arguments: str, *, numbered: bool = False) -> str:
    """A model's mistake comes back as text that starts with "Error:". `numbered` numbers the lines read."""
    try:
        if name not in TOOLS:
            raise ToolError(f"There is no tool `{name}`. The workspace's tools are {', '.join(TOOLS)}.")
        options = {"numbered": numbered} if name == "read_file" else {}
        result = await TOOLS[name].action(copy, **TOOLS[name].parse(arguments), **options)
    except (ToolError, WorkspaceError, SandboxError) as error:
        result = f"Error: {error}"
    except OSError as error:
        result = f"Error: {error.strerror}. Check the path with list_files."
    except ValueError as error:
        result = f"Error: {error}. Use ordinary text in the arguments."
    return clip(result, OUTPUT_CHARACTERS).encode(errors="replace").decode()


class WorkspaceTools:
    def __init__(self, copy: Callable[[], Awaitable[Copy]], may: frozenset[str]) -> None:
        self._copy = copy
        self._numbered = "write" not in may
        self.tools = [
            ToolOffer(
                ToolSpec(name=tool.name, description=tool.description, parameters=tool.parameters),
                replay_safe=tool.access != "run",
                changes_files=tool.access != "read",
            )
            for tool in TOOLS.values()
            if tool.access in may
        ]

    async def call(self, call: ToolCall, answer: Answer | None) -> ToolOutput:
        return ToolOutput(
            await call_tool(await self._copy(), call.name, call.arguments, numbered=self._numbered)
        )
