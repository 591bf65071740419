"""A thread's private copy of a workspace."""

from collections.abc import Awaitable, Iterable
from datetime import datetime

from core.flow.evidence import Change, Check, CounterCheck, Evidence, Unchecked
from core.workspace.checks.runner import Checks
from core.workspace.copies.checkout import Checkout, Snapshot
from core.workspace.copies.dependencies import Dependencies, SetupFailed
from core.workspace.sandbox import SandboxError
from core.workspace.sandbox.shell import Shell
from core.workspace.sources.source import ApprovedChange, Source
from core.workspace.values import Delivery, DeliveryFailed, Patch, WorkspaceError


class Copy:
    def __init__(self, thread: str, checkout: Checkout, source: Source, shell: Shell) -> None:
        self._thread = thread
        self._source = source
        self._shell = shell
        self._setup_failed = False
        self._delivered = b""
        self.checkout = checkout
        self.root = checkout.root
        self.inside = shell.sandbox.inside(checkout.root)
        """Where commands see `root`."""
        self.can_run = shell.sandbox.name != "none"

    async def snapshot(self) -> Patch:
        work = (await self.checkout.snapshot()).work
        return Patch(base=work.base, patch=work.patch, delivered=self._delivered)

    async def restore(self, work: Patch) -> None:
        """Of the ignored files, only attachments and what `setup` installed stay."""
        await self._obtain(work)
        await self.checkout.restore(work)
        self._delivered = work.delivered

    async def changes(self, since: Patch | None = None) -> tuple[Change, ...]:
        """By default, all that a delivery would carry."""
        now = await self.checkout.snapshot()
        if since:
            await self._obtain(since)
        then = await self.checkout.snapshot_of(since) if since else await self._last_delivered()
        return (
            () if then.tree == now.tree else await self.checkout.objects.changes(then.revision, now.revision)
        )

    async def run(self, command: str) -> str:
        """The exit status and output, as a model should read them."""
        note = ""
        if self._shell.config.setup and not self._setup_failed:
            try:
                await Dependencies(self._shell).install(self.checkout, await self.checkout.present())
            except SetupFailed as error:
                # After a lock file's repair it is worth another try. On the base it would only fail again.
                self._setup_failed = not self._shell.config.setup_on_change
                note = f"Dependencies are not installed. {str(error)[-2000:]}\n\n"
        outcome = await self._shell.run(self.root, command)
        return f"{note}Exit status {outcome.status}\n{self._shell.output(outcome)}".rstrip()

    async def check(self, run: str = "") -> Check:
        """A failure of these same files is reused only within `run`."""
        return await _unless_sandbox_fails(Checks(self._shell, self.checkout, run).of_change())

    async def evidence(
        self, run: str, start: Patch | None, *, secrets: Iterable[str] = (), install: bool = False
    ) -> Evidence:
        """What changed since `start`, the check, and the doubts about it."""
        changed, undelivered = await self.changes(start), await self.changes()
        checks = Checks(self._shell, self.checkout, run)
        return await checks.evidence(changed, undelivered, secrets=secrets, install=install)

    async def counter_check(self, work: Patch, run: str = "", *, install: bool = False) -> CounterCheck:
        """Works on a copy of its own, so this one may be used meanwhile."""
        return await Checks(self._shell, self.checkout, run).counter_check(work, install=install)

    async def check_base(self) -> Check:
        return await _unless_sandbox_fails(Checks(self._shell, self.checkout).of_base())

    async def deliver(self, title: str, body: str, when: datetime) -> Delivery:
        try:
            changed = await self.checkout.snapshot()
            return await self._source.deliver(
                ApprovedChange(self._thread, await self._last_delivered(), changed, title, body, when)
            )
        except DeliveryFailed:
            raise
        except WorkspaceError as error:
            raise DeliveryFailed(str(error)) from None

    async def _last_delivered(self) -> Snapshot:
        base = self.checkout.base
        return (
            await self.checkout.snapshot_of(Patch(base=base.work.base, patch=self._delivered))
            if self._delivered
            else base
        )

    async def _obtain(self, work: Patch) -> None:
        if not self.checkout.objects.has(work.base):
            await self._source.obtain(work)


async def _unless_sandbox_fails(check: Awaitable[Check]) -> Check:
    try:
        return await check
    except SandboxError as error:
        return Unchecked(why="cannot_start", detail=str(error))
