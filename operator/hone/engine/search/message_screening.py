"""Keeps tasks that a generator may not read out of the messages that it is given.

A server's stderr and memory carry over from task to task, and so does a sidecar's state. An agent, a tool, a scorer or
a check can repeat whatever it has kept.
"""

from weakref import WeakKeyDictionary

from hone.engine.runtime.run import Run
from hone.observe import heldback
from hone.observe.diagnosis import Withhold
from hone.wire.canonical import Json, as_text, with_texts

WITHHELD = "[Lines that quote a task other than a training task were left out.]"
_repeats: WeakKeyDictionary[Run, dict[bool, Withhold]] = WeakKeyDictionary()


def screened(run: Run, message: str) -> str:
    """Take out a message's lines that quote any but a training task. It is slow the first time, and thread-safe."""
    return heldback.screened(message, _test(run, answers=True), WITHHELD) if message.strip() else message


def screened_work(run: Run, value: Json) -> Json:
    """Screen what an agent said or did. It is never told an expected value, so it may happen on another task's."""
    repeats = _test(run, answers=False)
    if value is None or not repeats(as_text(value)):
        return value
    rest = with_texts(value, lambda text: heldback.screened(text, repeats, WITHHELD))
    return WITHHELD if repeats(as_text(rest)) else rest


def _test(run: Run, *, answers: bool) -> Withhold:
    built = _repeats.setdefault(run, {})
    if answers not in built:
        built[answers] = heldback.repeats_held_back(run.tasks(), ("holdout", "retired", "validation"), answers=answers)
    return built[answers]


def forget(run: Run) -> None:
    """Free the memory, once the search is over."""
    _repeats.pop(run, None)
