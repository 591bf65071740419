"""One task under one strategy: the real flow on a fresh copy, then the hidden check."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rich.console import Console

from bot.commands.evaluation.commits import Fix, is_as_good
from bot.commands.evaluation.strategies import Strategy
from bot.commands.evaluation.tasks import Task
from bot.commands.scratch import fresh_repository
from bot.commands.summary import succeeded
from bot.commands.terminal import open_terminal
from bot.settings.fields import Settings
from bot.settings.loading import all_workspaces
from core.flow.evidence import Check, Checked, CheckRun
from core.flow.run import Ended, Outcome
from core.flow.sizing import Level
from core.flow.spend import Spend
from core.flow.value import Value
from core.models.client import Models
from core.store.documents import StoredRun
from core.workspace.config import WorkspaceConfig
from core.workspace.copies.disk import make_folders, remove, write_atomically
from core.workspace.sandbox import Sandbox
from core.workspace.values import Patch, WorkspaceError
from core.workspace.workspace import Workspace

DETAIL_CHARACTERS = 2000
PASSING = CheckRun(passed=True)


class Attempt(Value):
    task: str
    strategy: Strategy
    outcome: str
    solved: bool = False
    level: Level | None = None
    """Where the run ended, which may be above where it started."""
    moved_up: bool = False
    review: str | None = None
    detail: str = ""
    """Why it was not solved."""
    seconds: float = 0
    spend: Spend = Spend()

    @property
    def false_pass(self) -> bool:
        return self.outcome == Outcome.SUCCEEDED and not self.solved


@dataclass(frozen=True)
class Examiner:
    settings: Settings
    models: Models
    sandbox: Sandbox
    answers: Collection[Path]
    """What no model may see."""
    scratch: Path
    time_limit: timedelta

    async def standard(self, fix: Fix) -> CheckRun | str:
        """What an attempt at the commit must match, or why the commit is no task."""
        async with self._fresh(fix) as (config, data):
            return await fix.standard(Workspace(config, data, self.sandbox))

    async def attempt(self, task: Task | Fix, strategy: Strategy, standard: CheckRun = PASSING) -> Attempt:
        """With a Redis and a data folder of its own, so that it inherits no lesson, cache or spent budget."""
        async with self._fresh(task) as (config, data):
            return await self._attempt(task, strategy, standard, config, data)

    @asynccontextmanager
    async def _fresh(self, task: Task | Fix) -> AsyncIterator[tuple[WorkspaceConfig, Path]]:
        """A workspace on a new copy of the task's project, and a data folder."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            if isinstance(task, Fix):
                await task.check_out_parent(folder / "project")
                config = task.config
            else:
                await fresh_repository(task.project, folder / "project", self.answers)
                config = self._configured(task).model_copy(update={"check": task.check, "checks": ()})
            own = {"source": str(folder / "project"), "base_branch": None, "pull_requests": False}
            yield config.model_copy(update=own), folder / "data"
        finally:
            await asyncio.to_thread(remove, folder)

    def _configured(self, task: Task) -> WorkspaceConfig:
        """A project that is also a configured workspace keeps its `setup`, `env` and the like."""
        configured = all_workspaces(self.settings)[0].values()
        return next((c for c in configured if c.source == str(task.project)), WorkspaceConfig())

    async def _attempt(
        self, task: Task | Fix, strategy: Strategy, standard: CheckRun, config: WorkspaceConfig, data: Path
    ) -> Attempt:
        apart = {"data_dir": data, "redis_url": None, "github_token": None, "check": None}
        settings = self.settings.model_copy(
            update={**apart, "workspaces": {"task": config}, "workspace": "task"}
        )
        request = task.request if strategy is Strategy.ROUTED else f"{strategy}: {task.request}"
        console = Console(quiet=True)
        async with open_terminal(settings, console, self.models, self.sandbox, unattended=True) as terminal:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.time_limit.total_seconds()) as clock:
                    await terminal.do(request, yes=True, ask=False)
            await terminal.stop()
            stored = await terminal.latest()
            work = await terminal.services.store.work(stored.id if stored else None, "current")
        ending = stored.state if stored else "no_run"
        if clock.expired() and not succeeded(stored):
            ending = "timed_out"
        elif ending == Outcome.STOPPED:  # Nothing else stops a run here.
            ending = "over_budget"
        if stored is None:
            return Attempt(task=task.name, strategy=strategy, outcome=ending)
        if isinstance(task, Task):
            config = config.model_copy(update={"check": task.hidden_check})
        fault = await _fault(task, stored, work, standard, Workspace(config, data, self.sandbox))
        return Attempt(
            task=task.name,
            strategy=strategy,
            outcome=ending,
            solved=fault is None,
            level=stored.run.level,
            moved_up=bool(stored.run.moves),
            review=stored.run.review and stored.run.review.verdict,
            detail=(fault or "")[-DETAIL_CHARACTERS:],
            seconds=round(stored.seconds_worked(datetime.now(UTC)), 2),
            spend=stored.run.total_spend,
        )


async def _fault(
    task: Task | Fix, stored: StoredRun, work: Patch | None, standard: CheckRun, workspace: Workspace
) -> str | None:
    """None if the task is solved."""
    run = stored.run
    if not succeeded(stored):
        reason = run.state.reason if isinstance(run.state, Ended) else ""
        return reason or "; ".join(f"{s.phase}: {s.detail or s.cause}" for s in run.setbacks)
    if isinstance(task, Task) and not task.hidden_check:
        return None if task.accepts(run.text) else f"The answer was: {run.text}"
    if not (work and work.patch):
        return "No file was changed."
    try:
        check = await (
            task.check(workspace, work) if isinstance(task, Fix) else _check(task, workspace, work)
        )
    except WorkspaceError as error:
        return f"The hidden check did not run: {error}"
    if isinstance(check, Checked):
        return None if is_as_good(check.after, standard) else check.after.output
    return f"The hidden check did not run ({check.why}). {check.text}"


async def _check(task: Task, workspace: Workspace, work: Patch) -> Check:
    async with workspace.borrow("hidden-check", work) as copy:
        if task.hidden:
            await asyncio.to_thread(_lay_over, task.hidden, copy.root)
        return await copy.check()


def _lay_over(hidden: Path, root: Path) -> None:
    """Follows no link that the model left in the copy."""
    for file in hidden.rglob("*"):
        path = file.relative_to(hidden)
        if file.is_file() and "__pycache__" not in path.parts:
            remove(target := make_folders(root, "/".join(path.parts[:-1])) / path.name)
            write_atomically(target, file.read_bytes(), file.stat().st_mode & 0o777)
