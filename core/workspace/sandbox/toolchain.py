"""Finds the programs that a workspace's commands name, and the files that they need to run."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from core.workspace.sandbox.command_line import simple_commands
from core.workspace.sandbox.credentials import file_holds_credential
from core.workspace.sandbox.view import SYSTEM, SYSTEM_PATH

_NODE, _JAVA = ("node", "npm", "npx"), ("java", "javac")
_COMPANIONS = {
    **dict.fromkeys(("node", "npm", "npx", "pnpm", "yarn", "corepack"), _NODE),
    **dict.fromkeys(("mvn", "mvnw", "gradle", "gradlew"), _JAVA),
    **dict.fromkeys(("poetry", "uv", "tox", "nox", "pdm", "hatch", "pipenv"), ("python3",)),
    "cargo": ("rustc", "cc"),
    "cmake": ("ctest", "make", "ninja", "cc", "c++"),
    "meson": ("ninja", "cc", "c++"),
    "bunx": ("bun",),
    "uvx": ("uv",),
    "go": ("gofmt",),
    "bundle": ("ruby",),
}
# A Makefile or a script can start any build tool, without the command naming it.
_INDIRECT = re.compile(r"make|just|task|(ba)?sh|(?!\.venv/|node_modules/)[^/].*/.*")
_BUILD_TOOLS = (*_COMPANIONS, "python", "pytest", "bun", "deno", "php", "composer", "dotnet")
# The parts of an installation that hold programs. Its settings, with any password, are elsewhere.
_PARTS = ("bin", "sbin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")
_PARTS_BY_SIGN = {
    "pkg/tool": ("pkg", "src", "api", "misc", "VERSION", "go.env"),  # Go
    "release": ("conf", "jmods", "jre", "release"),  # Java
    "bin/m2.conf": ("boot", "conf"),  # Maven
}
_NOT_OF_CONDA = re.compile(r"\..*|conda-meta|envs|pkgs|etc|var")


@dataclass
class Toolchain:
    programs: dict[str, Path] = field(default_factory=dict)
    shown: set[Path] = field(default_factory=set)
    folders: set[Path] = field(default_factory=set)  # the installations, in which to hide credentials
    path: list[Path] = field(default_factory=list)
    before_own_python: bool = False  # whether `path` goes before the Python that runs the bot
    env: dict[str, str] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        return repr(sorted((name, str(path.resolve())) for name, path in self.programs.items()))


def find_toolchain(commands: Iterable[str]) -> Toolchain:
    """Blocks, because a version manager is asked what its shims stand for."""
    started = [words for command in commands for words in simple_commands(command)]
    names = [words[0] for words in started]
    toolchain = Toolchain()
    for name in names:
        _add(toolchain, name)
    toolchain.before_own_python = _prefers_the_hosts_python(toolchain, started)
    if any(map(_INDIRECT.fullmatch, names)):
        for name in _BUILD_TOOLS:
            _add(toolchain, name)
    order = [Path(entry) for entry in os.get_exec_path()]
    toolchain.path.sort(key=lambda folder: order.index(folder) if folder in order else -1)
    if "uv" in toolchain.programs:
        data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
        for python in Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python").glob(
            "*/bin/python3"
        ):
            toolchain.path.append(python.parent)
            _show(toolchain, python)
    return toolchain


def usual_program(toolchain: Toolchain, name: str, folders: Iterable[Path]) -> Path | None:
    """What a command that starts `name` gets where no version is pinned. It blocks."""
    first = [folder.expanduser() for folder in folders if folder.expanduser().is_absolute()]
    own = [Path(sys.prefix)] if not toolchain.before_own_python else []
    path = [*(folder / "bin" for folder in (*first, *own)), *toolchain.path, *SYSTEM_PATH]
    found = shutil.which(name, path=os.pathsep.join(map(str, path)))
    return Path(found) if found else None


def _add(toolchain: Toolchain, name: str) -> None:
    if name not in toolchain.programs and (program := _locate(name)):
        toolchain.programs[name] = program
        if "/" not in name and not _is_system(program) and program.parent not in toolchain.path:
            toolchain.path.append(program.parent)
        _show(toolchain, program)
        if name == "java" and (java_home := os.environ.get("JAVA_HOME")):
            toolchain.env["JAVA_HOME"] = java_home
            _show(toolchain, Path(java_home, "bin/java"))
    for companion in _COMPANIONS.get(Path(name).name, ()):
        if companion not in toolchain.programs and _locate(companion):
            _add(toolchain, companion)


def _locate(name: str) -> Path | None:
    """A relative path names a file of the project, which the host must not look for."""
    folders = os.pathsep.join(entry for entry in os.get_exec_path() if entry.startswith("/"))
    found = shutil.which(name, path=folders) if name.startswith("/") or "/" not in name else None
    return _behind_shim(Path(found)) if found else None


@cache
def _behind_shim(program: Path) -> Path | None:
    """pyenv, rbenv, asdf, mise, Volta and their kind all answer `which`."""
    root = program.parent.parent
    if program.parent.name != "shims" and root.name != ".volta":
        return program
    name = root.name.lstrip(".")
    if not (manager := shutil.which(name, path=f"{root}/bin:{root}/libexec") or shutil.which(name)):
        return program
    with suppress(OSError, subprocess.SubprocessError):
        answer = subprocess.run([manager, "which", program.name], cwd="/", capture_output=True, timeout=30)
        if not answer.returncode:
            return Path(os.fsdecode(answer.stdout).strip())
    return None


def _show(toolchain: Toolchain, program: Path) -> None:
    if program in toolchain.shown or not program.is_file():
        return
    toolchain.shown.add(program)
    real = program.resolve()
    for path in (program, real):
        if not _is_system(path):
            toolchain.shown.update(_installation(toolchain, path))
    if real.name == "rustup" or (program.name == "cargo" and program.with_name("rustup").exists()):
        home = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
        toolchain.shown.update([program.parent, home])
        toolchain.env |= {"RUSTUP_HOME": str(home), "RUSTUP_AUTO_INSTALL": "0"}
        toolchain.env |= {name: os.environ[name] for name in ["RUSTUP_TOOLCHAIN"] if name in os.environ}
    if program.name == "mvn":  # Debian's own settings are in /etc
        files = [Path("/etc/maven", name) for name in ("settings.xml", "toolchains.xml")]
        toolchain.shown.update(file for file in files if not file_holds_credential(file))
    with suppress(OSError), real.open("rb") as file:
        # pip starts a script through `sh` when its interpreter's path is long or has a space.
        start = re.match(
            rb"#!(?:/bin/sh\n'''exec' ['\"]?(/[^'\"\n]+?)['\"]? \"| *\S*/env +(?:-S +)?(\S+)| *(/\S+))",
            file.read(1024),
        )
        if start and start[2]:
            _add(toolchain, os.fsdecode(start[2]))
        elif start:
            _show(toolchain, Path(os.fsdecode(start[1] or start[3])))


def _installation(toolchain: Toolchain, program: Path) -> Iterator[Path]:
    prefix = program.parent.parent
    if "node_modules" in program.parts:
        packages = Path(*program.parts[: program.parts.index("node_modules") + 1])
        toolchain.folders.add(packages)
        yield packages
    elif program.parent.name == program.name and not Path.home().is_relative_to(program.parent):
        toolchain.folders.add(program.parent)
        yield program.parent  # unpacked into a folder of its own name, as pnpm and .NET are
    elif prefix == Path.home() / ".local":
        if packages_of_user := list(prefix.glob("lib/python*")):  # from `pip install --user`
            toolchain.env["PYTHONUSERBASE"] = str(prefix)
            yield from packages_of_user
    elif program.parent.name == "bin" and not Path.home().is_relative_to(prefix):
        toolchain.folders.update([prefix, program.parent])
        if (prefix / "conda-meta").is_dir():
            yield from (part for part in prefix.iterdir() if not _NOT_OF_CONDA.fullmatch(part.name))
        signs = [parts for sign, parts in _PARTS_BY_SIGN.items() if (prefix / sign).exists()]
        yield from (prefix / part for parts in (_PARTS, *signs) for part in parts)


def _prefers_the_hosts_python(toolchain: Toolchain, started: list[list[str]]) -> bool:
    """The bot's Python serves, unless the operator chose another or it lacks a module that a command runs."""
    own, base = Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve()
    for name, *arguments in started:
        program = toolchain.programs.get(name)
        if not program or "/" in name or not (own / "bin" / name).exists():
            continue
        runs_module = name.startswith("python") and arguments[:1] == ["-m"] and arguments[1:]
        if runs_module and not importlib.util.find_spec(arguments[1].partition(".")[0] or "sys"):
            toolchain.path.append(program.parent)
            return True
        if not _is_system(program) and program.parent.parent.resolve() not in (own, base):
            return True
    return False


def _is_system(path: Path) -> bool:
    return str(path.parent) in SYSTEM_PATH or (
        path.resolve() == path and any(map(path.is_relative_to, SYSTEM))
    )
