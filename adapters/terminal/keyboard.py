"""Turns what is typed in a terminal into events, and waits for the bot between turns."""

import asyncio
import secrets
import sys
import threading
from collections.abc import Awaitable, Callable

from rich.status import Status
from rich.text import Text

from adapters.terminal.screen import Screen
from core.chat.decisions import Token
from core.chat.events import Address, Click, Message, Person
from core.chat.platform import Reception
from core.flow.run import Choice

POLL = 0.02


class Keyboard:
    def __init__(
        self, screen: Screen, reception: Reception, busy: Callable[[str], Awaitable[bool]], user: str
    ) -> None:
        self.address = Address(platform="terminal", channel=user, thread=secrets.token_hex(6))
        self._screen = screen
        self._reception = reception
        self._busy = busy
        self._person = Person(id=user, name=user)
        self._spinner = Status("", console=screen.console)

    def show_progress(self, action: str) -> None:
        self._spinner.update(Text(action))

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
        self.show_progress("Starting")
        with self._spinner:
            await self._reception.accept(event)
            while await self._busy(self.address.key):
                await asyncio.sleep(POLL)

    async def decide(self, *, yes: bool, ask: bool = True) -> None:
        """Answers checkpoints until none is open. With nobody to ask, it stops the run."""
        while buttons := self._screen.buttons:
            first, last = buttons[0], buttons[-1]
            token = Token.parse(first.token)
            if yes and token and token.choice is Choice.APPROVE:
                self._screen.console.print(Text(f"{first.label} (--yes)", style="dim"))
                answer: str | None = "y"
            else:
                middle = "".join(f"{button.label.lower()} <feedback>, " for button in buttons[1:-1])
                prompt = f"y: {first.label}, n: {last.label}, {middle}or a question > "
                answer = await self.read(prompt) if ask else None
            if answer is None:
                self._screen.console.print("Nobody answered. `--yes` approves the plan and the delivery.")
                await self.say("stop")
            elif button := {"y": first, "n": last}.get(answer.lower()):
                click = Click(
                    id=secrets.token_hex(8), author=self._person, address=self.address, token=button.token
                )
                await self._send(click)
            elif answer:
                await self.say(answer)

    async def read(self, prompt: str) -> str | None:
        """A line, or None at the end of input."""
        loop = asyncio.get_running_loop()
        line: asyncio.Queue[str] = asyncio.Queue()
        self._screen.console.print(Text(prompt, style="bold"), end="")
        # A daemon thread, because an executor's would keep the process alive until Enter is pressed.
        threading.Thread(
            target=lambda: loop.call_soon_threadsafe(line.put_nowait, sys.stdin.readline()), daemon=True
        ).start()
        typed = await line.get()
        if not (typed and sys.stdin.isatty()):
            self._screen.console.print(Text(typed.strip()))
        return typed.strip() if typed else None
