"""Follows a check's command into the scripts and make targets that it runs."""

import json
import posixpath
import re
import shlex
from collections.abc import Awaitable, Callable, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

_LAUNCHERS = re.compile(
    r"\w+=.*|-.*|\d+[smh]?|if|then|else|do|!|\{|env|exec|time|timeout|nice|xvfb-run|cross-env|source|\.|run|uv"
    r"|poetry|pdm|pipenv|hatch|bundle|npx|coverage|c8|nyc|(ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|ruby|perl|php"
)
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all")
_CONFIG_OPTIONS = ("--config", "--config-file", "--rcfile", "--justfile")
_CONFIGURED_BY_C = ("pytest", "tox", "jest", "vitest", "eslint", "phpunit")
_SYNTAX_ONLY = re.compile(r"\b((ba|z|da)?sh -n|node (-c|--check)|(ruby|perl) -w?c|php -l)\b")
_TOOLING = re.compile(r"test|spec|check|lint|verif|valid|build|(\b|_)(ci|run|all|tools?|scripts?|hack)(\b|_)")
_MOST_STEPS = 500


@dataclass
class Reach:
    """What a command comes to, as far as reading it can tell."""

    words: set[str] = field(default_factory=set)
    """Every word of every step, without its folders. The tools are among them."""
    programs: set[str] = field(default_factory=set)
    """The workspace's files that are run, or named as configuration."""
    modules: set[str] = field(default_factory=set)
    """Where Python would find a module of `python -m`, before the installed one."""
    scripts: dict[str, dict[str, str]] = field(default_factory=dict)
    """By the path of a package.json or Makefile, its scripts or targets that are run."""


async def follow(command: str, files: Container[str], read: Callable[[str], Awaitable[str]]) -> Reach:
    reach, pending = Reach(), [("", command)]
    seen: set[tuple[str, str]] = set()
    while pending and len(seen) < _MOST_STEPS:
        if (item := pending.pop()) in seen:
            continue
        seen.add(item)
        folder, text = item
        for words in _steps(text):
            reach.words.update(map(posixpath.basename, words))
            program, *arguments = _without_launchers(words)
            if program == "cd" and arguments:
                folder = _join(folder, arguments[0])
                continue
            reach.modules.update(_join(folder, name) for name in _after(words, "-m"))
            name = posixpath.basename(program)
            if name in ("make", "gmake"):
                place = _join(folder, next(_after(words, "-C"), ""))
                names = (*_after(words, "-f"), "GNUmakefile", "makefile", "Makefile")
                if path := next((path for name in names if (path := _join(place, name)) in files), ""):
                    recipes = _recipes(await read(path), arguments)
                    reach.scripts.setdefault(path, {}).update(recipes)
                    pending += [(place, line) for recipe in recipes.values() for line in recipe.splitlines()]
            elif name in _PACKAGE_MANAGERS:
                place = _join(folder, next(_after(words, "--prefix", "-C", "--dir", "--cwd"), ""))
                path = _join(place, "package.json")
                scripts = _scripts(await read(path), arguments)
                reach.scripts.setdefault(path, {}).update(scripts)
                pending += [(place, script) for script in scripts.values()]
            elif not _SYNTAX_ONLY.search(" ".join(words)):
                options = (*_CONFIG_OPTIONS, "-c") if name in _CONFIGURED_BY_C else _CONFIG_OPTIONS
                reach.programs.update(_join(folder, word) for word in _after(words, *options))
                path = _join(folder, program)
                # What a script runs in its turn is as likely the program under test.
                if path in files and (text == command or _TOOLING.search(path.lower())):
                    reach.programs.add(path)
                    pending += [(folder, await read(path))] if is_shell(path) else []
                elif " " in program:  # as in `bash -c "…"`
                    pending.append((folder, program))
    return reach


def is_shell(path: str) -> bool:
    return posixpath.splitext(path)[1] in ("", ".sh", ".bash", ".zsh")


def package(text: str) -> dict[str, Any]:
    """A package.json, or nothing if it is none."""
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    return {}


def _steps(text: str) -> Iterator[list[str]]:
    for line in text.replace("\\\n", " ").splitlines()[:_MOST_STEPS]:
        lexer = shlex.shlex(line[:2000], posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words: list[str] = []
        with suppress(ValueError):
            for word in lexer:
                if word.strip(";&|()"):
                    words += word.split("=", 1) if word.startswith("--") else [word]
                elif words:
                    yield words
                    words = []
        if words:
            yield words


def _without_launchers(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        launcher = _LAUNCHERS.fullmatch(word) or _LAUNCHERS.fullmatch(word.rpartition("bin/")[2])
        if not launcher and words[index - 1 : index] not in (["-W"], ["-X"], ["--with"]):
            return words[index:]
    return words[-1:]


def _after(words: list[str], *options: str) -> Iterator[str]:
    return (value for option, value in pairwise(words) if option in options)


def _join(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def _scripts(text: str, arguments: list[str]) -> dict[str, str]:
    scripts = package(text).get("scripts")
    asked = {"test" if word == "t" else word for word in arguments}
    names = {prefix + name for name in asked for prefix in ("", "pre", "post")}
    groups = tuple(name.rstrip("*") for name in asked if name.endswith("*"))
    return {
        name: str(script)
        for name, script in (scripts.items() if isinstance(scripts, dict) else ())
        if name in names or name.startswith(groups)
    }


def _recipes(text: str, arguments: list[str]) -> dict[str, str]:
    """Of the goals and their prerequisites, with simple variables filled in."""
    text = text.replace("\\\n", " ")
    values = dict(re.findall(r"^(?:export )?(\w+) *[:?]*= *(.*)$", text, re.MULTILINE)) | {"MAKE": "make"}
    for _ in range(2):
        text = re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], found[0])[:500], text[: 2**19])
    rules: dict[str, tuple[list[str], list[str]]] = {}
    for targets, needs, recipe in re.findall(
        r"^([^\s#:=][^:=\n]*)::?(?!=)(.*)((?:\n\t.*|\n#.*|\n(?=\n))*)", text, re.MULTILINE
    ):
        needs, _, inline = needs.partition("#")[0].partition(";")
        lines = [line.strip().lstrip("@") for line in (inline, *recipe.splitlines())]
        for target in targets.split():
            rule = rules.setdefault(target, ([], []))
            rule[0].extend(needs.split())
            rule[1].extend(line for line in lines if line and not line.startswith(("#", "echo ")))
    default = [target for target in rules if not target.startswith(".")][:1]
    pending, recipes = [word for word in arguments if word in rules] or default, {}
    while pending:
        if (target := pending.pop()) in rules and target not in recipes:
            recipes[target] = "\n".join(rules[target][1])
            pending += rules[target][0]
    return recipes
