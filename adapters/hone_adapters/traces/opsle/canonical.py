"""Opsle's canonical JSON, over which its hashes and a packet's size are taken: JavaScript's, with sorted keys."""

import hashlib
import json
import re
import sys
from contextlib import suppress
from decimal import Decimal

import orjson

from hone_adapters.traces.opsle.shapes import require

_LARGEST = sys.float_info.max
_FLOAT = re.compile(rb"[:,\[]-?\d+[.e]")
_quoted = json.JSONEncoder(ensure_ascii=False).encode


def canonical(value: object) -> bytes:
    # orjson is much faster, and writes the same but for floats. It writes NaN as null, which reading it back shows.
    with suppress(orjson.JSONEncodeError):
        text = orjson.dumps([value], option=orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER)
        if not _FLOAT.search(text) and orjson.loads(text) == [value]:
            return text[1:-1]
    # JavaScript escapes half a surrogate pair, as this error handler does.
    return _written(value).encode(errors="backslashreplace")


def digest(value: object) -> str:
    """Hash a value, or the bytes that `canonical` made of one."""
    return "sha256:" + hashlib.sha256(value if isinstance(value, bytes) else canonical(value)).hexdigest()


def _written(value: object) -> str:
    match value:
        case str() | bool() | None:
            return _quoted(value)
        case dict():
            return "{" + ",".join(f"{_quoted(key)}:{_written(value[key])}" for key in sorted(value)) + "}"
        case list():
            return "[" + ",".join(map(_written, value)) + "]"
        case int() | float() | Decimal():
            require(value == value and -_LARGEST <= value <= _LARGEST, "a number is not finite")
            return _number(float(value))
    raise TypeError(f"{type(value).__name__} is not JSON")


def _number(value: float) -> str:
    if value == 0:
        return "0"
    if 1e-6 <= abs(value) < 1e21:
        return format(Decimal(repr(value)), "f").removesuffix(".0")
    return repr(value).replace("e-0", "e-")
