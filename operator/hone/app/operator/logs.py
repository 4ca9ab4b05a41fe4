"""The operator's log: one line a record, as text or JSON."""

import json
import logging
import os
import traceback
from collections.abc import Iterator, Mapping

from pydantic import ValidationError

from hone.api.errors import BadOption, quote
from hone.api.masking import shown
from hone.ports.clock import from_epoch, precise_timestamp

_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warning": logging.WARNING, "error": logging.ERROR}


def _said(error: BaseException) -> str:
    """Word an error without the value that failed validation, which may be a task or an answer."""
    if not isinstance(error, ValidationError):
        return str(error)
    return f"{error.title} is not valid ({', '.join(sorted({each['type'] for each in error.errors()}))})"


def _traceback(error: BaseException | None) -> Iterator[str]:
    """Give the frames and types of an error and its causes. Their messages could quote anything, and are left out."""
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        frames = (f"{each.filename}:{each.lineno} in {each.name}" for each in traceback.extract_tb(error.__traceback__))
        yield f"{type(error).__name__} at {' > '.join(frames)}"
        grouped = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else None
        error = grouped or error.__cause__ or error.__context__


def _fields(record: logging.LogRecord) -> dict[str, str]:
    """Lay out a record, with every value masked. A caller adds its own with `extra={"fields": ...}`."""
    if isinstance(record.args, tuple):
        record.args = tuple(_said(each) if isinstance(each, BaseException) else each for each in record.args)
    fields = {
        "time": precise_timestamp(from_epoch(record.created)),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": record.getMessage(),
        **getattr(record, "fields", {}),
    }
    if record.exc_info and (error := record.exc_info[1]):
        fields |= {"error": _said(error), "traceback": "Traceback: " + "; from ".join(_traceback(error))}
    return {name: shown(str(value)) for name, value in fields.items()}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record))


class TextFormatter(logging.Formatter):
    """Writes logfmt. A value that is more than a plain word is quoted, so no text can start a line or add a field."""

    def format(self, record: logging.LogRecord) -> str:
        return " ".join(f"{name}={_quoted(value)}" for name, value in _fields(record).items())


def _quoted(value: str) -> str:
    if value and value.isprintable() and not set(value) & set(' "=\\'):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)


_FORMATS = {"text": TextFormatter, "json": JsonFormatter}


def _chosen(environment: Mapping[str, str], setting: str, choices: Mapping[str, object], default: str) -> str:
    if (value := (environment.get(f"HONE_LOG_{setting.upper()}") or default).lower()) not in choices:
        raise BadOption(
            f"The log has no {setting} {quote(value)}. Set the chart's log.{setting} to one of: {', '.join(choices)}."
        )
    return value


def configure(environment: Mapping[str, str] = os.environ) -> None:
    level = _LEVELS[_chosen(environment, "level", _LEVELS, "info")]
    handler = logging.StreamHandler()
    handler.setFormatter(_FORMATS[_chosen(environment, "format", _FORMATS, "text")]())
    # Libraries stay at warnings, since their debug records hold whole requests, with credentials and tasks.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("hone").setLevel(level)
    logging.captureWarnings(True)
