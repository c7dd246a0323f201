"""Logs on standard error: JSON lines for a machine, plain lines for a person."""

import json
import logging
from datetime import UTC, datetime

from tokentrail.cli.terminal import plain


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["trace"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


class PlainLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        details = ", ".join(
            f"{name.replace('_', ' ')} {value}"
            for name, value in getattr(record, "fields", {}).items()
            if value and isinstance(value, int | str) and name != "mint"
        )
        return "tokentrail: " + plain(f"{message}: {details}" if details else message)


def log_to(handler: logging.Handler, formatter: logging.Formatter) -> None:
    handler.setFormatter(formatter)
    # Libraries log their URLs at lower levels, passwords and keys included.
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.getLogger("tokentrail").setLevel(logging.INFO)
    # It logs a traceback for every lost connection, which we report in one line.
    logging.getLogger("aiormq").setLevel(logging.CRITICAL)
