"""Tries a workspace the way a run would: fetch, `setup`, check, and GitHub."""

import secrets

from bot.commands.doctor.diagnosis import Diagnoses, Diagnosis
from bot.settings.fields import Settings
from bot.settings.loading import SetupError
from bot.wiring import github_for, sandbox_for
from core.flow.evidence import Check, Checked, CheckRun, Unchecked
from core.forges.github import origin_of
from core.workspace.config import WorkspaceConfig
from core.workspace.copies.disk import remove
from core.workspace.sandbox import Sandbox, SandboxError
from core.workspace.workspace import Workspace

OUTPUT_LINES = 8
SANDBOXED = (
    "Checks run in a sandbox, on committed files, with no network and none of your variables. Correct the "
    "command, or give the workspace the `setup`, `toolchain` or `env` that it needs: see docs/workspaces.md."
)


async def examine_workspace(settings: Settings, config: WorkspaceConfig) -> Diagnoses:
    if not config.source:
        yield Diagnosis(
            "warn", "No source is set, so each thread starts empty. Set MASTERMIND_WORKSPACE to your project."
        )
        return
    try:
        sandbox = await sandbox_for(settings)
    except (SandboxError, SetupError):  # Reported in its own section.
        sandbox = Sandbox("none")
    workspace = Workspace(config, settings.data_dir, sandbox, github_for(settings))
    yield Diagnosis("ok", f"Can read the {await workspace.verify_access()}.")
    thread = f"doctor-{secrets.token_hex(4)}"
    copy = await workspace.open(thread, (await workspace.begin(thread, None)).work)
    try:
        check = await copy.check_base()
    finally:
        remove(copy.checkout.folder)
    if config.setup and (isinstance(check, Checked) or check.why == "no_check"):
        yield Diagnosis("ok", f"`setup` succeeds: {config.setup}")
    yield _judge(check)


def _judge(check: Check) -> Diagnosis:
    match check:
        case Checked(after=CheckRun(passed=True)):
            return Diagnosis("ok", f"The check passes: {check.command}")
        case Checked(after=CheckRun(failures=failures, output=output)) if failures:
            return Diagnosis(
                "warn",
                f"The check runs, with tests already failing ({len(failures)}): {check.command}\n"
                f"{_tail(output)}\nOnly new failures will count. If these pass for you: {SANDBOXED}",
            )
        case Checked(after=CheckRun(output=output)):
            return Diagnosis(
                "FAIL", f"The check fails with nothing changed: {check.command}\n{_tail(output)}\n{SANDBOXED}"
            )
        case Unchecked(why="no_check"):
            return Diagnosis(
                "warn", "It has no check, so no change is verified. Set MASTERMIND_CHECK, or its `check`."
            )
        case Unchecked(why="no_sandbox"):
            return Diagnosis("warn", "Its `setup` and check were not tried, because they need a sandbox.")
    assert isinstance(check, Unchecked)
    cause, _, output = check.detail.partition("\n")
    return Diagnosis("FAIL", f"{cause}\n{_tail(output)}\n{SANDBOXED}")


def _tail(output: str) -> str:
    lines = [line[:160] for line in output.splitlines() if line.strip()][-OUTPUT_LINES:]
    return "\n".join(f"  │ {line}" for line in lines or ["(no output)"])


async def examine_github(settings: Settings, config: WorkspaceConfig) -> Diagnoses:
    if not (config.source and config.pull_requests):
        return
    if github := github_for(settings):
        yield Diagnosis("ok", f"GitHub: {await github.verify(config)}.")
    elif config.github_repository or (
        (origin := await origin_of(config.source)) and "github.com" in origin.url
    ):
        yield Diagnosis("warn", "Deliveries make a branch but no pull request. For those, set GITHUB_TOKEN.")
