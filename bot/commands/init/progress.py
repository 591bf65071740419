"""Shows what `init` is trying, and how each trial went."""

from adapters.terminal.screen import plain
from bot.commands.doctor.report import show_finding
from bot.commands.doctor.verdicts import Verdict
from bot.commands.doctor.workspaces import diagnosis_of
from bot.commands.init.interview import Interview
from bot.settings.fields import Settings
from bot.settings.loading import secrets_in
from core.chat.redaction import Redactor


class Progress:
    """What a model or a command wrote is shown as plain text, without secrets."""

    def __init__(self, interview: Interview, settings: Settings) -> None:
        self._interview = interview
        self.status = interview.console.status("Fetching the repository")
        self.redactor = Redactor(secrets_in(settings))

    def say(self, text: str, style: str = "") -> None:
        self._interview.say(self.redactor.text(text), style)

    def show_action(self, text: str) -> None:
        self.status.update(plain(self.redactor.text(text).partition("\n")[0][:100]))

    def show_verdict(self, verdict: Verdict) -> None:
        show_finding(diagnosis_of(verdict), self.redactor, self._interview.console)
