"""Input that Hone refuses, and how the refusal is worded."""

import difflib
import re
from collections.abc import Iterable

from hone.api.masking import shown

CUT = "\n[cut]"
_LOOKAHEAD = 8192
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class BadInput(Exception):
    """Input that Hone refuses. The message names the thing, the cause and the way out.

    Code branches on `reason`, which is the name of the class. Where the way out is a command, the message ends with
    `command`, which is also kept apart so that a client can show it with its own --local, --context and -n.
    """

    def __init__(self, message: object, command: str | None = None, *, reason: str | None = None) -> None:
        super().__init__(f"{message} {command}" if command else message)
        self.message, self.command, self.reason = str(message), command, reason or type(self).__name__


class NotAvailable(BadInput):
    """Something that the input names is absent or unlabelled; its owner can mend that without a new run."""


class NotLabelled(NotAvailable):
    """The object's owner has not labelled it for this use."""


class LaterFormat(BadInput):
    def __init__(self, what: object, number: int) -> None:
        super().__init__(f"{what} has format {number}, which a later Hone wrote. Upgrade Hone.")


def escaped(text: str) -> str:
    """Escape control characters, so that an agent's output or a diff cannot move the cursor or hide a line."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def printable(text: str) -> str:
    """Make a text safe for any view: mask its secrets and escape its control characters."""
    return escaped(shown(text))


def clipped(line: str, limit: int) -> str:
    """Shorten a line to the limit. Secrets are masked first, since half of one would not be found later."""
    # A line can be very long, and a pattern needs only the start of a secret.
    read = shown(line[: limit + _LOOKAHEAD])
    return read if len(read) <= limit and len(line) <= limit + _LOOKAHEAD else read[: limit - 1] + "…"


def quote(text: object, limit: int = 60) -> str:
    """Someone's text, short and printable, for use inside a message."""
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in clipped(str(text), limit)) + '"'


def found(wanted: str, names: Iterable[str]) -> str:
    """Say what there is instead of `wanted`, and which of it was probably meant."""
    known = list(names)
    listed = ", ".join(quote(name) for name in known[:20]) + (", …" if len(known) > 20 else "")
    close = difflib.get_close_matches(wanted[:253], [name[:253] for name in known[:1000]], n=1)
    return f"Found: {listed or 'nothing'}." + (f" Did you mean {quote(close[0])}?" if close else "")


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: max(0, limit - len(CUT))] + CUT


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
