"""Input that Hone refuses, and how the refusal is worded."""

import difflib
import re
from collections.abc import Iterable, Sequence

from hone.api.masking import shown

CUT = "\n[cut]"
_LOOKAHEAD = 8192
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
HINTS = 1000
"""How many names are looked through for the one that was meant."""


class BadInput(Exception):
    """Input that Hone refuses. The message names the thing, the cause and the way out.

    Raise the subclass that says what the caller can do next. Code branches on `reason`, which is the name of that
    subclass and, unlike the class, survives `reworded` and HTTP. Where the way out is a command, the message ends with
    `command`, which is also kept apart so that a client can show it with its own --local, --context and -n.
    """

    def __init__(self, message: object, command: str | None = None, *, reason: str | None = None) -> None:
        super().__init__(f"{message} {command}" if command else message)
        self.message, self.command, self.reason = str(message), command, reason or type(self).__name__

    def reworded(self, message: str) -> "BadInput":
        """Return this refusal with another message, for a caller that knows more about where it arose."""
        return BadInput(message, self.command, reason=self.reason)


class BadOption(BadInput):
    """An option, an argument or a parameter of a request is wrong or missing."""


class InvalidSpec(BadInput):
    """A manifest, a profile, a recipe or the value of a field breaks a rule."""


class BadTask(BadInput):
    """A task, or the table that holds it, lacks something or contradicts itself."""


class Malformed(BadInput):
    """A file or a request is not valid in its format or its encoding."""


class Corrupt(BadInput):
    """An archive or a stored record was cut short or altered, so another copy is needed."""


class PastLimit(BadInput):
    """The input is larger than one of Hone's fixed limits."""


class StorageFull(BadInput):
    """The namespace has used its share of the store."""


class NotFound(BadInput):
    """The thing that is named does not exist."""


class AlreadyExists(BadInput):
    """Something else has that name or place, and Hone does not replace it."""


class NotApproved(BadInput):
    """No approval covers the change."""


class Unverified(BadInput):
    """The Proposal's figures do not recompute."""


class Outdated(BadInput):
    """The thing has changed since it was read or measured."""


class WrongState(BadInput):
    """The thing exists, but its state does not allow this."""


class TryLater(BadInput):
    """The thing is busy or keeps changing, and the same request may succeed later."""


class NotSetUp(BadInput):
    """The machine or the cluster lacks something that this needs, such as a role, a plug-in or a free port."""


class Unsafe(BadInput):
    """It would expose a secret or held-back answers, or reach outside the folder that was named."""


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
    return f"Found: {listed or 'nothing'}. {meant(wanted, known)}".rstrip()


def meant(wanted: str, known: Sequence[str]) -> str:
    """Ask whether the nearest name was meant. It is empty if none is near."""
    close = difflib.get_close_matches(wanted[:253], [name[:253] for name in known[:HINTS]], n=1)
    return f"Did you mean {quote(close[0])}?" if close else ""


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: max(0, limit - len(CUT))] + CUT


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
