"""Runs a workspace's gates on a change. Like a check, one counts against it only for what is new."""

import asyncio
import re
import shlex
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from core.flow.evidence import CheckVerdict, Evidence, FileChange, Gate, GateKind, Unchecked, verdict_of
from core.workspace.checks import edited_check
from core.workspace.checks.trial import Passed, Trial
from core.workspace.checks.trials import Trials
from core.workspace.checks.versions import Versions
from core.workspace.config import PathCheck
from core.workspace.copies.checkout import Checkout, Snapshot
from core.workspace.copies.dependencies import Dependencies
from core.workspace.copies.pinning import pinned
from core.workspace.gates import findings, pre_commit
from core.workspace.gates.formatting import Formatted, format_with
from core.workspace.gates.hooks import CloneHooks, Hook, of_clone, scripts_of
from core.workspace.globs import matches
from core.workspace.sandbox import SandboxError
from core.workspace.sandbox.shell import Shell
from core.workspace.text import clip

SECONDS_AFTER_A_BROKEN_CHECK: float = 60
"""Quick gates let one retry mend everything. A slow build would only hold that retry up."""
_OUTPUT_CHARACTERS = 4000
# How shells, pre-commit, npx, Node and Python say that a hook lacks a program or the network.
_LACKS_SOMETHING = re.compile(
    r": (command )?not found$|^Executable `.*` not found|^An (unexpected )?error has occurred"
    r"|npx canceled due to missing|^npm (ERR!|error) (network|code E(NOTFOUND|AI_AGAIN|CONN))"
    r"|^Error: Cannot find module '[^./]|: No module named [\w.]+$",
    re.MULTILINE,
)
_NO_HISTORY = "It needs git, which this workspace's `history = false` withholds."
_NOT_FETCHED = "It could not be read or fetched."


