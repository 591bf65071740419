"""The part of a file that tells a test runner, or another of the check's tools, what to do."""

import ast
import configparser
import posixpath
import re
import tomllib
from collections.abc import Callable, Set
from contextlib import suppress
from functools import partial
from typing import Any

from core.workspace.checks.steps import package

_JS_RUNNERS = {"jest", "mocha", "ava", "vitest", "tap"}
_RUNNER_FILE = re.compile(
    r"\.mocharc.*|mocha\.opts|(jest|vitest|ava|playwright|cypress)\.(config|workspace)\..*|karma\.conf\..*"
    r"|\.taprc|phpunit\.xml(\.dist)?|\.rspec|nextest\.toml|CTestCustom\.cmake(\.in)?|sitecustomize\.py"
)
_TOOL_FILES = {
    "nox": r"noxfile\.py",
    "just": r"\.?[Jj]ustfile",
    "task": r"Taskfile\.ya?ml",
    "rake": r"Rakefile",
    "vitest": r"vite\.config\..*",
    "eslint": r"\.eslint(rc.*|ignore)|eslint\.config\..*",
    "tsc": r"tsconfig.*\.json",
    "mypy": r"\.?mypy\.ini",
    "ruff": r"\.?ruff\.toml",
    "flake8": r"\.flake8",
    "pre-commit": r"\.pre-commit-config\.yaml",
}
_BUILD_FILE = re.compile(r"CMakeLists\.txt|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|meson\.build")
_TEST_SWITCH = re.compile(
    r".*(WILL_FAIL|DISABLED +(?i:true|on|1)|SKIP_RETURN_CODE|(PASS|SKIP)_REGULAR_EXPRESSION|should_fail"
    r"|skipTests|maven\.test\.|[tT]estFailureIgnore|ignoreFailures|<excludedGroups>|excludeTags"
    r"|\b((doc)?test|autotests) *= *false).*"
)
_PYTEST_HOOK = re.compile(
    r"collect_ignore.*|pytest_(collect\w*|ignore_collect|pycollect\w+|runtest\w*|pyfunc_call|sessionfinish"
    r"|cmdline_main|report_teststatus)"
)
_INSTALLERS = {"uv", "poetry", "pdm", "hatch", "setuptools", "pixi"}
_HARMLESS = {"deps", "extras", "dependency_groups", "requires", "markers", "minversion", "description"}
"""Keys that cannot make a failing test pass."""


def reader(path: str, tools: Set[str]) -> Callable[[str], object] | None:
    """What gives a file's settings from its text, if such a file can hold any. `tools` are the check's."""
    name = posixpath.basename(path)
    if _RUNNER_FILE.fullmatch(name) or any(
        re.fullmatch(pattern, name) for tool, pattern in _TOOL_FILES.items() if tool in tools
    ):
        return str.split
    if _BUILD_FILE.fullmatch(name):
        return lambda text: [line.strip() for line in text.splitlines() if _TEST_SWITCH.match(line)]
    sections = {
        "pytest",
        *tools,
        *(("testenv", "env_run_base", "env") if "tox" in tools else ()),
    } - _INSTALLERS
    match name:
        case "conftest.py":
            return _hooks
        case "package.json":
            keys = _JS_RUNNERS | ({"c8", "nyc"} & tools)
            return lambda text: {key: value for key, value in package(text).items() if key in keys}
        case "pyproject.toml" | "pytest.toml" | ".pytest.toml" | "tox.toml":
            return partial(_toml, sections=sections)
        case "pytest.ini" | ".pytest.ini" | "tox.ini" | "setup.cfg":
            return partial(_ini, sections=sections)
    return None


def _hooks(text: str) -> object:
    """Fixtures are tests' own business."""
    try:
        body = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return _PYTEST_HOOK.findall(text)  # written for a newer Python, perhaps
    return [ast.dump(node) for node in body if any(map(_names_hook, ast.walk(node)))]


def _names_hook(node: ast.AST) -> bool:
    name = node.id if isinstance(node, ast.Name) else node.name if isinstance(node, ast.FunctionDef) else ""
    return bool(_PYTEST_HOOK.fullmatch(name))


def _toml(text: str, sections: Set[str]) -> object:
    with suppress(ValueError, RecursionError, AttributeError):
        document = tomllib.loads(text)
        tables = document.get("tool", document)
        scripts = {
            "pdm": tables.get("pdm", {}).get("scripts"),
            "hatch": {
                name: env.get("scripts") for name, env in tables.get("hatch", {}).get("envs", {}).items()
            },
        }
        return _pruned({name: table for name, table in tables.items() if name in sections} | scripts)
    return text


def _ini(text: str, sections: Set[str]) -> object:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return text
    return _pruned(
        {
            name: {key: value.split() for key, value in parser.items(name)}
            for name in parser.sections()
            if re.split(r"[:-]", name.removeprefix("tool:"))[0] in sections
        }
    )


def _pruned(table: dict[str, Any]) -> dict[str, Any]:
    kept = {
        key: _pruned(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if key not in _HARMLESS
    }
    return {key: value for key, value in kept.items() if value not in ({}, None)}
