"""What can be worked out with no model: the table's suggestions, and what CI declares."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from typing import get_args

from bot.commands.ci.calls import calls_of, commands_of, with_inner
from bot.commands.ci.gates import CiGate, gates_of, missing_gates, preparations
from bot.commands.ci.project import Project, normal_folder
from bot.commands.ci.workflows import Ci, Step, assignments
from bot.commands.init.proposal import Command, Proposal
from bot.commands.init.suggestions import Commands, suggest
from core.flow.file_kinds import kind_of
from core.secrets.key_formats import keys_in
from core.workspace.config import PathCheck, ServiceName, WorkspaceConfig
from core.workspace.runtimes.pins import pin_files, pins_in
from core.workspace.sandbox.downloads import downloads_for
from core.workspace.sandbox.global_installs import into_home
from core.workspace.sources.overview import importance

EXAMPLE_ENV_FILES = (".env.example", ".env.sample")
_DEPTH = 2
_PAGES = (".html", ".jsx", ".tsx", ".vue", ".svelte", ".astro", ".erb")
_MANAGERS = {"uv": "0", "poetry": "2", "bun": "1"}
"""Each with its major version. Corepack provides pnpm and Yarn."""
_PNPM_OF_LOCK = {"5": "7", "6": "8", "9": "10"}
_OWN_PYTHON = "-m venv ~/.venv"
_NEEDS_THE_RUNNER = re.compile(r"\$\{\{|\$\{?(GITHUB|GITEA|RUNNER|CI)_")


def first_proposal(project: Project, ci: Ci) -> Proposal:
    """CI's other steps start as `lint`. A trial shows which of them work here, and which run tests."""
    setups: list[str] = []
    checks = []
    for folder, (setup, check) in _projects(project):
        if folder:  # Only the root's virtual environment is on PATH.
            check = f".venv/bin/{check}" if ".venv" in setup else check
            setup, check = (
                setup and f"(cd {shlex.quote(folder)} && {setup})",
                f"cd {shlex.quote(folder)} && {check}",
            )
        setups += filter(None, [setup])
        checks.append(Command(command=check, paths=_paths(ci, folder)))
    setups += [f"({step})" for step in preparations(project, ci, installing=False)]
    suggested = WorkspaceConfig(checks=tuple(PathCheck(paths=c.paths, command=c.command) for c in checks))
    gates = _runnable(missing_gates(project, ci, suggested))
    setups += dict.fromkeys(_hidden_downloads(gates))
    setups[:0] = _from_corepack(project, ci, [*setups, *(gate.command for gate in gates)])
    return Proposal(
        setup=" && ".join(setups),
        checks=tuple(checks),
        lint=tuple(Command(command=gate.command, paths=_paths(ci, gate.step.folder)) for gate in gates),
        versions=tuple(_versions(project, ci, setups)),
        services=(services := _services(ci)),
        env=tuple(_env(project, ci, services)),
        browser=any(path.endswith(_PAGES) for path in project.source),
    )


def setup_of_ci(project: Project, ci: Ci, before: str = "") -> str:
    """With `before`, another `setup` that it adds to. Empty if CI adds nothing."""
    steps = [f"({step})" for step in preparations(project, ci) if not _NEEDS_THE_RUNNER.search(step)]
    # Browsers come from the host.
    steps = [step for step in steps if "playwright install" not in step and step not in f"({before})"]
    managers = _from_corepack(project, ci, (step.script for step in ci.steps))
    steps[:0] = [step for step in managers if step not in before]
    setup = " && ".join(filter(None, [before, *steps])) if steps else ""
    calls = with_inner(calls_of(project, " && ".join(steps)))
    # The sandbox finds a place for pip only where it can see that there is none, which a script hides.
    homeless = any(call.name[0] in ("pip", "pip3") for call in calls) and _OWN_PYTHON not in into_home(
        setup, ()
    )
    return f"python3 {_OWN_PYTHON} && {setup}" if homeless else setup


def in_sequence(project: Project, ci: Ci, working: WorkspaceConfig, passed: list[str]) -> Iterator[Command]:
    """CI's other steps, each after those of its job that `passed`: it may need their migration or build."""
    lint = {gate.command for gate in working.lint if gate.command in passed}
    gates = list(gates_of(project, ci))
    for gate in _runnable(missing_gates(project, ci, working)):
        job = [each for each in gates if (each.step.file, each.step.job) == (gate.step.file, gate.step.job)]
        earlier = [each.command for each in job[: job.index(gate)] if each.command in lint]
        sequence = " && ".join(f"({command})" for command in (*earlier, gate.command))
        yield Command(command=sequence if earlier else gate.command, paths=_paths(ci, gate.step.folder))


def _runnable(gates: Iterable[CiGate]) -> list[CiGate]:
    return [
        gate
        for gate in gates
        if gate.step.script and not _NEEDS_THE_RUNNER.search(gate.command)
        if not gate.is_end_to_end and "docker" not in gate.programs  # The sandbox has no containers.
    ]


