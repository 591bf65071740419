"""The bot under test: inside the test's event loop, or as the real command in a process of its own."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from bot.commands.serve import serve
from bot.settings.loading import load_settings
from core.models.litellm_setup import load_litellm

COMMAND = str(Path(sys.executable).with_name("mastermind"))


class Bot:
    """`serve`, in this process, which spares each test the import of LiteLLM."""

    def __init__(self, chat, monkeypatch):
        self._chat = chat
        self._monkeypatch = monkeypatch
        self._task = None

    async def start(self, toml=None, **settings):
        """Keywords are MASTERMIND_ settings in lower case, or whole variable names. None unsets one."""
        for name, value in settings.items():
            self._monkeypatch.setenv(
                name if name.isupper() else f"MASTERMIND_{name.upper()}", str(value or "")
            )
        if toml is not None:
            Path("mastermind.toml").write_text(toml)
        await asyncio.to_thread(load_litellm)  # Or the first test would spend its patience on that.
        self._task = asyncio.create_task(serve(load_settings()))
        connected = asyncio.create_task(self._chat.until(lambda: self._chat.connections, timeout=90))
        await asyncio.wait([self._task, connected], return_when=asyncio.FIRST_COMPLETED)
        if self._task.done():
            connected.cancel()
            failed, self._task = self._task, None
            failed.result()
        await connected

    async def stop(self):
        task, self._task = self._task, None
        if task:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
            await self._chat.until(lambda: not self._chat.connections)

    async def restart(self, **settings):
        await self.stop()
        await self.start(**settings)


async def mastermind(*arguments, stdin="", env=None):
    """Runs the command to its end. Returns its status, output and error output."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        COMMAND, *map(str, arguments), stdin=pipe, stdout=pipe, stderr=pipe, env=os.environ | (env or {})
    )
    try:
        out, err = await process.communicate(stdin.encode())
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    return process.returncode, out.decode(), err.decode()


class Replica:
    """`mastermind serve` as a process. Use as `async with`."""

    def __init__(self, log, *arguments, env=None):
        self.log = log
        self._arguments = arguments
        self._env = os.environ | (env or {})

    async def __aenter__(self):
        with self.log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                COMMAND, "serve", *self._arguments, stdout=log, stderr=log, env=self._env
            )
        return self

    async def end(self, number=signal.SIGKILL):
        if self.process.returncode is None:
            self.process.send_signal(number)
        return await self.process.wait()

    async def __aexit__(self, *_):
        await self.end()
