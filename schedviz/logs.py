"""Log lines for people and for log collectors. Fields passed as `extra` appear in both."""

import json
import logging
from datetime import UTC, datetime

# Uvicorn and Celery attach a coloured copy of the message and a task's arguments.
_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message", "data"}


def _fields(record: logging.LogRecord) -> dict[str, object]:
    """Only plain values: an object such as a request could print a cookie or an upload."""
    return {
        name: value
        for name, value in vars(record).items()
        if name not in _NOT_FIELDS and isinstance(value, str | int | float)
    }


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = [f"{name}={json.dumps(value)}" for name, value in _fields(record).items()]
        time = self.formatTime(record, "%H:%M:%S")
        return " ".join([time, record.levelname.lower(), record.message, *fields])


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **_fields(record),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)