def _hidden_downloads(gates: Iterable[CiGate]) -> Iterator[str]:
    """The sandbox fetches what a command itself names, and cannot see into a script or a Makefile."""
    for call in with_inner(inner for gate in gates for top in gate.calls for inner in top.inner):
        move = f"cd {shlex.quote(call.folder)} && " if call.folder else ""
        yield from (f"( {move}{each.script} )" for each in downloads_for((), [shlex.join(call.words)]))


def _projects(project: Project) -> Iterator[tuple[str, Commands]]:
    """The root, and the projects in its subfolders that its own check does not stand for."""
    root = suggest(project.root)
    if root.check:
        yield "", root
    builds = (path for path in project.paths if kind_of(path) == "build" and not importance(path)[0])
    found: list[str] = []
    for folder in sorted({posixpath.dirname(path) for path in builds} - {""}):
        if folder.count("/") < _DEPTH and not folder.startswith(tuple(found)):
            commands = suggest(project.root / folder, project.root)
            if commands.check and commands.check.split()[0] != root.check.partition(" ")[0]:
                found.append(f"{folder}/")
                yield folder, commands


def _versions(project: Project, ci: Ci, setups: Iterable[str]) -> Iterator[str]:
    """CI's, and any of a package manager that the host lacks, since naming a version gets it installed."""
    scripts = [*setups, *(step.script for step in ci.steps)]
    started = {words[0].removesuffix("x") for script in scripts for words in commands_of(script)}
    lacking = {
        tool: series for tool, series in _MANAGERS.items() if tool in started and not shutil.which(tool)
    }
    return (f"{tool}={each}" for tool, each in (lacking | ci.versions).items() if not _pinned(project, tool))


def _from_corepack(project: Project, ci: Ci, scripts: Iterable[str]) -> list[str]:
    """What gives these scripts pnpm and Yarn, which CI has from its runner or from an action."""
    called = {word for script in scripts for words in commands_of(script) for word in words[:2]}
    lacking = {
        name
        for name in ("pnpm", "yarn")
        if name in ci.versions or (name in called and not shutil.which(name))
    }
    version = "pnpm" in lacking and _undeclared_pnpm(project, ci)
    return [f"corepack install -g pnpm@{version}"] * bool(version) + ["corepack enable"] * bool(lacking)


def _undeclared_pnpm(project: Project, ci: Ci) -> str | None:
    """Without `packageManager`, Corepack takes the newest pnpm, which may refuse an older project."""
    locks = (path for path in project.paths if posixpath.basename(path) == "pnpm-lock.yaml")
    lock = min(locks, key=importance, default="pnpm-lock.yaml")
    if "packageManager" in project.package(normal_folder(posixpath.dirname(lock), "package.json")):
        return None
    written = re.search(r"lockfileVersion: '?(\d+)", project.first_line(lock))
    return ci.versions.get("pnpm") or _PNPM_OF_LOCK.get(written[1] if written else "")


def _pinned(project: Project, tool: str) -> bool:
    return any(
        pin.tool == tool for path in pin_files(project.paths) for pin in pins_in(path, project.text(path))
    )


def _paths(ci: Ci, folder: str) -> tuple[str, ...]:
    """A project's folder, and the shared files for which CI judges it too."""
    if not folder:
        return ()
    own = tuple(f"{step.folder}/" for step in ci.steps if step.folder)
    filters = (path for step in ci.steps if step.folder == folder for path in step.paths)
    return f"{folder}/**", *dict.fromkeys(
        path for path in filters if not path.startswith((*own, "!", ".git"))
    )


def _services(ci: Ci) -> tuple[ServiceName, ...]:
    return tuple(name for name in get_args(ServiceName) if any(name in image for image in ci.images))


def _env(project: Project, ci: Ci, services: tuple[ServiceName, ...]) -> Iterator[str]:
    """The plain values that CI's commands get, and the database's login."""
    env = {name: value for name, value in ci.service_env.items() if name.startswith("POSTGRES_")}
    env = env if "postgres" in services else {}
    for step in reversed([step for step in ci.steps if step.script]):
        env |= step.env | _in_place_of_secrets(project, step)
    for name, value in env.items():
        if re.fullmatch(r"[A-Za-z_]\w*", name) and name != "CI" and "$" not in value and not keys_in(value):
            yield f"{name}={value}"


def _in_place_of_secrets(project: Project, step: Step) -> dict[str, str]:
    """The project's example values, for the variables that only CI has."""
    paths = (normal_folder(folder, name) for folder in ("", step.folder) for name in EXAMPLE_ENV_FILES)
    examples = assignments("\n".join(map(project.text, paths)))
    return {name: text for name, text in examples.items() if text and "${{" in step.env.get(name, "")}
