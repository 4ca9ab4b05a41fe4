"""Takes secrets out of a JSON value."""

import re

from hone.api.masking import MASK, masked
from hone.wire.canonical import Json

# A credential may be known only by the name of its field.
_CREDENTIAL = re.compile(
    r"(?:api[_-]?key|secret(?:[_-]?access)?(?:[_-]?key)?|passw(?:or)?d|token|authorization)\Z", re.IGNORECASE
)


def redacted(value: Json, name: str = "") -> Json:
    if isinstance(value, dict):
        return {masked(key): redacted(member, key) for key, member in value.items()}
    if isinstance(value, list):
        return [redacted(member, name) for member in value]
    if not isinstance(value, str):
        return value
    return MASK if value and _CREDENTIAL.search(name) else masked(value)
