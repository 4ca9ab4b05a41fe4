"""Asks for a whole new text, and reads it from the reply."""

import re
from collections.abc import Iterable

from hone_adapters.generators.rewriting import prompts

_GOAL = "Work out why the low scores came about, and rewrite the instructions so that such tasks go right."
_OPEN, _CLOSE = "<new>", "</new>"
_FENCE = re.compile(r"^```.*$", re.MULTILINE)


def rewrite_request(key: str, text: str, records: Iterable[str], *, shorten: bool) -> tuple[str, ...]:
    return (
        f"The instructions in {key}:\n<old>\n{text.strip()}\n</old>",
        prompts.section("Records", records),
        prompts.SHORTEN if shorten else _GOAL,
        f"Reply with the whole new instructions, between {_OPEN} and {_CLOSE}.",
    )


def read_rewrite(reply: str, old: str) -> str | None:
    """Return the one whole text that the reply marks, or None unless it differs from the old in more than spacing."""
    if _OPEN in reply:
        # From the last opening, since a reply may first repeat the request.
        new, closed, _ = reply.rpartition(_OPEN)[2].partition(_CLOSE)
        new = new if closed and new.strip() != "and" else ""
    else:
        # Small models answer in a code block, whatever they are asked.
        parts = _FENCE.split(reply)
        new = parts[1] if len(parts) == 3 else ""
    if not new.strip() or new.split() == old.split():
        return None
    return new.strip() + old[len(old.rstrip()) :]
