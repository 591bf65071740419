"""The settings that `init` works out. Docstrings and descriptions here are read by the model."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import Field

from core.flow.value import Value
from core.workspace.config import PathCheck, ServiceName, WorkspaceConfig
from core.workspace.runtimes.tools import TOOLS


class Command(Value):
    command: str = Field(min_length=1)
    paths: tuple[str, ...] = Field(
        (), description="It runs when a changed file matches, as in `web/**`. Leave out for every change."
    )


class Proposal(Value):
    """Try these settings in the sandbox, on the committed files. Give all of them each time."""

    setup: str = ""
    checks: tuple[Command, ...] = ()
    lint: tuple[Command, ...] = ()
    format: tuple[Command, ...] = ()
    versions: tuple[Annotated[str, Field(pattern=rf"^({'|'.join(TOOLS)})=\d[\d.]*$")], ...] = Field(
        (), description="Each as TOOL=VERSION, such as node=22. What CI uses and no version file pins"
    )
    services: tuple[ServiceName, ...] = ()
    env: tuple[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*=")], ...] = Field(
        (), description="Each as NAME=value"
    )
    browser: bool = Field(False, description="Whether the project has web pages to look at")
    timeout_minutes: int = Field(0, le=60, description="Only to raise the time limit of each command")
    memory_mb: int = Field(0, le=16384, description="Only to raise the memory limit of each command")
    left_out: tuple[str, ...] = Field(
        (), description="For the operator: each thing that CI runs and these settings do not, and why"
    )


def settings_of(proposal: Proposal, present: WorkspaceConfig, typed_check: str = "") -> dict[str, Any]:
    """As the workspace's table has them. The person's own settings stay, except `setup` and old checks."""
    checks = (Command(command=typed_check),) if typed_check else proposal.checks
    alone = len(checks) == 1 and not checks[0].paths
    own = present.model_dump(mode="json", include={"services"}, exclude_none=True)["services"]
    limits: dict[str, Any] = {}
    if proposal.timeout_minutes * 60 > present.timeout.total_seconds():
        limits["timeout"] = f"{proposal.timeout_minutes}m"
    if proposal.memory_mb > present.memory_mb:
        limits["memory_mb"] = proposal.memory_mb
    return {
        "setup": proposal.setup,
        "check": checks[0].command if alone else "",
        "checks": [] if alone else [_table(check) for check in checks],
        "lint": _entries(present.lint, proposal.lint),
        "format": _entries(present.format, proposal.format),
        "versions": _pairs(proposal.versions) | present.versions,
        "services": [*own, *(name for name in dict.fromkeys(proposal.services) if name not in own)],
        "env": _pairs(proposal.env) | present.env,
        "browser": present.browser or proposal.browser,
        **limits,
    }


def configured(present: WorkspaceConfig, settings: dict[str, Any]) -> WorkspaceConfig:
    kept = present.model_dump(exclude=set(settings), exclude_unset=True)
    return WorkspaceConfig.model_validate(kept | {key: value for key, value in settings.items() if value})


def _pairs(entries: Iterable[str]) -> dict[str, str]:
    return dict(entry.split("=", 1) for entry in entries)


def _table(entry: Command) -> dict[str, Any]:
    return {"paths": list(entry.paths or ["**"]), "command": entry.command}


def _entries(own: Iterable[PathCheck], proposed: Iterable[Command]) -> list[str | dict[str, Any]]:
    kept = [Command(command=each.command, paths=() if each.paths == ("*",) else each.paths) for each in own]
    commands = [*kept, *(new for new in proposed if all(new.command != old.command for old in kept))]
    return [_table(entry) if entry.paths else entry.command for entry in commands]
