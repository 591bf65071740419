"""The `mastermind` command. Each command imports its own parts, so that `--help` is quick."""

import json
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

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

    launch(lambda settings: terminal.chat(settings, Console(), yes=yes), workspace=workspace, check=check)


@app.command()
def run(
    task: Annotated[str, typer.Argument(metavar="TASK", help="What to do, or a question.")],
    workspace: Workspace = None,
    check: Check = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Do one task. The exit status is 0 only if the run succeeded."""
    from bot.launch import launch
    from bot.summary import succeeded, summarise
    from bot.terminal import open_terminal

    async def job(settings: "Settings") -> bool:
        async with open_terminal(settings, Console(stderr=as_json)) as terminal:
            record = await terminal.do(task, yes=yes)
            if as_json:
                summary = summarise(record) if record else {"outcome": "no_run"}
                typer.echo(terminal.services.redactor.text(json.dumps(summary, indent=2, ensure_ascii=False)))
        return succeeded(record)

    raise typer.Exit(0 if launch(job, workspace=workspace, check=check) else 1)


def main() -> None:
    app()
