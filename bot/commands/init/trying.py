"""What `init` does once its questions are answered: it tries things, and has the result confirmed."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from adapters.terminal.lines import at_a_terminal
from bot.commands.ci.project import Project
from bot.commands.ci.workflows import read_ci
from bot.commands.doctor.forges import examine_token
from bot.commands.doctor.report import show_findings
from bot.commands.doctor.verdicts import Verdict
from bot.commands.doctor.workspaces import UNREADABLE, unconfigured
from bot.commands.init.config_file import ConfigFile, as_toml
from bot.commands.init.interview import Interview
from bot.commands.init.progress import Progress
from bot.commands.init.proposal import Command, Proposal, settings_of
from bot.commands.init.reading import Reading, Tried
from bot.commands.init.trial import Bench, TrialResult
from bot.commands.init.workspace import Chosen
from bot.commands.launch import EXPLAINED
from bot.settings.fields import Settings
from bot.settings.forges import forges_for
from bot.settings.loading import SetupError, all_workspaces, load_settings
from bot.wiring import sandbox_for
from core.workspace.config import WorkspaceConfig
from core.workspace.workspace import Workspace

T = TypeVar("T")


def try_workspace(interview: Interview, file: ConfigFile, chosen: Chosen) -> bool:
    """Whether the workspace ends with checks that were seen to work."""
    verified = has_check = False
    try:
        settings = load_settings()
        present = all_workspaces(settings)[0][chosen.name]
        has_check = bool(present.commands)
        if chosen.read and (written := _work_out(interview, file, chosen, settings, present)):
            verified = written.usable
        elif has_check:
            interview.say("\nTrying its commands in the sandbox. Ctrl-C skips this.", "bold")
            verified = _in_a_copy(
                interview, settings, present, "", lambda it: it.bench.try_out(present)
            ).usable
    except EXPLAINED as error:
        interview.say(str(error), "red")
    except (KeyboardInterrupt, EOFError):
        interview.say("\nSkipped.", "yellow")
        if has_check:
            interview.say(
                f"`{chosen.name}` has no check that was seen to work. Its check stays, untried.", "yellow"
            )
            return False
    if not verified:
        interview.say(
            f"\n`{chosen.name}` has no check that was seen to work, so its changes will not be verified. Run "
            f"`mastermind init` again, or correct `setup` and `check` in {file.path}: see docs/init.md.",
            "bold red",
        )
    return verified


def _work_out(
    interview: Interview, file: ConfigFile, chosen: Chosen, settings: Settings, present: WorkspaceConfig
) -> TrialResult | None:
    """How the settings that it wrote fared. None if the person declined them, so that the old ones stay."""
    interview.say("\nWorking out its commands, and trying them in the sandbox. Ctrl-C skips this.", "bold")
    typed_check = chosen.typed.get("check", "")
    if anew := bool(present.commands) and not chosen.typed:  # The person asked for a fresh reading.
        present = present.model_copy(update={"lint": (), "format": (), "browser": False})
    work: Callable[[Reading], Awaitable[Tried]] = Reading.best
    while True:
        proposal, outcome = _in_a_copy(interview, settings, present, typed_check, work)
        values = settings_of(proposal, present, typed_check)
        _sum_up(Progress(interview, settings), as_toml(values), proposal, outcome)
        if outcome.usable and (not at_a_terminal() or interview.confirm("Use these settings?", default=True)):
            break
        if at_a_terminal() and interview.confirm("Try other commands?"):
            work = partial(Reading.try_out, proposal=_corrected(interview, proposal, outcome.config))
            typed_check = ""
        elif outcome.usable or anew:
            interview.say(f"The settings in {file.path} stay as they are.")
            return None
        else:
            break  # Even settings that fail are a start for whoever corrects them.
    if file.update(chosen.name, values):
        interview.say(f"Wrote them to {file.path}.", "green")
    return outcome


def _corrected(interview: Interview, proposal: Proposal, config: WorkspaceConfig) -> Proposal:
    interview.say("Checks have no network, so `setup` installs what they need.")
    setup = interview.choose("Command that installs dependencies", proposal.setup)
    checks = []
    for check in proposal.checks if config.checks else [None]:
        paths = check.paths if check else ()
        question = f"Command that checks {', '.join(paths) or 'a change'}"
        if command := interview.choose(question, check.command if check else config.check or ""):
            checks.append(Command(command=command, paths=paths))
    return proposal.model_copy(update={"setup": setup, "checks": tuple(checks)})


def _sum_up(progress: Progress, table: str, proposal: Proposal, outcome: TrialResult) -> None:
    progress.say("\nProposed settings", "bold")
    progress.say(table or "None.")
    for text in (
        *(each.text for each in outcome.verdicts if each.grade != "ok"),
        *(f"No check covers source such as {path}." for path in outcome.uncovered),
        *([unconfigured(outcome.missing)] if outcome.missing else []),
        *(f"Left out: {reason}" for reason in proposal.left_out),
    ):
        progress.show_verdict(Verdict("warn", text))


def _in_a_copy(
    interview: Interview,
    settings: Settings,
    present: WorkspaceConfig,
    typed_check: str,
    work: Callable[[Reading], Awaitable[T]],
) -> T:
    async def read() -> T:
        sandbox = await sandbox_for(settings)
        workspace = Workspace(present, settings.data_dir, sandbox, forges_for(settings).of(present))
        thread = f"init-{secrets.token_hex(4)}"
        async with workspace.borrow(thread, (await workspace.begin(thread, None)).work) as copy:
            project = Project(copy.root, frozenset(copy.checkout.base.tree))
            ci = read_ci(project)
            for path in ci.unreadable:
                progress.say(UNREADABLE.format(path=path), "yellow")
            bench = Bench(project, ci, copy, sandbox, progress)
            return await work(Reading(settings, present, typed_check, copy, bench, progress))

    progress = Progress(interview, settings)
    with progress.status:
        return asyncio.run(read())


def try_token(interview: Interview) -> None:
    """Says what the forge's token cannot do, before an approval finds out."""
    with suppress(SetupError):  # `doctor` names the cause.
        settings = load_settings()
        configs, name = all_workspaces(settings)
        if (forges := forges_for(settings)).of(configs[name]):
            findings = [("Pull requests", examine_token(forges, configs[name]))]
            asyncio.run(show_findings(findings, settings, interview.console))
