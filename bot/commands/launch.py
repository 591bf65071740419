"""What every command does around its own job: settings, logs, signals, and explained faults."""

import asyncio
import logging
import signal
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import typer
from redis.exceptions import RedisError

from bot.logs import configure_logs
from bot.settings.fields import Settings
from bot.settings.loading import SetupError, load_settings, misspelt_variables, secrets_in
from core.chat.platform import PlatformError
from core.chat.redaction import Redactor
from core.models.config import ModelError
from core.programs import ProgramError
from core.store.format import StoreError
from core.workspace.sandbox import SandboxError
from core.workspace.values import WorkspaceError

T = TypeVar("T")
EXPLAINED = (SetupError, PlatformError, ProgramError, SandboxError, WorkspaceError, ModelError, StoreError)

log = logging.getLogger(__name__)


def launch(
    job: Callable[[Settings], Coroutine[Any, Any, T]],
    *,
    service: bool = False,
    warn_of_typos: bool = True,
    **options: object,
) -> T:
    """`options` are settings given as flags. A `service` is meant to end by a signal, so it exits with 0."""
    redactor = Redactor()
    try:
        settings = load_settings().model_copy(update={k: v for k, v in options.items() if v is not None})
        redactor = Redactor(secrets_in(settings))
        if service:
            configure_logs(settings.log_level, settings.log_format, redactor)
        else:
            configure_logs("warning", "bare", redactor)
        if warn_of_typos:
            for warning in misspelt_variables():
                log.warning(warning)
        return asyncio.run(_until_signalled(job(settings)))
    except (asyncio.CancelledError, KeyboardInterrupt):
        raise typer.Exit(0 if service else 130) from None
    except (*EXPLAINED, RedisError) as error:
        lost = "Lost the connection to Redis: " if isinstance(error, RedisError) else ""
        typer.echo(redactor.text(f"{lost}{error}"), err=True)
        raise typer.Exit(2) from None


async def _until_signalled(job: Coroutine[Any, Any, T]) -> T:
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    return await job
