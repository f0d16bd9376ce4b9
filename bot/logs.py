"""The daemon's log: a line an event, on standard error, with secrets masked."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

from core.config import Config
from core.delivery.masking import Masker

_OWN_PACKAGES = ("adapters", "bot", "core")
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class Lines(logging.Formatter):
    """A record's `extra` values become fields."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self._as_json = config.log.format == "json"
        self._mask = Masker(config.secrets).text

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


def start_logging(config: Config) -> None:
    """Libraries stay at warnings: below that, they log whole messages and tokens."""
    handler = logging.StreamHandler()
    handler.setFormatter(Lines(config))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    for package in _OWN_PACKAGES:
        logging.getLogger(package).setLevel(config.log.level.upper())
