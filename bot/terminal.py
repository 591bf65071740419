"""`chat` and `run`: the engine and the terminal adapter in one process."""

import asyncio
import getpass
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from rich.console import Console

from adapters.terminal.keyboard import Keyboard
from adapters.terminal.screen import Screen
from bot.configuration import require_model
from bot.settings import Settings
from bot.wiring import open_services
from core.agents.models import Models
from core.chat.access import Access
from core.engine.reception import Reception
from core.engine.services import Services
from core.engine.worker import Engine
from core.flow.run import Ended
from core.store.documents import Record


@dataclass(frozen=True)
class Terminal:
    keyboard: Keyboard
    services: Services

    async def latest(self) -> Record | None:
        thread = await self.services.store.thread(self.keyboard.address.key)
        return await self.services.store.record(thread.run if thread else None)

    async def do(self, task: str, *, yes: bool, ask: bool = True) -> Record | None:
        await self.keyboard.say(task)
        await self.keyboard.decide(yes=yes, ask=ask)
        return await self.latest()


@asynccontextmanager
async def open_terminal(
    settings: Settings, console: Console, models: Models | None = None
) -> AsyncIterator[Terminal]:
    """One thread. Closing it stops an unfinished run, since no other process would go on with that."""
    if models is None:
        require_model(settings)
    screen = Screen(console, settings.data_dir / "files")
    async with open_services(settings, {"terminal": screen}, own_queue=True, models=models) as services:
        reception = Reception(services)
        keyboard = Keyboard(screen, reception, services.store.lanes.busy, getpass.getuser())
        services.access = Access()  # Whoever has the terminal has the settings too.
        services.progress = keyboard.show_progress
        terminal = Terminal(keyboard, services)
        engine = asyncio.create_task(Engine(services).run())
        caller = asyncio.current_task()
        assert caller
        engine.add_done_callback(lambda _: engine.cancelled() or caller.cancel())
        try:
            yield terminal
        finally:
            record = await terminal.latest()
            if record and not isinstance(record.run.state, Ended) and not engine.done():
                await keyboard.say("stop")
            await reception.aclose()
            engine.cancel()
            await asyncio.wait([engine])
            if not engine.cancelled():
                engine.result()


async def chat(settings: Settings, console: Console, *, yes: bool) -> None:
    async with open_terminal(settings, console) as terminal:
        console.print(
            "Type a task or a question. `help` lists the commands. Ctrl-D leaves; Ctrl-C stops and leaves."
        )
        while (line := await terminal.keyboard.read("> ")) is not None and line.lower() not in (
            "exit",
            "quit",
        ):
            if line:
                await terminal.do(line, yes=yes)
