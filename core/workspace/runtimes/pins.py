"""Reads the versions that a project's files pin."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from core.flow.file_kinds import kind_of
from core.workspace.runtimes.tools import TOOLS, tool_named

FILES = {
    "mise.toml": "",
    ".mise.toml": "",
    ".tool-versions": "",
    ".python-version": "python",
    ".nvmrc": "node",
    ".node-version": "node",
    ".ruby-version": "ruby",
}
"""With the one tool that each is for. Where two in a folder disagree, the first wins, as it does for mise."""
_DEEPEST, _MOST_PYTHONS = 3, 8
_ANY_VERSION = ("system", "latest", "node", "stable", "current", "default", "*")
_NODE_LTS = ("argon", "boron", "carbon", "dubnium", "erbium", "fermium", "gallium", "hydrogen", "iron", "jod")
_NODE_MAJORS = {name: 4 + 2 * index for index, name in enumerate((*_NODE_LTS, "krypton"))}
# A patch level, a gemset or a virtual environment after it leaves the version as it is.
_VERSION = re.compile(
    r"(?:(?:cpython|python|ruby|node|go|prefix|latest)[-@:]?|[v=]+)?(\d+(?:\.\d+)*)(?:\.[x*])*"
    r"(?:-?p\d+)?(?:@.*|/envs/.*)?"
)
_RANGE = re.compile(r"(\^|~[=>]?|>=)v?(\d+(?:\.\d+)*)")
_OTHER_NAME_OF_MISE = re.compile(r"(?<![^/])(\.config/mise(/config)?|\.?mise/config)\.toml$")

Version = tuple[int, ...]


class Pin(NamedTuple):
    tool: str
    version: str
    """As it is written."""
    file: str = ""
    """Empty for one from the workspace's settings."""
    further: bool = False
    """A Python that is listed after the first. Only its full name, such as `python3.10`, starts it."""

    @property
    def folder(self) -> str:
        """Where it applies: empty for the whole project, or else with a slash at its end."""
        file = _usual(self.file)
        return file[: file.rfind("/") + 1]

    @property
    def numbers(self) -> Version:
        """Empty where it is a name, such as `pypy3.10`, that only a version manager knows."""
        text = self.version.lower()
        if self.tool in TOOLS and (lowest := _RANGE.match(text)):  # Its oldest series must work.
            return numbers_in(lowest[2])[: max(TOOLS[self.tool].series, 2 * ("~" in text))]
        if self.tool == "node" and text.startswith("lts"):
            name = text[4:].strip("*")
            major = _NODE_MAJORS.get(name) if name else max(_NODE_MAJORS.values())
            return (major,) if major else ()
        if self.tool == "java":  # Any vendor's will do.
            text = re.sub(r"^[a-z-]+|[+-].*", "", text)
        return numbers_in(text)

    def allows(self, version: Version) -> bool:
        return bool(self.numbers) and version[: len(self.numbers)] == self.numbers


def numbers_in(text: str) -> Version:
    found = _VERSION.fullmatch(text[:40])
    return tuple(map(int, found[1].split("."))) if found else ()


def pin_files(paths: Iterable[str]) -> list[str]:
    """The outermost first. A test's sample project has no say."""
    names = tuple(FILES)
    found = [path for path in paths if path.endswith((*names, "config.toml")) and _name(path) in FILES]
    found = [path for path in found if path.count("/") <= _DEEPEST and kind_of(path) != "test"]
    return sorted(found, key=lambda path: (_usual(path).count("/"), names.index(_name(path)), path))


def pins_in(path: str, text: str) -> Iterator[Pin]:
    rows = [row for line in text.splitlines() if (row := line.partition("#")[0].split())]
    if tool := FILES[_name(path)]:
        listed = [
            (tool, [word.strip("'\"") for row in rows if not re.match(r"\w+=", row[0]) for word in row])
        ]
    elif path.endswith(".toml"):
        listed = list(_of_mise(text))
    else:
        listed = [(row[0], row[1:]) for row in rows]
    for name, versions in listed:
        for place, version in enumerate(versions[: _MOST_PYTHONS if tool_named(name) == "python" else 1]):
            if version.lower() not in _ANY_VERSION:
                yield Pin(tool_named(name), version, path, further=place > 0)


def _of_mise(text: str) -> Iterator[tuple[str, list[str]]]:
    try:
        tools = tomllib.loads(text, parse_float=str).get("tools")
    except tomllib.TOMLDecodeError:
        yield "mise", ["(not valid TOML)"]
        return
    for name, entry in tools.items() if isinstance(tools, dict) else ():
        entries = entry if isinstance(entry, list) else [entry]
        versions = (each.get("version") if isinstance(each, dict) else each for each in entries)
        yield name, [word for version in versions if version for word in str(version).split()]


def _name(path: str) -> str:
    return _usual(path).rpartition("/")[2]


def _usual(path: str) -> str:
    """mise also keeps a folder's file one or two folders below it."""
    return _OTHER_NAME_OF_MISE.sub("mise.toml", path)
