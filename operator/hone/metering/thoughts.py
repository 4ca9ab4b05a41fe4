"""Strips the thoughts that a reasoning model writes before its answer."""

import re

_END = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_START = re.compile(r"<think(?:ing)?>", re.IGNORECASE)


def without_thoughts(reply: str) -> str | None:
    """Return the answer that follows the thoughts, or None if the reply was cut off inside them."""
    # Some servers put the opening tag in the prompt, so only the closing one is sure to be seen.
    text = _END.split(reply)[-1].strip()
    return None if _START.search(text) else text


def untagged(reply: str) -> str:
    """Return the reply with its thoughts as plain text, so that a scorer reads them too."""
    return _START.sub(" ", _END.sub(" ", reply))
