"""What a shell script runs, also by way of the project's own scripts and Makefile."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from bot.commands.ci.project import Project, normal_folder, table
from core.workspace.sandbox.command_line import simple_commands
from core.workspace.sandbox.downloads import UV_OPTION_WITH_VALUE

# Whatever else a pull request's job runs can fail it, and so is a gate.
_PLUMBING = frozenset(
    """. : [ [[ ]] } apk apt apt-get awk brew case cat cd chmod codecov corepack coveralls cp createdb curl
    cut date docker docker-compose done echo esac eval exit export false fi find for gh git grep head jq
    kill ln ls mkdir mv pg_isready popd printf psql pushd pwd rm rustup sed set sleep sort source sudo
    tail tar tee touch tr true unzip wait wc wget which""".split()  # noqa: SIM905
)
_INSTALLERS = frozenset(
    "bun bundle cargo composer go npm pdm pip pip3 pipenv pipx pnpm poetry uv yarn".split()  # noqa: SIM905
)
_INSTALLS = ("", "add", "ci", "fetch", "i", "install", "mod", "pip", "sync", "venv")
_OWN_BUSINESS = ("cache", "config", "env", "freeze", "list", "python", "self", "store")
_LAUNCHER = re.compile(r"-.*|corepack|npx|bunx|uvx|python[\d.]*|(ba)?sh|run|exec|dlx")
_LAUNCHER_OPTION_WITH_VALUE = re.compile(rf"-[WXo]|--spec|{UV_OPTION_WITH_VALUE.pattern}")
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun")
_FOLDER_OPTION = re.compile(r"\0(?:-C|--(?:prefix|dir|cwd|directory|project))[\0=]([^\0]+)")
_PACKAGES_OPTION = re.compile(
    r"\0(?:(?:-r|--recursive|--workspaces)\b|(?:-F|--filter|--workspace)[\0=][^\0]+)"
)
_FAILS_ON_A_FINDING = re.compile(
    r"\bexit 1\b|(^|[(&])\s*(! |test |\[|git .*diff.* --(exit-code|quiet|check))", re.MULTILINE
)
_EXCUSED = re.compile(r"(?<![^\n;&|(])[^\n;&|()]*\|\| *(true\b|:|exit 0)")
"""A command whose failure is ignored judges nothing."""
_CHOICE = re.compile(r"(?:-[\w.-]+=)?([a-z][\w:,-]*)")
_CONDITIONAL = r"(?:ifn?(?:def|eq)|else|endif)\b"
_DEPTH = 3


@dataclass(frozen=True)
class Call:
    """A program and what it is asked to do, such as `ruff check`, however it is launched."""

    name: tuple[str, ...]
    folder: str
    inner: tuple["Call", ...] = ()
    """What it runs, if it is one of the project's scripts."""
    targets: frozenset[str] = frozenset()
    """The project's files and folders that it names. A folder ends in a slash."""
    choices: frozenset[str] = frozenset()
    """Its other plain words, such as the task in `tox -e lint`."""
    installs: bool = False
    """It installs dependencies, and judges nothing."""
    words: tuple[str, ...] = field(default=(), compare=False)
    """As it is written, with its launcher."""

    def is_among(self, calls: Sequence["Call"]) -> bool:
        same = self.installs or any(call._covers(self) for call in calls)
        return same or (bool(self.inner) and all(call.is_among(calls) for call in self.inner))

    def _covers(self, other: "Call") -> bool:
        """From the root, a tool may well cover every folder. A script of the same name is another script."""
        if self.name != other.name or (self.folder != other.folder and (self.folder or other.inner)):
            return False
        if self.choices and not self.choices >= other.choices:
            return False
        folders = tuple(target for target in self.targets if target.endswith("/"))
        if not other.targets:
            return not folders
        return all(
            target in self.targets or (target.startswith(folders) if folders else target.endswith("/"))
            for target in other.targets
        )


def with_inner(calls: Iterable[Call]) -> Iterator[Call]:
    for call in calls:
        yield call
        yield from with_inner(call.inner)


def without_comments(script: str) -> str:
    return re.sub(r"(?m)^\s*#.*$", "", script)


def commands_of(script: str) -> list[list[str]]:
    return list(simple_commands(re.sub(r"\$\{\{.*?\}\}|\d?>&\d", "", without_comments(script))))


def calls_of(project: Project, script: str, folder: str = "", depth: int = _DEPTH) -> list[Call]:
    calls: list[Call] = []
    start = folder
    fails_on_a_finding, script = _FAILS_ON_A_FINDING.search(script), _EXCUSED.sub("", script)
    quoted = re.findall(r'"\$\(([^()]+)\)"', script) if fails_on_a_finding else []
    for words in commands_of("\n".join([script, *quoted])):
        if words[0] == "find" and "-exec" in words[:-1]:
            calls += _calls(project, words[words.index("-exec") + 1 :], folder, depth)
        elif words[0] == "cd" and words[1:]:
            # The words of a script do not show where a subshell ends, so the files have to tell.
            options = [normal_folder(before, words[1]) for before in (folder, start)]
            folder = next((each for each in options if project.has_folder(each)), options[0])
        elif _searches_the_files(project, words, folder) and fails_on_a_finding:
            calls.append(Call(tuple(words), folder))
        else:
            calls += _calls(project, words, folder, depth)
    return calls


def _searches_the_files(project: Project, words: list[str], folder: str) -> bool:
    if words[0] == "git":
        return _verb(words).startswith(("diff", "status", "grep"))
    return words[0] == "grep" and ("." in words or bool(_targets(project, words, folder)))


