"""A run's files for the length of one step. A copy is borrowed only when something needs it."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, ExitStack
from typing import NamedTuple, Self

from core.flow.destination import Conflict
from core.flow.evidence import Gate
from core.flow.signals import Began, LockFilesKept
from core.steps.step import EarlierWork, News, Port, Reformatted, StartsFrom, StepInput, StepMeans, StepResult
from core.tools.base_files import BaseFiles
from core.workspace.copies.attachments import Attachments
from core.workspace.copies.copy import Copy
from core.workspace.git.combining import Share, combined
from core.workspace.sandbox.kept_shell import KeptShell
from core.workspace.sandbox.slots import commands_of
from core.workspace.values import Patch, WorkspaceError
from core.workspace.workspace import Workspace


class _Held(NamedTuple):
    copy: Copy
    attachments: tuple[str, ...]


class RunFiles:
    """Use it in `async with`. A copy starts from the stored work, so a judging role's edits do not last."""

    def __init__(self, given: StepInput, means: StepMeans, port: Port) -> None:
        place = given.run.place
        if not (workspace := means.channel.workspace(place.workspace)):
            raise WorkspaceError(given.words("fault.no_workspace", name=place.workspace))
        self.workspace = workspace.at(place.target)
        self.start, self.work = given.start, given.work
        self.ref = given.run.ref
        """The branch that the run started from, once it has begun."""
        self.conflicts = given.run.conflicts
        self._given = given
        self._port = port
        self._learn_secrets = means.learn_secrets
        self._held: _Held | None = None
        self._lent = AsyncExitStack()
        self._others = AsyncExitStack()
        self._turns = ExitStack()
        self._opening = asyncio.Lock()
        self._may_tell_of_wait = given.attempt.part in (
            None,
            1,
        )  # The thread need not hear it from each part.

    async def __aenter__(self) -> Self:
        self._turns.enter_context(commands_of(self._given.person, self._tell_of_wait))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._may_tell_of_wait = False  # A `setup` that this step started may outlive it.
        with self._turns:
            async with self._others:
                await self._give_back()

    async def _tell_of_wait(self) -> None:
        if self._may_tell_of_wait:
            self._may_tell_of_wait = False
            await self._port.keep(StepResult(notes=(News(self._given.words("sandbox.waiting")),)))

    async def begin(self) -> Patch:
        """The run's patch. The first time, this fetches and settles what the run starts from."""
        if self.work is None:
            earlier = await self._port.earlier_work()
            if earlier.shares:
                earlier = EarlierWork(*await self.together(earlier.shares))
            start = await self.workspace.begin(self._given.thread, earlier.patch)
            conflicts = (*(earlier.conflicts if start.work.patch else ()), *start.conflicts)
            began = Began(start.work.undelivered, conflicts, start.work.base, start.ref)
            self.conflicts = {conflict.path: conflict for conflict in conflicts}
            await self._port.keep(StepResult((began,), start.work, (StartsFrom(start.work),)))
            self.start = self.work = start.work
            self.ref = start.ref
        return self.work

    async def together(self, shares: Sequence[Share]) -> tuple[Patch, tuple[Conflict, ...]]:
        """The first share's files, with the others merged in, and the conflicts."""
        objects = await self.workspace.objects_with(*(patch for share in shares for patch in share))
        return await combined(objects, shares[0].work, shares[1:], self._given.words("parts.others"))

    async def copy(self, *, read_only: bool = False) -> Copy:
        """A `read_only` copy may be shared with other threads, and never waits for `setup`."""
        async with self._opening:
            work, names = await self.begin(), tuple(self._port.steering().attachments)
            held = self._held
            if held and held.attachments == names and (read_only or not held.copy.read_only):
                return held.copy
            await self._give_back()
            self._held = _Held(await self._open(work, names, read_only), names)
            # Whoever reads the copy may repeat a value of its `.env` files anywhere.
            self._learn_secrets(await BaseFiles(self._held.copy).env_secrets())
            return self._held.copy

    @property
    def sandbox(self) -> KeptShell | None:
        """That of the copy in hand. It ends when the copy is given back."""
        return self._held.copy.sandbox if self._held else None

    async def keep_lock_files(self) -> None:
        """Runs an allowed install, and makes the lock files that it updates part of the change."""
        copy = await self.copy()
        if work := await copy.keep_lock_files():
            edits = await copy.dependency_edits()
            await self._port.keep(StepResult((LockFilesKept(edits.version),) if edits else (), work))
            self.work = work

    async def reading(self, workspace: Workspace, work: Patch) -> Copy:
        """A copy of another workspace, for the length of the step."""
        copy = await self._others.enter_async_context(
            workspace.borrow(self._given.thread, work, read_only=True)
        )
        self._learn_secrets(await BaseFiles(copy).env_secrets())
        return copy

    async def format(self) -> list[Gate]:
        """Runs the formatters, and makes what they change part of the run's work."""
        copy = await self.copy()
        gates = await copy.format(self._given.run_id, self.start)
        if any(gate.files for gate in gates):
            before, self.work = await self.begin(), await copy.snapshot()
            await self._port.keep(StepResult(patch=self.work, notes=(Reformatted(before),)))
        return gates

    def start_setup(self) -> None:
        """Runs `setup` in the background, so that it is done or under way when a command first needs it."""
        self.workspace.start_setup(self._given.thread, self._given.run_id, self.work)

    async def _open(self, work: Patch, names: tuple[str, ...], read_only: bool) -> Copy:
        installs = self._given.run.installs
        return await self._lent.enter_async_context(
            self.workspace.borrow(
                self._given.thread,
                work,
                Attachments(names, self._port.attachment),
                read_only=read_only,
                approved=[version for version, allowed in installs.items() if allowed],
            )
        )

    async def _give_back(self) -> None:
        self._held = None
        await self._lent.aclose()
