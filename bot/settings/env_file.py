"""Reads and updates `.env` without disturbing what else it holds."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from bot.settings.loading import ENV_FILE, SetupError, read_text
from bot.settings.quoting import written
from core.workspace.copies.disk import write_atomically
from core.workspace.git.program import git
from core.workspace.git.remote import operator_environment
from core.workspace.values import WorkspaceError


def _text() -> str:
    return read_text(ENV_FILE) if ENV_FILE.exists() else ""


def read_values() -> dict[str, str]:
    return {name: value or "" for name, value in dotenv_values(stream=io.StringIO(_text())).items()}


def _line(name: str, value: str) -> str:
    return f"{name}={written(value)}\n"


def write_values(values: Mapping[str, str]) -> None:
    """Each one takes its old line's place, or goes at the end."""
    present = read_values()
    changed = {name: value for name, value in values.items() if value != present.get(name, "")}
    lines = []
    for binding in parse_stream(io.StringIO(_text())):
        line = binding.original.string
        if binding.key in changed:
            lead = re.match(r"\s*(export\s+)?", line)
            line = (lead[0] if lead else "") + _line(binding.key, changed[binding.key])
        lines.append(line if line.endswith("\n") else f"{line}\n")
    lines += [_line(name, value) for name, value in changed.items() if name not in present]
    try:
        write_atomically(ENV_FILE.resolve(), "".join(lines).encode(), mode=0o600)
    except OSError as error:
        raise SetupError(
            f"Cannot write {ENV_FILE}: {error.strerror}. Use a folder that you can write."
        ) from None


def override_warnings(values: Mapping[str, str]) -> Iterator[str]:
    for name, value in values.items():
        if value and os.environ.get(name, value) != value:
            yield f"{name} in this shell overrides the one in {ENV_FILE}. Run `unset {name}`."


async def commit_warning() -> str | None:
    try:
        found = await git(Path.cwd(), "check-ignore", str(ENV_FILE), env=operator_environment(), check=False)
    except WorkspaceError:
        return None
    if found.status != 1:  # 0 is ignored, and 128 is no repository.
        return None
    return (
        f"git would commit {ENV_FILE}, and the secrets in it. Add {ENV_FILE} to .gitignore and, if it is "
        f"already tracked, run `git rm --cached {ENV_FILE}`."
    )
