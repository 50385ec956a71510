"""Sets up logging to stderr."""

import json
import logging
from datetime import UTC, datetime

from bot import metrics
from bot.settings import Settings, load_settings
from memory.errors import describe

OUR_PACKAGES = ("adapters", "bot", "memory")


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if record.name == "asyncio":  # Its later lines show a failed task, with the error's own text.
            message = message.partition("\n")[0]
        if record.exc_info and record.exc_info[1]:  # A library's traceback may quote someone.
            message += f" ({describe(record.exc_info[1])})"
        if not self._as_json:
            return f"{self.formatTime(record)} {record.levelname} {record.name}: {message}"
        time = datetime.fromtimestamp(record.created, UTC).isoformat()
        return json.dumps(
            {"time": time, "level": record.levelname, "logger": record.name, "message": message}
        )


class _ErrorCounter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        metrics.ERRORS.labels(record.name, record.levelname.lower()).inc()


def initialize(level: int = logging.WARNING) -> Settings:
    """Load the settings, set up logging, and return the settings."""
    settings = load_settings()
    writer = logging.StreamHandler()
    writer.setFormatter(_Formatter(as_json=settings.log_format == "json"))
    # Libraries stay at WARNING: below it they log addresses and payloads.
    logging.basicConfig(level=logging.WARNING, handlers=[writer, _ErrorCounter(logging.WARNING)])
    logging.captureWarnings(True)
    for package in OUR_PACKAGES:
        logging.getLogger(package).setLevel(level)
    return settings
