"""Buttons, and the tokens in them that name one choice at one checkpoint of one run."""

import re
from dataclasses import dataclass
from typing import Literal

from core.chat.posts import Button, Form
from core.chat.wording import LANGUAGES, Words
from core.flow.run import Choice, Waiting

YES = (Choice.APPROVE, Choice.CONTINUE)
NO = (Choice.REJECT, Choice.STOP)
_TOKEN = re.compile(rf"([0-9a-f]+):(\d+):({'|'.join(Choice)}):({'|'.join(LANGUAGES)})")


@dataclass(frozen=True)
class Token:
    run: str
    number: int
    choice: Choice
    language: str

    def __str__(self) -> str:
        return f"{self.run}:{self.number}:{self.choice}:{self.language}"

    @classmethod
    def parse(cls, text: str) -> "Token | None":
        found = _TOKEN.fullmatch(text)
        return cls(found[1], int(found[2]), Choice(found[3]), found[4]) if found else None


def buttons(run: str, waiting: Waiting, words: Words) -> tuple[Button, ...]:
    def style(choice: Choice) -> Literal["primary", "plain", "danger"]:
        return "primary" if choice in YES else "danger" if choice in NO else "plain"

    return tuple(
        Button(
            label=words(f"choice.{choice}"),
            token=str(Token(run, waiting.number, choice, words.language)),
            style=style(choice),
        )
        for choice in waiting.choices
    )


def token_meaning(choice: Choice, tokens: tuple[str, ...]) -> str | None:
    """The button of a card that a reaction's yes or no stands for."""
    alike = YES if choice in YES else NO
    return next((text for text in tokens if (token := Token.parse(text)) and token.choice in alike), None)


def form_for(text: str) -> Form | None:
    token = Token.parse(text)
    if token is None or token.choice is not Choice.REVISE:
        return None
    words = Words(token.language)
    return Form(title=words("form.title"), label=words("form.label"), submit=words("form.submit"))
