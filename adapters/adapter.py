"""What a chat platform's folder gives the bot: an `Adapter`, and the `Registration` that builds it."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, Protocol, Self, TypeVar

from pydantic import BaseModel

from core.chat.access import Access
from core.chat.platform import Gateway, Observation, Platform

if TYPE_CHECKING:
    from aiohttp import web

S = TypeVar("S", bound=BaseModel)
Handler = Callable[["web.Request"], Awaitable["web.Response"]]
Validator = Callable[[str], str | None]
"""Says what is wrong with an answer, without repeating it: it may be a secret in the wrong place."""


class Adapter(Protocol):
    """Use as `async with`, which checks its token."""

    @property
    def platform(self) -> Platform: ...

    @property
    def gateway(self) -> Gateway: ...

    @property
    def routes(self) -> Mapping[str, Handler]:
        """By path, where the platform may POST its events."""

    @property
    def default_port(self) -> int | None:
        """Set if `routes` are its only way in."""

    async def __aenter__(self) -> Self: ...

    async def __aexit__(self, *_: object) -> None: ...

    async def diagnose(self) -> list[Observation]:
        """For `doctor`. It needs no `async with`."""


class Questions(Protocol):
    """How `init` talks to the operator."""

    def say(self, text: str) -> None: ...

    def ask(
        self, name: str, question: str, *, secret: bool = False, validator: Validator | None = None
    ) -> str:
        """The answer is kept as the variable `name`."""


@dataclass(frozen=True)
class Registration(Generic[S]):
    """Its module must be quick to import, so `build` imports the platform's library."""

    name: str
    """As in `Address.platform`. In capitals, it starts the names of its variables."""
    title: str
    settings: type[S]
    token: str
    """The variable that turns it on."""
    build: Callable[[S, Access], Adapter | None]
    """None if it is off. Raises `Refused` if it is half set up."""
    set_up: Callable[[Questions], None]


def matching(pattern: str, problem: str) -> Validator:
    return lambda answer: None if re.fullmatch(pattern, answer) else problem
