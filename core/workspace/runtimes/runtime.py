"""What was found for a pin, and the launchers that make commands use it."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from core.workspace.runtimes.pins import Pin
from core.workspace.runtimes.tools import programs_of

_THE_USUAL = 'exec "$(PATH=${PATH##*"${0%/*}":} command -v "${0##*/}")" "$@"'


class Runtime(NamedTuple):
    pin: Pin
    programs: Path | None
    """The folder that has them. None stands for what commands get without any pin."""
    version: str
    """Empty if there is none at all."""
    met: bool
    everywhere: bool
    """It also serves outside the pin's folder."""

    def __str__(self) -> str:
        """Such as `.nvmrc: node 99 → 20.19.0`."""
        wanted = f"{self.pin.file or 'versions'}: {self.pin.tool} {self.pin.version[:40]}"
        return f"{wanted} → {self.version}" if self.version else wanted


def main_programs(runtimes: Sequence[Runtime]) -> list[Path]:
    return [each.programs / programs_of(each.pin.tool)[0] for each in runtimes if each.programs]


def launchers(runtimes: Sequence[Runtime], root: Path) -> dict[str, bytes]:
    """Scripts by program name. As a version manager's do, each goes by the folder that it is started in."""
    cases = defaultdict(list)
    first = (each for each in runtimes if not each.pin.further)
    for runtime in sorted(first, key=lambda each: (each.everywhere, -len(each.pin.folder))):
        where = "*" if runtime.everywhere else shlex.quote(f"{root}/{runtime.pin.folder}") + "*"
        for name, line in _starts(runtime):
            cases[name].append((where, line))
    return {
        name: "\n".join(
            [
                '#!/bin/sh\ncase "$(pwd -P)/" in',
                *(f"{where}) {line};;" for where, line in rows),
                "esac",
                _THE_USUAL,
            ]
        ).encode(errors="surrogateescape")
        for name, rows in cases.items()
        if any(line for _, line in rows)
    }


def variables(runtimes: Sequence[Runtime]) -> dict[str, str]:
    """For tools that do not go by PATH alone."""
    env = {}
    for runtime in (each for each in runtimes if each.everywhere and not each.pin.further):
        if runtime.pin.tool == "java" and runtime.programs:
            env["JAVA_HOME"] = str((runtime.programs / "java").resolve().parents[1])
        # uv reads `.python-version` itself, and stops if it finds no such Python.
        if runtime.pin.tool == "python" and not (runtime.met and runtime.pin.file.endswith("-version")):
            env["UV_PYTHON"] = runtime.version
    return env


def _starts(runtime: Runtime) -> Iterator[tuple[str, str]]:
    folder, tool = runtime.programs, runtime.pin.tool
    for name in programs_of(tool):
        if folder and (folder / name).exists():
            yield name, f'exec {shlex.quote(str(folder / name))} "$@"'
        elif folder and tool == "python":  # Another Python's pytest would test the wrong version.
            module = "" if name == "python" else f"-m {name.removesuffix('3')} "
            yield name, f'exec python3 {module}"$@"'
        else:
            yield name, ""
