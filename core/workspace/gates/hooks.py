"""Finds a repository's pre-commit and commit-msg hooks, and makes a command of each."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from core.flow.file_kinds import kind_of
from core.workspace.checks.versions import Versions
from core.workspace.git.bare_repository import FILE
from core.workspace.git.program import git
from core.workspace.git.throwaway import STAGE_THE_CHANGE

Stage = Literal["pre-commit", "commit-msg"]
STAGES: tuple[Stage, ...] = get_args(Stage)
MESSAGE = "$(git rev-parse --absolute-git-dir)/COMMIT_EDITMSG"

_NAMES_A_FOLDER = ("package.json", "Makefile", "justfile", "README.md", "CONTRIBUTING.md")
_HOOKS_PATH = re.compile(r"core\.hooksPath[ =]+\\?['\"]?(?:\./)?([\w./-]*\w)", re.IGNORECASE)
_HUSKY = re.compile(r"([^/]+/){0,2}\.husky/(pre-commit|commit-msg)")
_LEFTHOOK = [
    f"{start}lefthook.{kind}" for start in ("", ".", ".config/") for kind in ("yml", "yaml", "toml", "json")
]
_OF_A_MANAGER = re.compile(r"pre-commit\.com|\bprek\b|husky|lefthook|SIMPLE_GIT_HOOKS")
_LONGEST = 50_000


class Hook(NamedTuple):
    stage: Stage
    name: str
    script: str
    """Empty if it cannot run."""
    file: str = ""
    """The tracked file that is nothing but its definition."""

    def command(self, branch: str, message: str = "") -> str:
        """Runs it as `git commit` would: on the change's own branch, with the change staged."""
        lines = [
            f"git symbolic-ref -q HEAD >/dev/null && git checkout -q -B {shlex.quote(branch)}",
            STAGE_THE_CHANGE,
            "unset CI",  # Many hooks do nothing where it is set.
        ]
        if self.stage == "commit-msg":
            lines += [f'set -- "{MESSAGE}"', f'printf %s {shlex.quote(message)} >"$1"']
        return "\n".join([*lines, self.script])


class CloneHooks(NamedTuple):
    """What a local repository has that no commit holds."""

    folder: str = ""
    """The repository's `core.hooksPath`."""
    scripts: Mapping[Stage, str] = {}


async def of_clone(repository: Path) -> CloneHooks:
    """Only reads them. Those that a hook manager wrote are left to the files that it goes by."""
    found = await git(repository, "rev-parse", "--git-path", "hooks", check=False)
    scripts = {}
    for stage in STAGES if not found.status else ():
        with suppress(OSError), (file := repository / found.text / stage).open("rb") as opened:
            text = os.fsdecode(opened.read(_LONGEST + 1))
            if os.access(file, os.X_OK) and not _OF_A_MANAGER.search(text):
                scripts[stage] = text if len(text) <= _LONGEST and "\0" not in text else ""
    return CloneHooks(os.path.normpath(found.text), scripts)


async def scripts_of(files: Versions, clone: CloneHooks, setup: str) -> list[Hook]:
    """Every hook but those of `.pre-commit-config.yaml`."""
    tree = files.after
    texts = [setup, *[await files.new(path) for path in _NAMES_A_FOLDER]]
    folders = [clone.folder, ".githooks", *(found for text in texts for found in _HOOKS_PATH.findall(text))]
    husky = [path for path in tree if path.endswith(STAGES) and _HUSKY.fullmatch(path)]
    hooks = [_of_husky(path) for path in husky if kind_of(path) != "test"]
    for stage in STAGES:
        paths = [path for folder in dict.fromkeys(folders) if (path := f"{folder}/{stage}") in tree]
        # Git passes over a hook that is not executable.
        paths = [path for path in paths if tree[path].mode != FILE and path not in husky]
        hooks += [Hook(stage, path, f'./{shlex.quote(path)} "$@"', path) for path in paths]
        if stage in clone.scripts and f"{clone.folder}/{stage}" not in tree:
            hooks.append(_untracked(stage, clone.scripts[stage]))
        for path in _LEFTHOOK:
            if re.search(rf"^[^#\n]*\b({stage}|extends)\b", await files.new(path), re.MULTILINE):
                hooks.append(Hook(stage, f"{path} ({stage})", f'lefthook run {stage} "$@"', path))
    return [*hooks, *_of_package(await files.new("package.json"))]


def _of_husky(path: str) -> Hook:
    """Older ones load `_/husky.sh`, which only an install makes and which only starts them again.

    Many are written on macOS, where `sh` is bash, or on Windows, where it bears with CRLF.
    """
    project, stub = path.partition(".husky/")[0], shlex.quote(f"{path.rpartition('/')[0]}/_")
    script = (
        f"mkdir -p {stub} && : >{stub}/husky.sh && echo '*' >{stub}/.gitignore\n"
        f'PATH="$PWD"/{shlex.quote(project)}node_modules/.bin:$PATH\n'
        f"""${{BASH:-sh}} -ec "$(tr -d '\\r' <{shlex.quote(path)})" {shlex.quote(path)} "$@\""""
    )
    return Hook("pre-commit" if path.endswith("pre-commit") else "commit-msg", path, script, path)


def _untracked(stage: Stage, text: str) -> Hook:
    file = f'"$(git rev-parse --absolute-git-dir)/hooks/{stage}"'
    script = f'printf %s {shlex.quote(text)} >{file} && chmod +x {file} && {file} "$@"'
    return Hook(stage, f".git/hooks/{stage}", text and script)


def _of_package(text: str) -> Iterator[Hook]:
    """As simple-git-hooks, yorkie and husky 4 declare them."""
    with suppress(ValueError, AttributeError, RecursionError):
        package = json.loads(text)
        tables: Iterable[Mapping[str, object] | None] = (
            package.get("simple-git-hooks"),
            package.get("gitHooks"),
            package.get("husky", {}).get("hooks"),
        )
        for table in filter(None, tables):
            for stage in STAGES:
                if isinstance(script := table.get(stage), str):
                    given = 'export HUSKY_GIT_PARAMS="$1" GIT_PARAMS="$1"'
                    yield Hook(stage, f"package.json ({stage})", f"{given}\n{script}")
