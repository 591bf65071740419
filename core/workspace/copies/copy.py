"""A thread's private copy of a workspace."""

import copy
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from typing import TypeVar

from core.flow.evidence import Check, CounterCheck, Evidence, FileChange, Gate, Note, Unchecked
from core.workspace.checks.runner import Checks
from core.workspace.copies.attachments import Attachments, add_attachment, drop_other_attachments
from core.workspace.copies.checkout import Checkout, Snapshot
from core.workspace.copies.commands import run_in, run_kept
from core.workspace.copies.dependencies import Dependencies
from core.workspace.copies.setups import SetupFailed
from core.workspace.gates.runner import Gates, could_not_run
from core.workspace.git.linked_content import store_in_lfs
from core.workspace.git.remote import Remote
from core.workspace.sandbox import SandboxError
from core.workspace.sandbox.browser import Screenshot, read_screenshot
from core.workspace.sandbox.kept_shell import KeptShell, Manner
from core.workspace.sandbox.shell import Shell
from core.workspace.sources.repository import Repository
from core.workspace.sources.source import ApprovedChange, Source
from core.workspace.sources.target import CommitDetails
from core.workspace.values import (
    CommandEffect,
    Delivery,
    DeliveryFailed,
    DependencyEdits,
    Patch,
    WorkspaceError,
)

T = TypeVar("T")


