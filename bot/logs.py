"""Log lines, as text or JSON, with the run's id and without secrets."""

import logging
import sys
from typing import Any

from pythonjsonlogger.json import JsonFormatter
from redis.exceptions import RedisError

from core.chat.redaction import Redactor
from core.engine.log_context import current_run

_OURS = ("bot", "core", "adapters")


class _Text(logging.Formatter):
    def __init__(self, layout: str, redactor: Redactor) -> None:
        super().__init__(layout)
        self._redactor = redactor

    def formatMessage(self, record: logging.LogRecord) -> str:
        run = current_run.get()
        return super().formatMessage(record) + (f" [run {run}]" if run else "")

    def format(self, record: logging.LogRecord) -> str:
        return self._redactor.text(super().format(record))


class _Json(JsonFormatter):
    def __init__(self, redactor: Redactor) -> None:
        super().__init__(
            ["levelname", "name", "message"], rename_fields={"levelname": "level"}, timestamp=True
        )
        self._redactor = redactor

    def process_log_record(self, log_data: dict[str, Any]) -> dict[str, Any]:
        """Redacts before encoding, whose escapes would disguise a secret."""
        log_data["timestamp"] = log_data["timestamp"].isoformat()
        fields = {name: self._redactor.text(str(value)) for name, value in log_data.items()}
        return fields | {"run_id": current_run.get()}


def _briefly(record: logging.LogRecord) -> bool:
    """While Redis is down, Docket would log several tracebacks a second."""
    error = record.exc_info[1] if record.exc_info else None
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    if isinstance(error, RedisError):
        record.msg, record.args, record.exc_info = f"{record.getMessage()} ({error})", (), None
    return True


def configure_logs(level: str, form: str, redactor: Redactor) -> None:
    """`form` is `json`, `text`, or `bare` for commands that a person is watching."""
    layout = "%(message)s" if form == "bare" else "%(asctime)s %(levelname)s %(message)s"
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Json(redactor) if form == "json" else _Text(layout, redactor))
    handler.addFilter(_briefly)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in _OURS:
        logging.getLogger(name).setLevel(level.upper())
