"""A bot as a process of its own, between a Slack stand-in and a model stand-in."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import psutil

from benchmarks.repository import USUAL_FILES, make_repository
from tests.bots import COMMAND
from tests.environment import environment
from tests.standins.model import ModelStandIn
from tests.standins.slack import SlackStandIn

SERVE = (COMMAND, "serve")
WORKING = "Mastermind is serving"
PATIENCE = 180
"""Seconds after which a wait fails the benchmark."""


@dataclass(frozen=True)
class Memory:
    """In MB of 2**20 bytes, summed over processes."""

    rss: float
    pss: float


class Rig:
    def __init__(
        self, command: Sequence[str], folder: Path, slack: SlackStandIn, model: ModelStandIn
    ) -> None:
        self.slack = slack
        self.model = model
        self.data = folder / "data"
        self.log = folder / "log"
        self.connected_after = 0.0
        """Seconds from the latest start to an open socket."""
        self._command = command
        self._folder = folder
        self._starts = 0
        self._process: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        """Returns once the bot's socket is open. None of the caller's own settings or keys reach it."""
        own = {
            "MASTERMIND_DATA_DIR": str(self.data),
            "MASTERMIND_WORKSPACE": str(self._folder / "repository"),
            "MASTERMIND_CHECK": "true",
        }
        began = perf_counter()
        self._starts += 1
        with self.log.open("ab") as log:
            self._process = await asyncio.create_subprocess_exec(
                *self._command,
                cwd=self._folder,
                env=environment(self.slack, self.model) | own,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        await self.model.until(lambda: self.slack.connections or self._ended(), PATIENCE)
        self.connected_after = perf_counter() - began
        if self._ended():
            raise RuntimeError("The bot ended before it connected to the Slack stand-in.")

    async def until_working(self) -> None:
        """Mastermind opens its socket first, and takes on work once LiteLLM has loaded."""
        await self.model.until(lambda: self.log.read_text().count(WORKING) == self._starts, PATIENCE)

    async def stop(self) -> None:
        if self._process is None or self._ended():
            return
        self._process.terminate()
        try:
            await asyncio.wait_for(self._process.wait(), 20)
        except TimeoutError:
            self._process.kill()
            await self._process.wait()
        await self.slack.until(lambda: not self.slack.connections)

    def _ended(self) -> bool:
        return self._process is not None and self._process.returncode is not None

    def processes(self) -> set[psutil.Process]:
        """The bot, its descendants, and what detached itself but works in its folder, as Redis does."""
        assert self._process
        bot = psutil.Process(self._process.pid)
        found = {bot, *bot.children(recursive=True)}
        for process in psutil.process_iter(["cwd"]):
            if Path(process.info["cwd"] or "/").is_relative_to(self._folder):
                found.add(process)
        return found

    def memory(self) -> Memory:
        rss = pss = 0
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                used = process.memory_full_info()
                rss, pss = rss + used.rss, pss + used.pss
        return Memory(rss / 2**20, pss / 2**20)

    def cpu_seconds(self) -> float:
        """So far, with that of children that have ended, such as git."""
        seconds = 0.0
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                used = process.cpu_times()
                seconds += used.user + used.system + used.children_user + used.children_system
        return seconds


@asynccontextmanager
async def running(command: Sequence[str] = SERVE, *, files: int = USUAL_FILES) -> AsyncIterator[Rig]:
    """A new bot with an empty data folder, and a repository of that many files as its workspace."""
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        folder = Path(name).resolve()
        make_repository(folder / "repository", files)
        async with SlackStandIn() as slack, ModelStandIn() as model:
            rig = Rig(command, folder, slack, model)
            try:
                await rig.start()
                yield rig
            except Exception as error:
                error.add_note(f"The end of the bot's log:\n{rig.log.read_text()[-3000:]}")
                raise
            finally:
                await rig.stop()
