"""Tries a workspace the way a run would: fetch, `setup`, check and gates."""

import secrets
from collections.abc import Iterable
from pathlib import Path

from bot.commands.ci.gates import CiGate, missing_gates
from bot.commands.ci.project import Project
from bot.commands.ci.workflows import read_ci
from bot.commands.doctor.causes import excerpt
from bot.commands.doctor.diagnosis import Diagnoses, Diagnosis
from bot.commands.doctor.rehearsal import Rehearsal
from bot.commands.doctor.verdicts import Verdict, judge_check
from bot.settings.fields import Settings
from bot.settings.forges import forges_for
from bot.settings.loading import SetupError
from bot.wiring import sandbox_for
from core.flow.evidence import Check, Unchecked
from core.workspace.config import WorkspaceConfig
from core.workspace.copies.disk import name_for, remove
from core.workspace.sandbox import Sandbox, SandboxError
from core.workspace.sandbox.host_settings import read_host_settings
from core.workspace.sandbox.shell import Shell
from core.workspace.workspace import Workspace

OUTPUT_LINES = 8
UNREADABLE = "{path} is not valid YAML, so its steps are unknown."
NOTES = {
    "lfs_missing": "Its Git LFS files stay pointers. Install `git-lfs`, and check that it can fetch them.",
    "submodule_missing": "These submodules could not be fetched, so their tests do not run: {names}.",
    "setup_edits": "`setup` edits tracked files, and those edits are never delivered: {names}.",
}
SANDBOXED = (
    "Checks run in a sandbox, on committed files, with no network and none of your variables. Correct the "
    "command, or give the workspace the `setup`, `toolchain` or `env` that it needs: see docs/workspaces.md."
)
SETUP_SANDBOXED = (
    "`setup` runs in a sandbox, on committed files. It has the network and the programs on this PATH, but "
    "none of your variables, and writes only the project and HOME: see docs/workspaces.md."
)


async def examine_workspace(settings: Settings, config: WorkspaceConfig) -> Diagnoses:
    if not config.source:
        yield Diagnosis("warn", _no_source(settings, config))
        return
    try:
        sandbox = await sandbox_for(settings)
    except (SandboxError, SetupError):  # Reported in its own section.
        sandbox = Sandbox(None)
    workspace = Workspace(config, settings.data_dir, sandbox, forges_for(settings).of(config))
    yield Diagnosis("ok", f"Can read the {await workspace.verify_access()}.")
    sandbox.logs = logs = settings.data_dir / "logs" / name_for(config.source, config.setup, config.commands)
    remove(logs)
    thread = f"doctor-{secrets.token_hex(4)}"
    async with workspace.borrow(thread, (await workspace.begin(thread, None)).work) as copy:
        check = await copy.check_base()
        check_ran = (logs / "check.log").exists()
        is_set_up = check_ran or (isinstance(check, Unchecked) and check.why == "no_check")
        if is_set_up and config.setup:
            await copy.run("true")  # what `setup` edits is known once it is in this copy
        notes = await copy.notes()
        project = Project(copy.root, frozenset(copy.checkout.base.tree))
        ci = read_ci(project)
        missing = missing_gates(project, ci, config)
        rehearsal = Rehearsal(project, copy.checkout, copy.clone)
        shell, gates, remarks = Shell(config, sandbox), [], []
        if is_set_up and sandbox.can_run:
            gates = [verdict async for _, verdict in rehearsal.gates(shell)]
            remarks = await rehearsal.remarks(shell)
    setup = shell.setup
    if setup and is_set_up:
        yield Diagnosis("ok", f"`setup` succeeds: {setup}")
    elif setup and (withheld := read_host_settings().withheld):
        yield Diagnosis(
            "warn",
            f"These hold a password, so `setup` does not get them: {', '.join(withheld)}. "
            "If it needs one, put it in the workspace's `env`, where commands can read it.",
        )
    for note in notes:
        yield Diagnosis("warn", NOTES[note.kind].format(names=", ".join(note.names)))
    yield _judge(check, logs / ("check.log" if check_ran else "setup.log"))
    for gate in gates:
        yield diagnosis_of(gate, f"\n{SANDBOXED}" if gate.grade == "FAIL" else "")
    for remark in remarks:
        yield diagnosis_of(remark)
    for path in ci.unreadable:
        yield Diagnosis("warn", UNREADABLE.format(path=path))
    if missing:
        advice = "Add each to `lint` or `checks`, or have `mastermind init` read the repository."
        yield Diagnosis("warn", f"{unconfigured(missing)}\n{advice}")


def unconfigured(gates: Iterable[CiGate]) -> str:
    heading = "CI also runs these, and the workspace does not, so CI may refuse a green change:"
    # The shards of a matrix differ only in their options, so one stands for all.
    distinct = {(gate.step.job, gate.step.action, gate.calls): gate for gate in gates}
    return "\n".join([heading, *(f"  {gate}" for gate in distinct.values())])


def _no_source(settings: Settings, config: WorkspaceConfig) -> str:
    named = [name for name, other in settings.workspaces.items() if other.source]
    if named and config not in settings.workspaces.values():
        return (
            "No workspace is the default, so `chat`, `run`, DMs and unlisted channels start in an empty "
            f'folder. To choose one, put workspace = "{named[0]}" at the top of mastermind.toml.'
        )
    return "No source is set, so each thread starts empty. Set MASTERMIND_WORKSPACE to your project."


def _judge(check: Check, log: Path) -> Diagnosis:
    match check:
        case Unchecked(why="no_check"):
            return Diagnosis(
                "warn", "It has no check, so no change is verified. Set MASTERMIND_CHECK, or its `check`."
            )
        case Unchecked(why="no_sandbox"):
            return Diagnosis("warn", "Its `setup` and check were not tried, because they need a sandbox.")
    verdict = judge_check(check)
    if verdict.grade != "FAIL" and not verdict.output:
        return Diagnosis(verdict.grade, verdict.text)
    advice = SETUP_SANDBOXED if log.name == "setup.log" else SANDBOXED
    excuse = "Only new failures will count. If these pass for you: " if verdict.grade == "warn" else ""
    return Diagnosis(verdict.grade, f"{verdict.text}\n{_explain(verdict.output, log)}\n{excuse}{advice}")


def diagnosis_of(verdict: Verdict, advice: str = "") -> Diagnosis:
    output = f"\n{excerpt(verdict.output, OUTPUT_LINES)}" if verdict.output else ""
    return Diagnosis(verdict.grade, verdict.text + output + advice)


def _explain(output: str, log: Path) -> str:
    if not log.exists():
        return excerpt(output, OUTPUT_LINES)
    # A check that failed knows its own output. The log may hold that of others too.
    whole = log.read_text(encoding="utf-8") if "bytes left out" in output else output
    return f"{excerpt(whole, OUTPUT_LINES)}\nThe whole output is in {log}"