def _verb(words: list[str]) -> str:
    return next((word for word in words[1:] if not word.startswith("-")), "")


def _unlaunched(words: list[str]) -> list[str]:
    names = [posixpath.basename(words[0]), *words[1:]]
    while names and _LAUNCHER.fullmatch(names[0]):
        del names[: 2 if _LAUNCHER_OPTION_WITH_VALUE.fullmatch(names[0]) else 1]
    return names


def _targets(project: Project, words: list[str], folder: str) -> frozenset[str]:
    paths = {normal_folder(folder, word) for word in words[1:]} - {folder}
    return frozenset(paths & project.paths | {f"{path}/" for path in paths if project.has_folder(path)})


def _calls(project: Project, words: list[str], folder: str, depth: int) -> Iterator[Call]:
    packages: tuple[str, ...] = ()
    written = tuple(words)
    if words[0] in _INSTALLERS and words[1:2] == ["tool"]:  # What follows says whether it installs or runs.
        words = [words[0], *words[2:]]
    if words[0] in (*_INSTALLERS, "corepack", "make"):
        line = "\0".join(words).replace("\0-w\0", "\0--workspace\0" if words[0] == "npm" else "\0")
        folder = normal_folder(folder, *_FOLDER_OPTION.findall(line))
        packages = tuple(_PACKAGES_OPTION.findall(line))
        words = _FOLDER_OPTION.sub("", _PACKAGES_OPTION.sub("", line)).split("\0")
    if words[0] == "make":
        for goal in [word for word in words[1:] if re.fullmatch(r"[A-Za-z_.][^=]*", word)] or [""]:
            call = _script(project, Call(("make", goal), folder), _recipe(project, folder, goal), depth)
            yield from [call] if call.inner or goal != "install" else []
    elif found := _call(project, words, folder, packages, depth):
        yield replace(found, words=written)


def _recipe(project: Project, folder: str, goal: str) -> str:
    """As a script that first makes the goal's prerequisites, also those whose rules are out of sight."""
    makefile = project.text(normal_folder(folder, "Makefile")).replace("\\\n", " ")
    values = {"MAKE": "make"} | dict(re.findall(r"(?m)^(\w+) *[:?]?= *(.*)", makefile))
    makefile = re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], found[0]), makefile)
    rule = rf"(?m)^([^\s#:=][^\n#:=]*):(?!:?=)([^#\n]*).*((?:\n(?:[\t#]|{_CONDITIONAL}).*|\n$)*)"
    lines = []
    for goals, needs, recipe in re.findall(rule, makefile):
        if goal in goals.split():
            made = [need for need in needs.split() if normal_folder(folder, need) not in project.paths]
            lines += [f"make {need}" for need in made if need != "|"]
            lines += [re.sub(rf"(?m)^(\t[@+-]*|{_CONDITIONAL}.*)", "", recipe)]
    return "\n".join(lines)


def _script(project: Project, call: Call, body: str, depth: int) -> Call:
    inner = tuple(calls_of(project, body, call.folder, depth - 1)) if depth else ()
    return replace(call, inner=inner, installs=bool(inner) and all(each.installs for each in inner))


def _call(
    project: Project, words: list[str], folder: str, packages: tuple[str, ...], depth: int
) -> Call | None:
    rest, body = _unlaunched(words), ""
    if words[0] in ("docker", "docker-compose") and {"run", "exec"} & {*words} and "-d" not in words:
        return Call(("docker", words[-1]), folder)  # Tests in a container, and no service.
    if "--version" in rest or (words[0] == "corepack" and rest[:1] and rest[0] not in _SCRIPT_RUNNERS):
        return None
    while rest and rest[0] in _INSTALLERS:
        scripts = table(project.package(normal_folder(folder, "package.json")).get("scripts"))
        if _verb(rest) in _INSTALLS and not {"-diff", "--check"} & {*rest}:
            return Call((rest[0], "install"), folder, installs=True)
        if _verb(rest) in _OWN_BUSINESS:
            return None
        if rest[0] not in _SCRIPT_RUNNERS and _verb(rest) != "run":
            break
        runner, rest = rest[0], _unlaunched(rest[1:])
        if rest and runner in _SCRIPT_RUNNERS:
            if packages:  # Each of those has a script of its own by this name.
                return Call((rest[0], *packages), folder)
            body = str(scripts.get(rest[0], ""))
    if not rest or (rest[0] in _PLUMBING and not body) or _verb(rest) == "install":
        return None
    program, verb = posixpath.basename(rest[0]), _verb(rest)
    if program in ("venv", "virtualenv"):
        return Call((program,), folder, installs=True)
    for file in (normal_folder(folder, word) for word in words[:4]):
        if posixpath.basename(file) == program and re.match(r"#!.*sh\b", text := project.text(file)):
            body = text
    if body:
        call = _script(
            project, Call((program,), folder, targets=_targets(project, rest, folder)), body, depth
        )
        return call if call.inner or not depth else None
    # `check` in `ruff check` says what to do. `app` in `mypy app` only says where.
    says_what = rest[1:2] == [verb] and re.fullmatch(r"[a-z][\w:-]*", verb)
    named = says_what and not _targets(project, rest[:2], folder)
    name = (program, verb) if named else (program,)
    plain = (found[1] for word in rest[len(name) :] if (found := _CHOICE.fullmatch(word)))
    choices = frozenset(word for word in plain if not _targets(project, [program, word], folder))
    return Call(name, folder, targets=_targets(project, rest, folder), choices=choices)
