"""The `mastermind` command. Each command imports its own parts, so that `--help` is quick."""

import io
import os
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.terminal.console import Output

if TYPE_CHECKING:
    from bot.settings import Settings

app = typer.Typer(
    help="A bot that sizes a task, delegates only what it needs, and proves the result with your checks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Workspace = Annotated[
    str | None, typer.Option(metavar="PATH", help="A folder, a repository, a git URL or a configured name.")
]
Check = Annotated[str | None, typer.Option(metavar="COMMAND", help="The command that verifies a change.")]
Yes = Annotated[
    bool, typer.Option("--yes", "-y", help="Approve the plan and the delivery, never the budget.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


class Part(StrEnum):
    ALL = "all"
    GATEWAY = "gateway"
    WORKER = "worker"


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"mastermind {version('mastermind-bot')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def serve(
    role: Annotated[Part, typer.Option(help="Run only the gateway, or only the worker.")] = Part.ALL,
) -> None:
    """Run the bot, on each platform that has tokens."""
    from bot import serve
    from bot.launch import launch

    gateway, worker = role is not Part.WORKER, role is not Part.GATEWAY
    launch(lambda settings: serve.serve(settings, gateway=gateway, worker=worker), service=True)


@app.command()
def chat(workspace: Workspace = None, check: Check = None, yes: Yes = False) -> None:
    """Have the same conversation in this terminal."""
    from bot import terminal
    from bot.launch import launch

    launch(lambda settings: terminal.chat(settings, Output(), yes=yes), workspace=workspace, check=check)


@app.command()
def run(
    task: Annotated[str, typer.Argument(metavar="TASK", help="What to do, or a question.")],
    workspace: Workspace = None,
    check: Check = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Do one task. The exit status is 0 only if the run succeeded."""
    if not task.strip():
        raise typer.BadParameter("it is empty. Say what to do, in quotes.", param_hint="TASK")
    from bot import terminal
    from bot.launch import launch
    from bot.summary import as_document, succeeded, summarise

    async def job(settings: "Settings") -> bool:
        text = os.fsencode(task).decode(errors="replace")
        record = await terminal.run(settings, Output(stderr=as_json), text, yes=yes)
        if as_json:
            typer.echo(as_document(summarise(record) if record else {"outcome": "no_run"}, settings))
        return succeeded(record)

    raise typer.Exit(0 if launch(job, workspace=workspace, check=check) else 1)


@app.command()
def demo(yes: Yes = False) -> None:
    """Watch a COMPLEX run on a bundled project, with scripted model replies and no account."""
    from bot.demo import show
    from bot.launch import launch
    from bot.scratch import default_settings

    with default_settings():
        raise typer.Exit(0 if launch(lambda settings: show.demo(settings, Output(), yes=yes)) else 1)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for a terminal that has no emoji
    app()
