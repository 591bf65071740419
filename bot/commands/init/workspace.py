"""The workspace's part of `init`: its questions, its table in `mastermind.toml`, and a trial."""

import asyncio
import json
import os
import re
import tempfile
import tomllib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from adapters.terminal.lines import at_a_terminal
from bot.commands.doctor.report import show_findings
from bot.commands.doctor.workspaces import examine_workspace
from bot.commands.init.interview import Interview
from bot.commands.init.suggestions import Commands, suggest
from bot.settings.loading import CONFIG_FILE, ENV_FILE, SetupError, load_settings, read_text
from core.chat.events import digest
from core.workspace.copies.disk import write_atomically
from core.workspace.git.program import git
from core.workspace.git.remote import is_url, operator_environment
from core.workspace.values import WorkspaceError

SOURCE, CHECK = "MASTERMIND_WORKSPACE", "MASTERMIND_CHECK"


@dataclass(frozen=True)
class Chosen:
    source: str
    name: str = ""
    """Empty where the source holds a password, which belongs in `.env`."""
    commands: Commands | None = None
    """None where the file has the workspace already. Its table is then left as it is."""
    forge: dict[str, str] = field(default_factory=dict)


class WorkspaceQuestions:
    def __init__(self, interview: Interview) -> None:
        self._interview = interview
        named = os.environ.get("MASTERMIND_CONFIG") or interview.present.get("MASTERMIND_CONFIG")
        self.file = Path(named or CONFIG_FILE).expanduser()
        self._text = read_text(self.file) if self.file.exists() else ""
        try:
            table = tomllib.loads(self._text)
        except tomllib.TOMLDecodeError as error:
            raise SetupError(f"{self.file} is not valid TOML: {error}. Nothing was written.") from None
        self._default, self._tables = table.get("workspace", ""), table.get("workspaces", {})
        named_tables = isinstance(self._tables, dict) and all(
            isinstance(config, dict) for config in self._tables.values()
        )
        if not (named_tables and isinstance(self._default, str)):
            raise SetupError(
                f"In {self.file}, name each workspace's table [workspaces.NAME]. Nothing was written."
            )
        if table.get("workspace") == "":
            raise SetupError(f'Remove the line `workspace = ""` from {self.file}. Nothing was written.')
        self._sources = {
            name: _absolute(config.get("source", ""), self.file.parent)
            for name, config in self._tables.items()
        }

    def ask(self) -> Chosen | None:
        interview = self._interview
        here = str(Path.cwd()) if Path(".git").exists() else ""
        question = "Repository, folder or git URL"
        typed = interview.ask(SOURCE, question, suggested=self._default or here, validator=self._problem)
        if not typed:
            return None
        source = self._sources.get(typed) or _absolute(typed, Path.cwd())
        if typed not in self._sources and re.match(r"https?://[^/]*@", source):
            interview.ask(CHECK, "Command that checks a change")
            return Chosen(source)
        known = [name for name in (typed, *self._sources) if self._sources.get(name) == source]
        name = known[0] if known else self._new_name(source)
        interview.answers[SOURCE] = "" if self._default in ("", name) else name
        if known:
            # Asked all the same, so that piped answers keep their places.
            interview.ask(CHECK, f"Command that checks a change, if not the one in {self.file}")
            return Chosen(source, name)
        suggested = _suggest(source)
        suggested = suggested._replace(check=interview.present.get(CHECK) or suggested.check)
        interview.answers[CHECK] = ""
        return Chosen(source, name, self._ask_commands(suggested))

    def write(self, chosen: Chosen) -> None:
        text = self._text if self._default else f"workspace = {_quoted(chosen.name)}\n{self._text}"
        if chosen.commands:
            source = "." if chosen.source == str(self.file.resolve().parent) else chosen.source
            values = {"source": source, **chosen.commands._asdict(), **chosen.forge}
            lines = [f"{key} = {_quoted(value)}\n" for key, value in values.items() if value]
            text = f"{text.rstrip()}\n\n[workspaces.{chosen.name}]\n{''.join(lines)}"
        elif chosen.forge and "forge_url" not in self._tables[chosen.name]:
            lines = [f"{key} = {_quoted(value)}" for key, value in chosen.forge.items()]
            self._interview.say(f"Add {' and '.join(lines)} to [workspaces.{chosen.name}].", "yellow")
        if text == self._text:
            return
        try:
            mode = self.file.stat().st_mode & 0o777 if self.file.exists() else 0o644
            write_atomically(self.file.resolve(), text.encode(), mode)
        except OSError as error:
            raise SetupError(f"Cannot write {self.file}: {error.strerror}. Check its folder.") from None
        self._interview.say(f"Wrote the workspace `{chosen.name}` to {self.file}.", "green")

    def try_out(self, chosen: Chosen) -> None:
        while chosen.commands and any(chosen.commands) and not self._passes(chosen.name):
            if not (at_a_terminal() and self._interview.confirm("Try other commands?")):
                self._interview.say(f"Correct `setup` or `check` in {self.file}.", "yellow")
                return
            chosen = replace(chosen, commands=self._ask_commands(chosen.commands))
            self.write(chosen)

    def _passes(self, name: str) -> bool:
        self._interview.say("\nTrying the commands in the sandbox. Ctrl-C skips this.", "bold")
        try:
            settings = load_settings()
        except SetupError as error:
            self._interview.say(f"{error} Correct that, here or in {ENV_FILE}.", "yellow")
            return True
        findings = [("Workspace", examine_workspace(settings, settings.workspaces[name]))]
        return not asyncio.run(show_findings(findings, settings, self._interview.console))["FAIL"]

    def _ask_commands(self, suggested: Commands) -> Commands:
        interview, setup = self._interview, suggested.setup
        check = interview.choose("Command that checks a change", suggested.check)
        if at_a_terminal():  # from a pipe, a further question would shift every later answer
            interview.say("The check has no network, so `setup` installs what it needs.")
            setup = interview.choose("Command that installs dependencies", setup)
        return Commands(setup, check)

    def _problem(self, source: str) -> str | None:
        if is_url(source) or source in self._sources or os.path.isdir(os.path.expanduser(source)):  # noqa: PTH111, PTH112
            return None
        return "There is no such folder. Give a folder, a repository or a git URL."

    def _new_name(self, source: str) -> str:
        if source == _absolute(self._interview.present.get(SOURCE, ""), Path.cwd()):
            return f"default-{digest(source)[:6]}"  # its lessons and waiting runs are stored under this name
        last = re.split("[/:]", source.rstrip("/"))[-1].removesuffix(".git")
        name = re.sub(r"[^A-Za-z0-9_]+", "-", last).strip("-") or "project"
        return f"{name}-{digest(source)[:6]}" if name in self._sources else name


def _absolute(source: str, folder: Path) -> str:
    return source if not source or is_url(source) else str((folder / os.path.expanduser(source)).resolve())  # noqa: PTH111


def _suggest(source: str) -> Commands:
    with suppress(OSError, WorkspaceError):  # it only saves typing, and the trial names the cause
        if not is_url(source):
            return suggest(Path(source))
        with tempfile.TemporaryDirectory() as folder:
            clone = ("clone", "--quiet", "--depth=1", "--", source, ".")
            asyncio.run(git(Path(folder), *clone, env=operator_environment()))
            return suggest(Path(folder))
    return Commands()


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
