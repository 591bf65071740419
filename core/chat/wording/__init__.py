"""The bot's fixed wording, in English and Spanish."""

import re
import tomllib
from functools import cache
from importlib.resources import files

LANGUAGES = ("en", "es")


def language_for(named: str) -> str:
    """The wording nearest to the language that a model named."""
    return "es" if re.match(r"es\b|es_|spa|espa|castel", named.strip().lower()) else "en"


@cache
def phrases(language: str) -> dict[str, str]:
    tables = tomllib.loads(files(__name__).joinpath(f"{language}.toml").read_text(encoding="utf-8"))
    return {f"{table}.{key}": text for table, entries in tables.items() for key, text in entries.items()}


class Words:
    def __init__(self, language: str) -> None:
        self.language = language

    def __call__(self, key: str, /, **values: object) -> str:
        return phrases(self.language)[key].format(**values)


def code(text: str) -> str:
    """A Markdown code span that nothing in the text can end."""
    fence = "`" * (_longest_ticks(text) + 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{' '.join(text.splitlines())}{padding}{fence}"


def code_block(text: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}{language}\n{text.strip(chr(10))}\n{fence}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
