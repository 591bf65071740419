"""Works out a project's `setup` and check from its lock files and build files."""

import re
import shlex
import shutil
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

_TEST_GROUPS = ("test", "tests", "testing", "dev")
_TEST_FILES = ("test_*.py", "test*/test_*.py", "test*/*/test_*.py", "test*/*_test.py")
_NODE_LOCKS = (
    ("pnpm-lock.yaml", "pnpm", "install --frozen-lockfile"),
    ("yarn.lock", "yarn", "install --frozen-lockfile"),
    ("bun.lock*", "bun", "install --frozen-lockfile"),
    ("package-lock.json", "npm", "ci"),
    ("npm-shrinkwrap.json", "npm", "ci"),
)


class Commands(NamedTuple):
    setup: str = ""
    check: str = ""


# The downloads of Maven and Gradle are added to `setup` without being named.
_BUILD_FILES = (
    ("Cargo.toml", Commands("cargo fetch", "cargo test")),
    ("go.mod", Commands("go mod download", "go test ./...")),
    ("mvnw", Commands("", "./mvnw test")),
    ("pom.xml", Commands("", "mvn test")),
    ("gradlew", Commands("", "./gradlew test")),
    ("build.gradle*", Commands("", "gradle test")),
)
_CMAKE = Commands(
    "cmake -B build && cmake --build build",
    "cmake --build build && ctest --test-dir build --output-on-failure",
)
_MESON = Commands("meson setup build", "meson test -C build --print-errorlogs")


def suggest(folder: Path, root: Path | None = None) -> Commands:
    """For a project in a subfolder of `root`, whose lock files it may share. The commands run in `folder`."""
    homes = (folder, root or folder)
    # A Python or Node project's Makefile tends to call tools by paths of its author's machine.
    if scripted := _python(folder, homes) or _node(folder, homes):
        return scripted
    make = _make_check(folder)
    if built := _built(folder):
        return Commands(built.setup, make or built.check)
    cmake = _text(folder, "CMakeLists.txt")
    if cmake and (not make or re.search(r"(?i)enable_testing|include *\( *CTest", cmake)):
        return _CMAKE
    return _MESON if not make and (folder / "meson.build").is_file() else Commands("", make)


def _built(folder: Path) -> Commands | None:
    return next((commands for name, commands in _BUILD_FILES if any(folder.glob(name))), None)


def _text(folder: Path, *patterns: str) -> str:
    files = (file for pattern in patterns for file in folder.glob(pattern) if file.is_file())
    return "\n".join(file.read_text(encoding="utf-8-sig", errors="replace") for file in files)


def _make_check(folder: Path) -> str:
    makefile = _text(folder, "Makefile", "makefile", "GNUmakefile")
    targets = re.findall(r"(?m)^(test|check)\s*:(?!:?=)", makefile)
    return next((f"make {target}" for target in ("test", "check") if target in targets), "")


def _node(folder: Path, homes: Iterable[Path]) -> Commands | None:
    if not re.search(r'"test"\s*:\s*"(?!echo)', _text(folder, "package.json")):
        return None
    locked = (row[1:] for home in homes for row in _NODE_LOCKS if any(home.glob(row[0])))
    program, install = next(locked, ("npm", "install"))
    if program in ("pnpm", "yarn") and not shutil.which(program) and shutil.which("corepack"):
        program = f"corepack {program}"
    return Commands(f"{program} {install}", "bun run test" if program == "bun" else f"{program} test")


def _python(folder: Path, homes: Iterable[Path]) -> Commands | None:
    tests = _text(folder, *_TEST_FILES)
    settings = _text(folder, "pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini")
    if "pytest" not in settings and not any(any(folder.glob(pattern)) for pattern in _TEST_FILES):
        return None
    if not (settings or (folder / "setup.py").is_file()) and _built(folder):
        return None  # a few scripts beside the tests of another language
    try:
        project = tomllib.loads(_text(folder, "pyproject.toml"))
    except tomllib.TOMLDecodeError:
        project = {}
    extra = _test_group(project.get("project", {}).get("optional-dependencies", {}))
    group = _test_group(project.get("dependency-groups", {}))
    if any((home / "uv.lock").is_file() for home in homes):
        options = (f" --extra {extra}" if extra else "") + (f" --group {group}" if group else "")
        return Commands(f"uv sync{options}", "uv run pytest -q")
    if (folder / "poetry.lock").is_file():
        return Commands(f"poetry install{f' --extras {extra}' if extra else ''}", "poetry run pytest -q")
    packages = []
    if "project" in project or "build-system" in project or (folder / "setup.py").is_file():
        packages += ["-e", f".[{extra}]" if extra else "."]
    lists = ("requirements.txt", "*requirements*dev*.txt", "*requirements*test*.txt", "*-requirements.txt")
    for file in dict.fromkeys(
        file for name in (*lists, "requirements/test*.txt") for file in folder.glob(name)
    ):
        packages += ["-r", str(file.relative_to(folder))]
    packages += _members(project["dependency-groups"], group) if group else []
    if not packages and "import unittest" in tests and "pytest" not in tests + settings:
        return Commands("", _unittest_check(folder))
    install = shlex.join(packages if "pytest" in packages else [*packages, "pytest"])
    python = "python" if shutil.which("python") else "python3"
    return Commands(f"{python} -m venv .venv && .venv/bin/pip install {install}", "python -m pytest")


def _unittest_check(folder: Path) -> str:
    """Discovery enters only packages, and their relative imports need the project as the top level."""
    for name in ("tests", "test"):
        if any((folder / name).rglob("test_*.py")):
            top = " -t ." if (folder / name / "__init__.py").is_file() else ""
            return f"python -m unittest discover -s {name}{top}"
    return "python -m unittest discover"


def _test_group(names: Iterable[str]) -> str | None:
    return next((name for name in _TEST_GROUPS if name in names), None)


def _members(groups: dict[str, Any], name: str) -> list[str]:
    """Spelt out, because only a recent pip reads dependency groups."""
    others = {key: members for key, members in groups.items() if key != name}
    return [
        package
        for member in groups.get(name, ())
        for package in (
            [member] if isinstance(member, str) else _members(others, member.get("include-group"))
        )
    ]