class Gates:
    def __init__(self, shell: Shell, checkout: Checkout, run: str = "", clone: Path | None = None) -> None:
        """`clone` is a local repository, whose untracked hooks count too."""
        self._shell = shell
        self._config = shell.config
        self._checkout = checkout
        self._run_id = run
        self._clone = clone
        self._clone_hooks: CloneHooks | None = None

    async def format(self, paths: Sequence[str]) -> list[Gate]:
        """Formats these files of the checkout, with `format` and with the hooks that mend files."""
        checkout, gates = self._checkout, []
        files = self._files(checkout.latest)
        paths = [
            path for path in paths if path in files.changed and path in files.after and files.is_plain(path)
        ]
        # An install was allowed for the lock files as they are, so no command may alter them after that.
        locks = Dependencies(self._shell).edited(files.before, files.after)
        paths = [path for path in paths if path not in locks]
        if not (paths and self._can_run(checkout.latest)):
            return []
        trials = self._trials(services=())
        for entry in self._config.format:
            if own := [path for path in paths if matches(path, entry.paths)]:
                done = await format_with(partial(with_files, entry), own, trials, checkout)
                gates.append(_of_formatter(entry.command, done))
        async with self._hooks(checkout.latest) as (hooks, trials):
            for hook in (each for each in hooks if each.stage == "pre-commit" and each.script):
                command_for = partial(_of_hook, hook, checkout.branch)
                done = await format_with(command_for, paths, trials, checkout, may_fail=True)
                gates += [Gate(kind="format", name=hook.name, files=done.kept)] if done.kept else []
        return gates

    async def judge(self, evidence: Evidence, snapshot: Snapshot, message: str) -> Evidence:
        """Adds the gates. With no `message`, there is no commit for a commit-msg hook to judge."""
        files, changes = self._files(snapshot), evidence.undelivered
        if not (files.changed and self._can_run(snapshot)):
            return evidence
        gates: list[Gate] = []
        edited = edited_check.declared([entry.command for entry in self._config.lint], files)
        is_broken = verdict_of(evidence.check) is CheckVerdict.BROKEN
        with suppress(TimeoutError) if is_broken else nullcontext():
            async with asyncio.timeout(SECONDS_AFTER_A_BROKEN_CHECK if is_broken else None):
                trials = self._trials()
                for name, command, on_base in self._lint(files, changes):
                    after = await trials.apart(snapshot, command)
                    gates.append(await self._judged("lint", name, after, on_base, trials, changes))
                    if gates[-1].outcome is CheckVerdict.PASSED:
                        edited += await self._loosened(command, on_base, snapshot, trials)
                async with self._hooks(snapshot) as (hooks, trials):
                    for hook in (each for each in hooks if message or each.stage == "pre-commit"):
                        gates.append(await self._try_hook(hook, message, snapshot, trials, changes))
                        if gates[-1].outcome is CheckVerdict.PASSED:
                            command = hook.command(self._checkout.branch, message)
                            edited += await self._loosened(command, command, snapshot, trials)
        edited += [path for path in await self._hook_files(files) if path in files.changed]
        return evidence.with_gates(gates, edited)

    async def try_hooks(self, paths: Sequence[str]) -> list[Gate]:
        """The pre-commit hooks on the base, as if these files were new, to see that they can run."""
        base = self._checkout.base
        others = {path: entry for path, entry in base.tree.items() if path not in paths}
        async with self._hooks(base, Versions(self._checkout.objects, others, base.tree)) as (hooks, trials):
            return [
                await self._try_hook(each, "", base, trials, ())
                for each in hooks
                if each.stage == "pre-commit"
            ]

    def _lint(self, files: Versions, changes: Sequence[FileChange]) -> Iterator[tuple[str, str, str]]:
        """Those that these files call for: each one's name, its command, and its command for the base."""
        old_paths = {change.path: change.old_path for change in changes if change.old_path}
        for entry in self._config.lint:
            own = [path for path in files.changed if matches(path, entry.paths)]
            present = [path for path in own if path in files.after]
            if present or (own and "{files}" not in entry.command):
                earlier = (path if path in files.before else old_paths.get(path, path) for path in present)
                on_base = with_files(entry, [path for path in earlier if path in files.before])
                yield entry.command, with_files(entry, present), on_base

    async def _loosened(self, command: str, on_base: str, snapshot: Snapshot, trials: Trials) -> list[str]:
        """The changed settings without which a gate would not have passed. Its own result is remembered."""
        base = self._checkout.base
        observer = edited_check.Observer(trials, base, snapshot, self._files(snapshot))
        if not await observer.suspects() or isinstance(
            after := await trials.apart(snapshot, command), Unchecked
        ):
            return []
        return await observer.edited(Passed(command, after, await trials.apart(base, on_base)))

    async def _try_hook(
        self, hook: Hook, message: str, snapshot: Snapshot, trials: Trials, changes: Sequence[FileChange]
    ) -> Gate:
        if not hook.script:
            why = _NOT_FETCHED if self._config.history else _NO_HISTORY
            return Gate(kind="hook", name=hook.name, outcome=CheckVerdict.UNVERIFIED, output=why)
        command = hook.command(self._checkout.branch, message)
        after = await trials.apart(snapshot, command)
        if isinstance(after, Trial) and not after.result.passed and _LACKS_SOMETHING.search(after.log):
            after = Unchecked(why="cannot_start", output=after.result.output)
        if isinstance(after, Unchecked):
            return _plain("hook", hook.name, after)
        if hook.stage == "pre-commit":
            return await self._judged("hook", hook.name, after, command, trials, changes)
        gate = _plain("hook", hook.name, after)
        refused = f"{gate.output}\nIt refuses the commit message, which begins: {message.splitlines()[0]}"
        return gate if after.result.passed else gate.model_copy(update={"output": refused.strip()})

    async def _judged(
        self,
        kind: GateKind,
        name: str,
        after: Trial | Unchecked,
        on_base: str,
        trials: Trials,
        changes: Sequence[FileChange],
    ) -> Gate:
        gate = _plain(kind, name, after)
        if gate.outcome is CheckVerdict.PASSED:
            return gate
        before = await trials.apart(self._checkout.base, on_base)
        if isinstance(after, Unchecked):
            started = isinstance(before, Trial)
            return gate.model_copy(update={"outcome": CheckVerdict.BROKEN}) if started else gate
        outcome, output = findings.judged(name, after, before, changes)
        return Gate(kind=kind, name=name, outcome=outcome, output=clip(output, _OUTPUT_CHARACTERS))

    @asynccontextmanager
    async def _hooks(
        self, snapshot: Snapshot, files: Versions | None = None
    ) -> AsyncIterator[tuple[list[Hook], Trials]]:
        config, checkout, files = self._config, self._checkout, files or self._files(snapshot)
        if not (config.hooks and checkout.objects.from_git):
            yield [], self._trials()
            return
        if self._clone and not self._clone_hooks:
            self._clone_hooks = await of_clone(self._clone)
        clone = self._clone_hooks or CloneHooks()
        hooks, readable = await scripts_of(files, clone, config.setup or ""), config.toolchain
        async with AsyncExitStack() as stack:
            if pre_commit.CONFIG in files.after:
                shell = await pinned(self._shell, checkout, checkout.base)
                more, store = await stack.enter_async_context(
                    pre_commit.hooks_of(shell, files, checkout.objects.home)
                )
                hooks, readable = [*more, *hooks], (*readable, store)
            hooks = [hook if config.history else hook._replace(script="") for hook in hooks]
            yield hooks, self._trials(toolchain=readable) if readable != config.toolchain else self._trials()

    async def _hook_files(self, files: Versions) -> list[str]:
        """As the base has them, since the change may have removed one."""
        if not self._config.hooks:
            return []
        base = Versions(self._checkout.objects, files.before, files.before)
        hooks = await scripts_of(base, CloneHooks(), self._config.setup or "")
        return [path for path in (pre_commit.CONFIG, *(hook.file for hook in hooks)) if path in files.before]

    def _trials(self, **settings: object) -> Trials:
        shell = self._shell
        runner = replace(shell, config=shell.config.model_copy(update=settings)) if settings else shell
        return Trials(shell, self._checkout, self._run_id, gate_shell=runner)

    def _can_run(self, snapshot: Snapshot) -> bool:
        return self._shell.sandbox.can_run and Dependencies(self._shell).allows(self._checkout, snapshot)

    def _files(self, snapshot: Snapshot) -> Versions:
        return Versions(self._checkout.objects, self._checkout.base.tree, snapshot.tree)


