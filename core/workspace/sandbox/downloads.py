"""Some commands download what they need on their first run. Only `setup` has the network, so it does that."""

import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import PurePath
from typing import NamedTuple

from core.workspace.sandbox.command_line import simple_commands

UV_OPTION_WITH_VALUE = re.compile(
    r"-[pw]|--((only-|no-)?(group|extra)|with(-editable|-requirements)?|package|python|project|directory"
    r"|env-file|from|index|default-index|resolution)"
)
# tox builds the project anew for each run, in a fresh environment that pip fills from these wheels.
_KEEP_BUILD_TOOLS = """\
for python in .tox/.pkg*/bin/python; do [ ! -x "$python" ] || {
  "$python" -m pip freeze --all | "$python" -m pip download -q -d ~/.wheels -r /dev/stdin || true; }; done"""
# Without the build cache, each check would compile the standard library again.
_PREPARE_GO = """\
[ -f go.mod ] || exit 0
[ -d vendor ] || go mod download || exit
go list -export -test -deps ./... >/dev/null 2>&1 || true"""
_UNREACHABLE = "Could not (resolve|transfer|download|GET)|could not be resolved|UnknownHost"


class Download(NamedTuple):
    name: str  # as people read it
    script: str


def downloads_for(checks: Iterable[str], gates: Iterable[str] = ()) -> list[Download]:
    """A gate that lacks its tool says so on the card, and must not keep the checks from running."""
    needed = dict.fromkeys(download for check in checks for download in _downloads(check))
    wanted = dict.fromkeys(download for gate in gates for download in _downloads(gate))
    optional = (
        Download(name, f"({script}) || true") for name, script in wanted if (name, script) not in needed
    )
    return [*needed, *optional]


def _downloads(check: str) -> Iterator[Download]:
    moves = ""
    for words in simple_commands(check):
        if words[0] == "cd":
            moves += f"{shlex.join(words)} 2>/dev/null || exit 0\n"
        elif download := _download(list(takewhile(lambda word: not re.match(r"\d?[<>]|--$", word), words))):
            yield download._replace(script=moves + download.script)


def _download(words: list[str]) -> Download | None:
    match [PurePath(word).name for word in words[:1]] + words[1:]:
        case ["cargo", *arguments]:
            named = re.search(r"--manifest-path[= ](\S+)", " ".join(arguments))
            manifest = shlex.quote(named[1] if named else "Cargo.toml")
            return Download("cargo fetch", f"[ ! -f {manifest} ] || cargo fetch --manifest-path {manifest}")
        case ["go", *_]:
            return Download("go mod download", _PREPARE_GO)
        case ["uv", "run", *arguments]:
            options = list(_leading_options(arguments))
            prepare = shlex.join(["uv", "run", *options, "true"])
            if tool := _download(arguments[len(options) :]):
                prepare += f" && uv run {shlex.join(options)} bash -c {shlex.quote(tool.script)}"
            return Download("uv sync", prepare)
        case ["uvx", *arguments] | ["uv", "tool", "run", *arguments]:
            options = list(_leading_options(arguments))
            command = shlex.join(["uv", "tool", "run", *arguments[: len(options) + 1], "--help"])
            return Download(command, f"{command} >/dev/null")
        case ["tox", *_] | ["python" | "python3", "-m", "tox", *_]:
            return Download("tox --notest", f"{shlex.join(words)} --notest || exit\n{_KEEP_BUILD_TOOLS}")
        case ["mvn" | "mvnw" | "gradle" | "gradlew", *_]:
            # They fetch their test runner only once a test runs. A failing test or build is for the check.
            command = shlex.join(words)
            trial = f'cp -R . "$TMPDIR/trial" && cd "$TMPDIR/trial" && {command} >"$TMPDIR/log" 2>&1'
            judge = f'! grep -E {shlex.quote(_UNREACHABLE)} "$TMPDIR/log"'
            return Download(command, f'rm -rf "$TMPDIR/trial"; {trial} || {judge}')
    return None


def _leading_options(arguments: list[str]) -> Iterator[str]:
    words = iter(arguments)
    for word in takewhile(lambda word: word.startswith("-") and word not in ("-m", "--module"), words):
        yield word
        if UV_OPTION_WITH_VALUE.fullmatch(word):
            yield next(words, "")
