"""Which of a change's files alter the check itself."""

import posixpath
import re
from collections.abc import Sequence

from core.flow.file_kinds import kind_of
from core.workspace.checks import runner_settings
from core.workspace.checks.steps import Reach, follow, is_shell
from core.workspace.checks.versions import Versions

_CI = re.compile(
    r"\.(github/(workflows|actions)|(gitea|forgejo)/workflows|gitlab/ci|circleci|buildkite|woodpecker|ci)/.*"
    r"|\.?(gitlab-ci|travis|drone|woodpecker|cirrus|appveyor|(azure|bitbucket)-pipelines)\.ya?ml"
    r"|Jenkinsfile|mastermind\.toml"
)
_SAMPLES = re.compile(r"(^|/)(_*fixtures?_*|testdata|examples?|samples?|templates?|docs?)/")
_VERSION = re.compile(r"\d+(\.\d+){2,}")


async def edited(commands: Sequence[str], files: Versions) -> tuple[str, ...]:
    found = []
    for command in commands:
        before = await follow(command, files.before, files.old)
        after = await follow(command, files.after, files.new)
        found += [path for path in files.changed if await _alters(path, before, after, files)]
    return tuple(dict.fromkeys(found))


async def _alters(path: str, before: Reach, after: Reach, files: Versions) -> bool:
    if kind_of(path) == "prose":
        return False
    if _CI.fullmatch(path):
        return True
    if path in before.programs or path in after.programs:
        # A file of tests may be run directly. Then their number shows whether one was lost.
        return is_shell(path) or kind_of(path) != "test"
    module = re.sub(r"(/__(init|main)__)?\.py$", "", path)
    if module != path and module in after.modules and not _existed(module, files):
        return True
    if _steps(before, path, files) - _steps(after, path, files):
        return True
    read = None if _SAMPLES.search(path) else runner_settings.reader(path, before.words | after.words)
    return read is not None and read(await files.old(path)) != read(await files.new(path))


def _existed(module: str, files: Versions) -> bool:
    return any(module + ending in files.before for ending in (".py", "/__init__.py", "/__main__.py"))


def _steps(reach: Reach, path: str, files: Versions) -> set[tuple[str, ...]]:
    """A script's or recipe's lines, apart from versions and the files that the change adds or removes."""
    scripts = reach.scripts.get(path)
    if not scripts:
        return set()
    moved = {_stem(path) for path in files.changed if (path in files.before) != (path in files.after)}
    lines = (_VERSION.sub("", line).split() for script in scripts.values() for line in script.splitlines())
    return {tuple(word for word in line if "." not in word or _stem(word) not in moved) for line in lines}


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
