"""Bounds and masks everything that is reported, and gives the reason for each missing figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hone.api.masking import masked
from hone.api.names import Object
from hone_adapters.traces.opsle.canonical import digest
from hone_adapters.traces.opsle.shapes import SAFE

MAX_ITEMS = 100
MAX_TEXT = 300


@dataclass(frozen=True)
class Missing:
    """A figure that is missing. It is reported as null, with the reason in the `unavailable` beside it."""

    reason: str


def listed(name: str, items: Sequence[object], limit: int = MAX_ITEMS) -> Object:
    return {name: list(items[:limit]), f"{name}Count": len(items)}


def shown(text: str) -> str:
    # It is masked before it is cut, since half a secret would not be recognised.
    text = masked(text)
    if len(text) > MAX_TEXT:
        # Two long ids that start alike stay apart.
        text = f"{text[: MAX_TEXT - 11]}...{digest(text)[-8:]}"
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def published(figures: Object) -> Object:
    result, unavailable = {}, {}
    for name, value in figures.items():
        if isinstance(value, int | float) and abs(value) > SAFE:
            value = Missing("it is beyond 2^53 - 1")
        if isinstance(value, Missing):
            unavailable[name], value = value.reason, None
        result[name] = _published(value)
    return result | {"unavailable": unavailable} if unavailable else result


def _published(value: Any) -> Any:
    match value:
        case str():
            return shown(value)
        case dict():
            return published(value)
        case list() | tuple():
            return [_published(item) for item in value]
    return value
