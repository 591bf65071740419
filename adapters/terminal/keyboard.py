"""Turns what is typed in a terminal into events, and waits for the bot between turns."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable

from rich.status import Status
from rich.text import Text

from adapters.terminal.lines import Lines, at_a_terminal, drop_typed_ahead
from adapters.terminal.screen import Screen, plain
from core.chat.decisions import Token
from core.chat.events import Address, Click, Message, Person
from core.chat.platform import EventSink
from core.chat.posts import Button
from core.flow.run import Choice

POLL = 0.02
YES, NO = ("y", "yes", "s", "si", "sí"), ("n", "no")
NO_APPROVAL = "Nobody answered, so the run stops. `--yes` approves the plan and the delivery."
NO_BUDGET = (
    "Nobody answered, so the run stops: `--yes` never raises a budget. To allow more, raise "
    "MASTERMIND_RUN_BUDGET_USD, or MASTERMIND_RUN_BUDGET_TOKENS for a model with no known price."
)


class Keyboard:
    def __init__(
        self, screen: Screen, reception: EventSink, busy: Callable[[str], Awaitable[bool]], user: str
    ) -> None:
        self.address = Address(platform="terminal", channel=user, thread=secrets.token_hex(6))
        self._screen = screen
        self._reception = reception
        self._busy = busy
        self._person = Person(id=user, name=user)
        self._spinner = Status("", console=screen.console)
        self._lines = Lines()

    def show_progress(self, action: str) -> None:
        self._spinner.update(plain(action))

    def waiting(self, action: str) -> Status:
        """Shows a spinner for the length of a `with`."""
        self.show_progress(action)
        return self._spinner

    async def say(self, text: str) -> None:
        """Returns once the bot has finished, or is waiting at a checkpoint."""
        self._screen.typed(self._person, text)
        await self._send(
            Message(
                id=secrets.token_hex(8),
                author=self._person,
                address=self.address,
                text=text,
                has_history=True,
                direct=True,
            )
        )

    async def _send(self, event: Message | Click) -> None:
        with self.waiting("Working"):
            await self._reception.accept(event)
            while await self._busy(self.address.key):
                await asyncio.sleep(POLL)

    async def decide(self, *, yes: bool, ask: bool = True) -> None:
        """Answers checkpoints until none is open. With nobody to ask, it stops the run."""
        while buttons := self._screen.buttons:
            first, last = buttons[0], buttons[-1]
            token = Token.parse(first.token)
            approves = token is not None and token.choice is Choice.APPROVE
            if yes and approves:
                self._screen.console.print(Text(f"{first.label} (without asking)", style="dim"))
                await self._press(first)
                continue
            drop_typed_ahead()  # What was typed before the card appeared must not decide it.
            middle = "".join(f"{button.label.lower()} <feedback>, " for button in buttons[1:-1])
            prompt = f"y: {first.label}, n: {last.label}, {middle}or a question > "
            answer = await self.read(prompt) if ask else None
            if answer is None:
                self._screen.console.print(Text(NO_APPROVAL if approves else NO_BUDGET))
                await self.say("stop")
            elif answer.lower() in YES + NO:
                await self._press(first if answer.lower() in YES else last)
            elif answer:
                await self.say(answer)

    async def _press(self, button: Button) -> None:
        await self._send(
            Click(id=secrets.token_hex(8), author=self._person, address=self.address, token=button.token)
        )

    async def read(self, prompt: str) -> str | None:
        """A line, or None at the end of input."""
        console, line = self._screen.console, None
        console.print(Text(prompt, style="bold"), end="", soft_wrap=True)
        try:
            line = await self._lines.read()
        finally:
            if line is None or not at_a_terminal():  # Otherwise the terminal has echoed it.
                console.print(plain(line or ""))
        return line
