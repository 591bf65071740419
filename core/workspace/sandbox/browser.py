"""Lends the host's Chromium to `screenshot`, and to the browser tests of projects."""

import json
import shlex
import shutil
import sys
from base64 import b64decode
from dataclasses import dataclass
from pathlib import Path

from core.workspace.sandbox import camera
from core.workspace.sandbox.job import CommandResult
from core.workspace.sandbox.services import isolated

NO_BROWSER = "This machine has no Chromium. Install it, such as with `apt install chromium`."
CAMERA = {"camera.py": Path(camera.__file__)}
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_PAGE_SECONDS = 30
# Playwright wants the builds that its own list names, in its cache. One that `setup` downloaded stays.
_LINK_FOR_PLAYWRIGHT = """\
for list in {,*/,*/*/}node_modules/{,.pnpm/playwright-core@*/node_modules/}playwright-core/browsers.json \
  {,*/}node_modules/.bun/playwright-core@*/node_modules/playwright-core/browsers.json \
  {.,*,"$HOME"}/.venv/lib/python*/site-packages/playwright/driver/package/browsers.json; do
  [ -f "$list" ] || continue
  for revision in $(grep -A1 '"name": "chromium' "$list" | grep -o '[0-9]\\{3,\\}' | sort -u); do
    for build in "$HOME"/.cache/ms-playwright/chromium{,_headless_shell}-$revision; do
      [ ! -e "$build" ] || continue
      for program in chrome-linux{,64,-arm64}/{chrome,headless_shell} \
        chrome-headless-shell-linux{64,-arm64}/chrome-headless-shell; do
        mkdir -p "$build/${program%/*}" && ln -s "$CHROME_BIN" "$build/$program"
      done
      touch "$build/INSTALLATION_COMPLETE" "$build/DEPENDENCIES_VALIDATED"
    done
  done
done 2>/dev/null"""
_NAME_THE_LAUNCHER = """\
: "${CHROME_BIN:=$(command -v chromium)}" "${PUPPETEER_EXECUTABLE_PATH:=$CHROME_BIN}"
export CHROME_BIN PUPPETEER_EXECUTABLE_PATH"""


@dataclass(frozen=True)
class Browser:
    program: Path

    @property
    def shown(self) -> set[Path]:
        """Google's package keeps the browser beside its launcher, and Debian's launcher reads /etc."""
        real = self.program.resolve()
        beside = {real.parent} if real.with_name("resources.pak").exists() else set()
        return {self.program, Path("/etc/chromium"), Path("/etc/chromium.d"), *beside}

    @property
    def opening(self) -> str:
        """Shell lines, after which test runners find it."""
        real = f"CHROME_BIN=${{CHROME_BIN:-{shlex.quote(str(self.program))}}}"
        return "\n".join([isolated(f"{real}\n{_LINK_FOR_PLAYWRIGHT}"), _NAME_THE_LAUNCHER])

    def launcher(self, *, confined: bool) -> dict[str, bytes]:
        """Chromium's own sandbox cannot start inside another, or as root."""
        line = f'exec {shlex.quote(str(self.program))} {"--no-sandbox" * confined} "$@"'
        return {"chromium": f"#!/bin/sh\n{line}\n".encode()}

    def command_for(self, url: str, width: int, timeout: float) -> str:
        seconds = min(_PAGE_SECONDS, timeout / 2)
        arguments = shlex.join([str(self.program), url, str(width), str(seconds)])
        return f'{shlex.quote(sys.executable)} -I -S "$(command -v camera.py)" {arguments}'


@dataclass(frozen=True)
class Screenshot:
    picture: bytes  # empty if none could be taken
    remarks: str

    @property
    def loaded(self) -> bool:
        return camera.STILL_LOADING not in self.remarks


def find_browser() -> Browser | None:
    return next((Browser(Path(found).absolute()) for found in map(shutil.which, _NAMES) if found), None)


def read_screenshot(outcome: CommandResult) -> Screenshot:
    """The camera answers in one line of JSON. Any other line is from the sandbox."""
    before, _, rest = outcome.log.partition(camera.ANSWER)
    answer, _, after = rest.partition("\n")
    try:
        picture, remarks = json.loads(answer)
        return Screenshot(b64decode(picture), f"{before}{remarks}\n{after}".strip())
    except (ValueError, TypeError):
        why = "took longer than the workspace's `timeout`" if outcome.timed_out else "failed"
        return Screenshot(b"", f"The browser {why}.\n{outcome.output[-2000:]}")