class Copy:
    def __init__(
        self,
        thread: str,
        checkout: Checkout,
        source: Source,
        shell: Shell,
        *,
        read_only: bool = False,
        remote: Callable[[], Awaitable[Remote | None]] | None = None,
    ) -> None:
        self._remote = remote
        self._thread = thread
        self._source = source
        self._shell = shell
        self._failed_setups: set[DependencyEdits | None] = set()
        self._delivered = b""
        self.clone = source.clone if isinstance(source, Repository) else None
        """The local repository that it is a copy of, whose untracked hooks count too."""
        self._gates = cache(partial(Gates, shell, checkout, clone=self.clone))
        self.checkout = checkout
        self.root = checkout.root
        self.inside = shell.sandbox.inside(checkout.root)
        """Where commands see `root`."""
        self.can_run = shell.sandbox.can_run
        self.read_only = read_only
        """Nothing may write to it. Its commands cannot, have no network, and do not wait for `setup`."""
        self.sandbox = KeptShell(shell)
        """Where `execute` and `screenshot` work, unless the copy is read-only. No check runs in it."""

    async def off_loop(self, action: Callable[[], T]) -> T:
        return await self.checkout.off_loop(action)

    def files(self) -> list[str]:
        """Every path that is not ignored. It blocks."""
        return self.checkout.files()

    def is_ignored(self, path: str) -> bool:
        """Whether a file there would be no part of the change. It blocks."""
        return self.checkout.scanner.is_ignored(path)

    async def load(self, work: Patch, attachments: Attachments) -> None:
        folder, names = self.checkout.folder, attachments.names
        lacking = (
            [] if self.checkout.shared else await self.off_loop(lambda: drop_other_attachments(folder, names))
        )
        await self.restore(work)
        for name in lacking:
            if (data := await attachments.load(name)) is not None:
                await self.off_loop(partial(add_attachment, folder, name, data))
                del data  # or it stays in memory while the next is loaded

    async def snapshot(self) -> Patch:
        work = (await self.checkout.snapshot()).work
        return Patch(base=work.base, patch=work.patch, delivered=self._delivered)

    async def restore(self, work: Patch) -> None:
        """Of the ignored files, only attachments and what `setup` installed stay."""
        await self._obtain(work)
        await self.checkout.restore(work)
        self._delivered = work.delivered

    async def changes(self, since: Patch | None = None) -> tuple[FileChange, ...]:
        """By default, all that a delivery would carry."""
        return await self._since(since, await self.checkout.snapshot())

    async def run(self, command: str) -> str:
        """The exit status and output, as a model should read them. It gets a sandbox of its own."""
        return (await self._run(command, await self.checkout.present())).text

    async def execute(self, command: str, *, background: bool = False) -> CommandEffect:
        """Also says which files it changed, unless that makes the change too large to record."""
        before = await self.checkout.present()
        manner: Manner = "background" if background else "plain"
        effect = await self._run(command, before, None if self.read_only else manner)
        with suppress(WorkspaceError):
            after = before if self.read_only else await self.checkout.snapshot()
            return effect.model_copy(update={"changed": await self._between(before, after)})
        return effect

    async def screenshot(self, url: str, width: int) -> Screenshot:
        command, present = self.sandbox.screenshot_command(url, width), await self.checkout.present()
        await self._install(present)
        return read_screenshot(await run_kept(self.sandbox, self.checkout, present, command, "quiet"))

    async def dependency_edits(self) -> DependencyEdits | None:
        """The edited lock files that a person must allow before `setup` may run on them.

        It goes by the last snapshot or restore.
        """
        if self._shell.config.setup_on_change or not self._shell.setup:
            return None
        return Dependencies(self._shell).edits(self.checkout.base.tree, self.checkout.latest.tree)

    async def keep_lock_files(self) -> Patch | None:
        """The work with the lock files that its allowed install updates, if any. The copy then holds it."""
        with suppress(SetupFailed, SandboxError):  # The check meets the same fault, and reports it.
            if self.can_run and (kept := await Dependencies(self._shell).keep_lock_files(self.checkout)):
                return Patch(base=kept.work.base, patch=kept.work.patch, delivered=self._delivered)
        return None

    async def format(self, run: str, start: Patch | None) -> list[Gate]:
        """Formats the files that changed since `start`. It goes by the last snapshot or restore."""
        before = self.checkout.latest
        try:
            return await self._gates(run).format([change.path for change in await self._since(start, before)])
        except SandboxError as error:
            await self.checkout.restore(before.work)
            return [could_not_run("format", error)]

    async def notes(self) -> tuple[Note, ...]:
        return await self.checkout.notes()

    async def check(self, run: str = "") -> Check:
        """A failure of these same files is reused only within `run`."""
        return await _unless_sandbox_fails(Checks(self._shell, self.checkout, run).of_change())

    async def evidence(
        self,
        run: str,
        start: Patch | None,
        *,
        secrets: Iterable[str] = (),
        only_use: bool = False,
        message: str = "",
    ) -> Evidence:
        """What changed since `start`, the check, the gates, and the doubts. `message` is the commit's.

        With `only_use` the copy was borrowed for nothing else, so it is not read first or restored after.
        """
        now = self.checkout.latest if only_use else await self.checkout.snapshot(drop_strays=True)
        changed, undelivered = await self._since(start, now), await self._since(None, now)
        try:
            found = await Checks(self._shell, self.checkout, run).evidence(now, changed, undelivered, secrets)
            try:
                return await self._gates(run).judge(found, now, message)
            except SandboxError as error:
                return found.with_gates([could_not_run("lint", error)])
        finally:
            if not only_use:
                await self.checkout.restore(now.work)

    async def counter_check(self, work: Patch, run: str = "", since: Patch | None = None) -> CounterCheck:
        """Works on a copy of its own, so this one may be used or given back meanwhile."""
        return await Checks(self._shell, copy.copy(self.checkout), run).counter_check(work, since)

    async def check_base(self) -> Check:
        return await _unless_sandbox_fails(Checks(self._shell, self.checkout).of_base())

    async def deliver(
        self, title: str, body: str, when: datetime, details: CommitDetails | None = None
    ) -> Delivery:
        try:
            changed = await self._with_lfs_pointers(await self.checkout.snapshot())
            base = await self._last_delivered()
            return await self._source.deliver(
                ApprovedChange(self._thread, base, changed, title, body, when, details or CommitDetails())
            )
        except DeliveryFailed:
            raise
        except WorkspaceError as error:
            raise DeliveryFailed(str(error)) from None

    async def _run(self, command: str, present: Snapshot, kept: Manner | None = None) -> CommandEffect:
        note = "" if self.read_only else await self._install(present)
        if kept:
            outcome = await run_kept(self.sandbox, self.checkout, present, command, kept)
        else:
            outcome = await run_in(self._shell, self.checkout, present, command, read_only=self.read_only)
        text = f"{note}Exit status {outcome.status}\n{self._shell.output(outcome)}".rstrip()
        return CommandEffect(status=outcome.status, text=text)

    async def _install(self, present: Snapshot) -> str:
        """Returns what the model should know of a failure. Only other lock files are worth another try."""
        dependencies, checkout = Dependencies(self._shell), self.checkout
        edits = dependencies.edits(checkout.base.tree, present.tree)
        attempt = edits if edits and dependencies.allows(checkout, present) else None
        try:
            if attempt not in self._failed_setups:
                await dependencies.install(checkout, present)
        except SetupFailed as error:
            self._failed_setups.add(attempt)
            return f"Dependencies are not installed. {str(error)[-2000:]}\n\n"
        return ""

    async def _since(self, since: Patch | None, now: Snapshot) -> tuple[FileChange, ...]:
        if since:
            await self._obtain(since)
        then = await self.checkout.snapshot_of(since) if since else await self._last_delivered()
        return await self._between(then, now)

    async def _between(self, old: Snapshot, new: Snapshot) -> tuple[FileChange, ...]:
        return () if old.tree == new.tree else await self.checkout.objects.changes(old.revision, new.revision)

    async def _with_lfs_pointers(self, changed: Snapshot) -> Snapshot:
        objects = self.checkout.objects
        if not (self._remote and (remote := await self._remote())):
            return changed
        revision = await store_in_lfs(objects, remote, self.checkout.base.tree, changed.revision)
        return Snapshot(changed.work, revision, await objects.tree(revision))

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
