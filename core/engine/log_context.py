"""The run that a task's log lines belong to."""

from contextvars import ContextVar

current_run: ContextVar[str | None] = ContextVar("current_run", default=None)
