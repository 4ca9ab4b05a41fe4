"""Says where a JSON value first differs from the right one."""

import json

from hone.api.errors import clipped
from hone.wire.canonical import Json
from hone_adapters.scorers.answers import same_json


def first(given: Json, right: Json, *, subset: bool, at: str = "") -> str | None:
    """Describe the first difference, by its JSON Pointer, or return None if `same_json` finds none."""
    if same_json(given, right, subset=subset):
        return None
    members: list[tuple[object, Json, Json]] = []
    if isinstance(given, dict) and isinstance(right, dict):
        if missing := [name for name in right if name not in given]:
            return f"{at}/{missing[0]} is missing"
        if not subset and (extra := [name for name in given if name not in right]):
            return f"{at}/{extra[0]} was not expected"
        members = [(name, given[name], right[name]) for name in right]
    elif isinstance(given, list) and isinstance(right, list) and len(given) == len(right):
        members = [(number, *pair) for number, pair in enumerate(zip(given, right, strict=True))]
    inner = (first(ours, theirs, subset=subset, at=f"{at}/{name}") for name, ours, theirs in members)
    return next(filter(None, inner), None) or f"{at or 'it'} is {_shown(given)}, not {_shown(right)}"


def _shown(value: Json) -> str:
    return clipped(json.dumps(value, ensure_ascii=False), 200)
