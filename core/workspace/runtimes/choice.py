"""Meets a project's pins: with what commands get anyway, from a version manager, or from conda-forge."""

import asyncio
import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cachetools import TTLCache

from core.programs import ProgramError, from_conda_forge, with_pytest
from core.workspace.config import WorkspaceConfig
from core.workspace.runtimes.installations import managed, version_of
from core.workspace.runtimes.pins import Pin
from core.workspace.runtimes.runtime import Runtime
from core.workspace.runtimes.tools import TOOLS, programs_of, tool_named
from core.workspace.sandbox.command_line import simple_commands
from core.workspace.sandbox.toolchain import Toolchain, usual_program

log = logging.getLogger(__name__)

_MOST_DOWNLOADS = 8
_SEVERAL_PYTHONS = re.compile(r"\b(tox|nox|hatch)\b|python\d\.\d")
_not_to_be_had: TTLCache[str, None] = TTLCache(256, 600)


async def choose(
    pinned: Iterable[Pin], config: WorkspaceConfig, toolchain: Toolchain, *, fetch: bool
) -> tuple[Runtime, ...]:
    """`pinned` has the pin that wins first. Without `fetch`, nothing is downloaded."""
    commands = list(filter(None, [config.setup, *config.commands, *config.gate_commands]))
    started = [words for command in commands for words in simple_commands(command)]
    tries_several = any(map(_SEVERAL_PYTHONS.search, commands))
    pins: dict[tuple[str, str, str], Pin] = {}
    for pin in (*(Pin(tool_named(name), version) for name, version in config.versions.items()), *pinned):
        if pin.tool in (*TOOLS, "mise") or any(words[0] == pin.tool for words in started):
            pins.setdefault((pin.tool, pin.folder, pin.version * pin.further), pin)
    needed = [pin for pin in pins.values() if tries_several or not pin.further]
    versions = list(dict.fromkeys(pin[:2] for pin in needed))[:_MOST_DOWNLOADS]
    runtimes = []
    for pin in pins.values():
        usual = await asyncio.to_thread(usual_program, toolchain, programs_of(pin.tool)[0], config.toolchain)
        folder, met = await _meet(pin, usual, fetch and pin[:2] in versions)
        if not (met or pin in needed):
            continue
        program = folder / programs_of(pin.tool)[0] if folder else usual
        version = await asyncio.to_thread(version_of, pin.tool, program) if program else ()
        if (
            folder
            and fetch
            and pin.tool == "python"
            and not pin.further
            and _relies_on_the_hosts_pytest(config, started)
        ):
            folder = await with_pytest(folder)
        everywhere = not pin.folder or _serves_the_root(pin, list(pins.values()), commands)
        runtimes.append(Runtime(pin, folder, ".".join(map(str, version)), met, everywhere))
    return tuple(runtimes)


async def _meet(pin: Pin, usual: Path | None, fetch: bool) -> tuple[Path | None, bool]:
    """The version's programs, or else the nearest one's, and whether it is the pinned one."""
    series = pin.numbers[: TOOLS[pin.tool].series] if pin.tool in TOOLS else ()
    for wanted in dict.fromkeys([pin, pin._replace(version=".".join(map(str, series)))]):
        if usual and wanted.allows(await asyncio.to_thread(version_of, pin.tool, usual)):
            return None, wanted == pin
        if folder := await asyncio.to_thread(managed, wanted) or await _fetched(wanted, fetch):
            return folder, wanted == pin
    return None, False


async def _fetched(pin: Pin, fetch: bool) -> Path | None:
    if not (pin.tool in TOOLS and pin.numbers):
        return None
    package, version = TOOLS[pin.tool].package, ".".join(map(str, pin.numbers))
    key = f"{package} {version}"
    try:
        prefix = await from_conda_forge(package, version, fetch=fetch and key not in _not_to_be_had)
    except ProgramError as error:
        log.warning("The pinned %s %s cannot be had. %s", pin.tool, version, error)
        prefix = _not_to_be_had[key] = None
    return prefix and prefix / "bin"


def _relies_on_the_hosts_pytest(config: WorkspaceConfig, started: Sequence[list[str]]) -> bool:
    return not config.setup and any("pytest" in (words[0], *words[2:3]) for words in started)


def _serves_the_root(pin: Pin, pins: Sequence[Pin], commands: Sequence[str]) -> bool:
    """`pytest api/tests` is meant for the Python of `api/`, unless another has as good a claim."""

    def claims(other: Pin) -> bool:
        named = re.compile(rf"(?<![\w.-]){re.escape(other.folder[:-1])}(?![\w.-])")
        competes = other.tool == pin.tool and not other.further
        return competes and (not other.folder or any(map(named.search, commands)))

    rivals = [other for other in pins if claims(other)]
    return pin in rivals and all(other.folder and other.version == pin.version for other in rivals)
