"""Tells CI's gates from the steps that only prepare, and finds those that a workspace does not run."""

import re
import shlex
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from bot.commands.ci.calls import Call, calls_of, commands_of, with_inner, without_comments
from bot.commands.ci.project import Project, normal_folder
from bot.commands.ci.workflows import Ci, Step, hook_commands
from core.workspace.config import WorkspaceConfig

_CHECKING_ACTION = re.compile(
    r"\.ya?ml$|[a-z]*lint|ruff|black|prettier|biome|mypy|pyright|clippy|cypress|pre-commit(?=/)"
)
"""A name that ends like a YAML file is another repository's workflow."""
_MAKES_A_FILE = re.compile(r"(?!.*(\$|\s[/~]))((cp|mkdir|mv|touch) |(cat|echo|printf) .*>)")
_FOR_THE_RUNNER = re.compile(r">> *\"?\$\{?(GITHUB|GITEA)_(ENV|PATH)")
_COMMIT = "git commit -qn --allow-empty -m change"
"""CI judges a commit. A gate has the change staged, which `git status` would report."""


@dataclass(frozen=True)
class CiGate:
    step: Step
    command: str
    """As it would be run from the root. For a ready-made action, its name."""
    calls: tuple[Call, ...] = ()

    @property
    def programs(self) -> set[str]:
        """Those that it starts, also by way of the project's scripts."""
        return {call.name[0] for call in with_inner(self.calls)}

    @property
    def is_end_to_end(self) -> bool:
        """Such a suite takes too long to run for each change unasked."""
        return any(name in self.programs or name in self.step.action for name in ("playwright", "cypress"))

    def __str__(self) -> str:
        lines = self.command.replace("set -e\n", "").splitlines()
        return f"{'; '.join(lines)[:200]} ({self.step.file})"


def gates_of(project: Project, ci: Ci) -> Iterator[CiGate]:
    """The steps that can refuse a change, in order, less the lines that prepare for them."""
    earlier: dict[tuple[str, str], list[Step]] = {}
    for step in ci.steps:
        if _CHECKING_ACTION.search(step.action):
            yield CiGate(step, step.action)
        if not step.script or any(words[:2] == ["git", "push"] for words in commands_of(step.script)):
            continue
        before = earlier.setdefault((step.file, step.job), [])
        if _judges(project, step):
            yield _gate(project, step, before)
        before.append(step)


def missing_gates(project: Project, ci: Ci, config: WorkspaceConfig) -> list[CiGate]:
    """The steps of CI that run something which the workspace does not."""
    commands = [*config.commands, *(gate.command for gate in config.lint)]
    commands += ["pre-commit run", "prek run", *hook_commands(project)] if config.hooks else []
    known = [call for each in commands for call in with_inner(calls_of(project, each))]
    missing: dict[str, CiGate] = {}
    for gate in gates_of(project, ci):
        tool = _CHECKING_ACTION.search(gate.step.action)
        is_run = not tool or any(tool[0] in call.name[0] for call in known)
        if not (is_run and all(call.is_among(known) for call in gate.calls)):
            missing.setdefault(gate.command, gate)
    return list(missing.values())


def preparations(project: Project, ci: Ci, *, installing: bool = True) -> list[str]:
    """What installs dependencies, and what makes files, such as `.env`, before a job's first gate."""
    commands = []
    judged: set[tuple[str, str]] = set()
    makers: dict[tuple[str, str], tuple[str, str]] = {}
    judging = {(step.file, step.job) for step in ci.steps if _judges(project, step)}
    for step in ci.steps:
        head, job = _divided(project, step)[0], (step.file, step.job)
        making = [
            line
            for line in head
            if job in judging - judged and _can_make_a_file(project, step, line, head)
            # Jobs may each want other contents in one file, and the first has its way.
            if makers.setdefault((step.folder, line.split()[-1]), job) == job
        ]
        if installing and calls_of(project, "\n".join(head), step.folder):
            commands.append(_from_the_root(step, list(map(_repeatable, head))))
        elif making:
            lines = [_repeatable(line) for line in head if line in making or line.startswith("cd ")]
            commands.append(_from_the_root(step, lines))
        if _judges(project, step):
            judged.add(job)
    return list(dict.fromkeys(commands))


