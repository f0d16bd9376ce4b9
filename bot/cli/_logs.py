"""The daemon's log: a line an event, on standard error, with secrets masked."""

import json
import logging
import sys
import threading
from datetime import UTC, datetime
from typing import Any

from core.config import Config
from core.delivery.masking import Masker

_OWN_PACKAGES = ("adapters", "bot", "core")
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class Lines(logging.Formatter):
    """A record's `extra` values become fields."""

    def __init__(self, config: Config, mask: Masker) -> None:
        super().__init__()
        self._as_json = config.log.format == "json"
        self._mask = mask.text

    def format(self, record: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = self._mask(record.getMessage())
        error = self._mask(self.formatException(record.exc_info)) if record.exc_info else ""
        fields: dict[str, Any] = {
            name: value if isinstance(value, int | float | None) else self._mask(str(value))
            for name, value in vars(record).items()
            if name not in _STANDARD
        }
        if self._as_json:
            head = {"time": when, "level": record.levelname.lower(), "logger": record.name}
            tail = {"error": error} if error else {}
            return json.dumps(head | {"message": message} | fields | tail)
        pairs = "".join(f" {name}={json.dumps(value)}" for name, value in fields.items())
        return f"{when} {record.levelname} {record.name}: {message}{pairs}\n{error}".rstrip()


def _log_uncaught(error: BaseException | None) -> None:
    logging.getLogger(__name__).critical("Uncaught error", exc_info=error)


def start_logging(config: Config, mask: Masker) -> None:
    """Libraries stay at warnings: below that, they log whole messages and tokens."""
    handler = logging.StreamHandler()
    handler.setFormatter(Lines(config, mask))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    # Python itself would print these tracebacks unmasked.
    sys.excepthook = lambda kind, error, trace: _log_uncaught(error)
    threading.excepthook = lambda failure: _log_uncaught(failure.exc_value)
    for package in _OWN_PACKAGES:
        logging.getLogger(package).setLevel(config.log.level.upper())