def with_files(entry: PathCheck, paths: Sequence[str]) -> str:
    """The paths are absolute, so a command may change folder first, and none passes for an option."""
    if "{files}" not in entry.command:
        return entry.command
    listed = " ".join(f'"$MASTERMIND_ROOT"/{shlex.quote(path)}' for path in paths)
    command = listed.join(re.split(r"""["]{files}["]|'{files}'|{files}""", entry.command))
    return f"MASTERMIND_ROOT=$PWD\n{command}" if paths else "true"


def could_not_run(kind: GateKind, error: SandboxError) -> Gate:
    return Gate(kind=kind, name=kind, outcome=CheckVerdict.UNVERIFIED, output=str(error))


def _of_hook(hook: Hook, branch: str, _: Sequence[str]) -> str:
    return hook.command(branch)


def _plain(
    kind: GateKind, name: str, trial: Trial | Unchecked, failed: CheckVerdict = CheckVerdict.BROKEN
) -> Gate:
    if isinstance(trial, Trial) and trial.result.passed:
        return Gate(kind=kind, name=name)
    if isinstance(trial, Trial):
        return Gate(
            kind=kind, name=name, outcome=failed, output=clip(trial.result.output, _OUTPUT_CHARACTERS)
        )
    said = clip(trial.text, _OUTPUT_CHARACTERS)
    return Gate(kind=kind, name=name, outcome=CheckVerdict.UNVERIFIED, output=said)


def _of_formatter(name: str, done: Formatted) -> Gate:
    gate = _plain("format", name, done.trial, CheckVerdict.UNVERIFIED)
    return gate.model_copy(update={"files": done.kept, "undone": done.undone})