def _can_make_a_file(project: Project, step: Step, line: str, head: list[str]) -> bool:
    """Not a copy of what another job built."""
    folder = normal_folder(step.folder, *(each[3:] for each in head[: head.index(line)] if each[:3] == "cd "))
    committed = any(normal_folder(folder, word) in project.paths for word in line.split()[1:-1])
    return bool(_MAKES_A_FILE.match(line)) and (committed or not line.startswith(("cp ", "mv ")))


def _repeatable(line: str) -> str:
    """CI throws its checkout away. `setup` must leave committed files alone, and may run again."""
    if re.fullmatch(r"npm .*\b(pnpm|yarn)\b[^&|;]*", line):
        return f"{line} --force"  # Corepack may already have taken the program's name.
    return re.sub("^mkdir (?!-)", "mkdir -p ", re.sub("^mv ", "cp -r ", line))


def _gate(project: Project, step: Step, before: list[Step]) -> CiGate:
    """`before` are the earlier steps of its job."""
    gate = CiGate(step, "", tuple(calls_of(project, step.script, step.folder)))
    head, rest = _divided(project, step)
    if not any(_judges(project, each) for each in before):  # Those files are made by `setup`.
        head = [line for line in head if not _MAKES_A_FILE.match(line)]
    head = [line for line in head if not calls_of(project, line, step.folder)]
    commands = [_from_the_root(step, [*head, *rest])]
    if not _asks_what_changed(project, step):
        return replace(gate, command=commands[0])
    judges = {call.name[0] for call in with_inner(gate.calls) if not call.installs}
    if judges == {"git"}:  # What it judges came before it, and may be an install.
        steps = [*(_writers(project, before) if gate.programs == judges else ()), step]
        commands = [_from_the_root(each, _lines(each)) for each in steps]
    return replace(gate, command=" && ".join([_COMMIT, *(f"({command})" for command in commands)]))


def _asks_what_changed(project: Project, step: Step) -> bool:
    calls = with_inner(calls_of(project, step.script, step.folder))
    return any(call.name[0] == "git" and "grep" not in call.name for call in calls)


def _writers(project: Project, before: list[Step]) -> list[Step]:
    """The steps that a bare question to git judges. An install or a test counts only as the last."""
    since = [*takewhile(lambda step: not _asks_what_changed(project, step), reversed(before))][::-1]
    others = [step for step in since[:-1] if _judges(project, step) or step.script.startswith("git add")]
    return [*(step for step in others if not _runs_tests(project, step)), *since[-1:]]


def _runs_tests(project: Project, step: Step) -> bool:
    """By what it starts, and not by an argument or a version such as `latest`."""
    names = (name for call in calls_of(project, step.script, step.folder) for name in call.name)
    return any(re.search(r"test\b", name.partition("@")[0]) for name in names)


def _judges(project: Project, step: Step) -> bool:
    return any(not call.installs for call in calls_of(project, step.script, step.folder))


def _divided(project: Project, step: Step) -> tuple[list[str], list[str]]:
    """A step's lines before the first that judges, and the rest."""
    lines = _lines(step)

    def judges_up_to(last: int) -> bool:
        return _judges(project, replace(step, script="\n".join(lines[: last + 1])))

    count = bisect_left(range(len(lines)), True, key=judges_up_to)
    return lines[:count], lines[count:]


def _lines(step: Step) -> list[str]:
    """CI stops a script at the first line that fails. One whose lines cannot stand alone stays whole."""
    lines = [line.strip() for line in without_comments(step.script).replace("\\\n", "").splitlines()]
    lines = [line for line in lines if line and not line.startswith("sudo ")]
    in_quotes = any(line.count(quote) % 2 for line in lines for quote in "'\"")
    if in_quotes or any(re.search(r"(\b(then|do|in)|[{(|&])$|<<|\s#|;|\|\|", line) for line in lines):
        return [f"set -e\n{step.script}"] if lines[1:] else lines
    parts = (
        part for line in lines for part in ([line] if re.search("[\"'(`]", line) else line.split(" && "))
    )
    return [part for part in parts if not _FOR_THE_RUNNER.search(part)]


def _from_the_root(step: Step, lines: list[str]) -> str:
    return " && ".join([f"cd {shlex.quote(step.folder)}"] * bool(step.folder) + lines)
