"""The user's side of a conversation: messages to send as they are, and then instructions for a simulated user."""

from typing import NamedTuple

from hone.api.errors import quote
from hone.tasks.columns import parsed
from hone.tasks.normalize import body, is_courtesy, plain
from hone.wire import limits
from hone.wire.canonical import Json, as_text

_LIST = 'Write the user\'s messages as a JSON list, such as ["Hello", "It is order 7"].'


class Script(NamedTuple):
    turns: list[Json]
    user: str | None

    @classmethod
    def of(cls, given: Json) -> "Script":
        """Read the script in the input of a task that is a conversation."""
        return cls(given.get("turns", []), given.get("user"))

    @property
    def input(self) -> Json:
        """The task's input. Since it holds all of the script, that is what splits and the leak gate go by."""
        return {name: value for name, value in self._asdict().items() if value}

    @property
    def gist(self) -> Json:
        """What near copies are told by: all that it says as one text, like an input, without turns of mere courtesy."""
        said = [each for each in self.turns if not (isinstance(each, str) and is_courtesy(plain(each)))]
        parts = [*said, *filter(None, [self.user])] or self.turns
        return "\n".join(body(plain(each)) for each in parts) if all(isinstance(each, str) for each in parts) else parts


def is_filled(cell: Json) -> bool:
    return cell is not None and (not isinstance(cell, str) or bool(cell.strip()))


def script(given: Json, turns: Json, user: Json, *, named: bool) -> Script | None:
    """Read a row's script, or return None if it has none. Raises ValueError.

    Beside an input, `turns` may be a column with another use, such as a count, unless the run has `named` it.
    """
    listed = parsed(turns) if is_filled(turns) else []
    if is_filled(given) and listed != []:
        if named or isinstance(listed, list):
            raise ValueError("it has both an input and turns. Make the input the first of the turns.")
        listed = []
    if not isinstance(listed, list):
        raise ValueError(f"its turns, {quote(as_text(turns))}, are not a list. {_LIST}")
    if len(listed) > limits.TURNS:
        raise ValueError(f"it has {len(listed):,} turns; the limit for one conversation is {limits.TURNS}.")
    messages = [_message(each) for each in listed]
    if not is_filled(user):
        return Script(messages, None) if messages else None
    return Script(messages or [given] * is_filled(given), as_text(user).strip())


def _message(turn: Json) -> Json:
    if isinstance(turn, dict) and "role" in turn:
        if turn["role"] != "user":
            raise ValueError(f"its turns have a message that is not the user's. The agent gives its own. {_LIST}")
        turn = turn.get("content")
    if isinstance(turn, dict) and len(turn) == 1 and " " in (start := next(iter(turn))):
        raise ValueError(f"the turn that starts {quote(start)} is read as a mapping, for its colon. Put it in quotes.")
    if not is_filled(turn):
        raise ValueError(f"one of its turns is empty. {_LIST}")
    return turn
