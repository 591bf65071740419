"""A released name from when `init` suggested no `setup`."""

from pathlib import Path

from bot.commands.init.suggestions import suggest


def suggest_check(folder: Path) -> str:
    return suggest(folder).check
