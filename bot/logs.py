"""Log lines, as text or JSON, with the run's id and without secrets."""

import logging
import sys

from pythonjsonlogger.json import JsonFormatter

from core.chat.redaction import Redactor
from core.engine.metrics import current_run

_OURS = ("bot", "core", "adapters")


class _Redacting(logging.Formatter):
    def __init__(self, inner: logging.Formatter, redactor: Redactor) -> None:
        super().__init__()
        self._inner = inner
        self._redactor = redactor

    def format(self, record: logging.LogRecord) -> str:
        record.run_id = current_run.get()
        return self._redactor.text(self._inner.format(record))


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        run = current_run.get()
        return super().formatMessage(record) + (f" [run {run}]" if run else "")


def configure_logs(level: str, form: str, redactor: Redactor) -> None:
    """`form` is `json`, `text`, or `bare` for commands that a person is watching."""
    inner: logging.Formatter = _Text(
        "%(message)s" if form == "bare" else "%(asctime)s %(levelname)s %(message)s"
    )
    if form == "json":
        inner = JsonFormatter(
            ["levelname", "name", "message", "run_id"], rename_fields={"levelname": "level"}, timestamp=True
        )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Redacting(inner, redactor))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in _OURS:
        logging.getLogger(name).setLevel(level.upper())
