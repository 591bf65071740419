"""A `setup` may install for the whole machine, which is read-only. Those installs go to HOME instead."""

import re
import shlex
from collections.abc import Iterable

from core.workspace.sandbox.command_line import simple_commands

_PIP_INSTALL = re.compile(r"(?:pip3?|(python[\d.]*) -m pip) (-\S+ )*install ")
_HAS_A_PLACE = re.compile(r"\b(venv|virtualenv|activate)\b|\s(--target|-t|--prefix|--user)\b")
_NPM_INSTALL = re.compile(r"npm .*(?<!\S)(-g|--global)\b")
_PYTEST = re.compile(r"(python[\d.]* -m )?pytest\b")
# Its links are relative, and HOME may be at another depth in each copy.
_COREPACK = """\
corepack() {
  [ "$1" = enable ] || { command corepack "$@"; return; }
  mkdir -p ~/.local/bin && command corepack "$@" --install-directory ~/.local/bin || return
  find ~/.local/bin -type l | while read -r link; do ln -sf "$(readlink -f "$link")" "$link"; done
}"""


def into_home(setup: str, checks: Iterable[str]) -> str:
    commands, lines = _commands(setup), []
    if any(map(_NPM_INSTALL.match, commands)):
        lines += ['export NPM_CONFIG_PREFIX="$HOME/.local"']
    if any(command.startswith("corepack enable") for command in commands):
        lines += [_COREPACK]
    pip = next(filter(None, map(_PIP_INSTALL.match, commands)), None)
    if pip and not _HAS_A_PLACE.search(setup):
        lines += [f"{pip[1] or 'python3'} -m venv ~/.venv && hash -r || exit"]
        if any(_PYTEST.match(command) for check in checks for command in _commands(check)):
            # The operator's own pytest would not see what is installed here.
            setup = f"( eval {shlex.quote(setup)} ) && ~/.venv/bin/pip install -q pytest"
    return "\n".join([*lines, setup])


def _commands(line: str) -> list[str]:
    return [" ".join(words) for words in simple_commands(line)]
