"""Makes tasks of corrected feedback, and tells which feedback stands for which task."""

from collections.abc import Mapping

from hone.api.feedback import Feedback
from hone.observe.feedback import citation
from hone.observe.redaction import redacted
from hone.tasks.columns import Row
from hone.tasks.conversations import is_filled
from hone.tasks.task import key_of
from hone.wire.canonical import Json, canonical

TAG = "feedback"


def key(feedback: Feedback) -> str:
    """The key of the task that has this feedback's input."""
    given = redacted(feedback.input)
    return key_of(given if isinstance(given, str) else canonical(given).decode(), {})


def rows(said: Mapping[str, Feedback]) -> list[Row]:
    """Make one row for each input that was corrected. `said` is public feedback, oldest first."""
    first: dict[str, Feedback] = {}
    latest: dict[str, str] = {}
    for name, each in said.items():
        if is_filled(each.input) and is_filled(each.corrected):
            first.setdefault(known := key(each), each)
            latest[known] = name
    made = []
    for known, name in latest.items():
        # The split comes from the group, so a later session must not take the task over.
        cells = {"input": redacted(first[known].input), "expected": said[name].corrected, "group": first[known].session}
        made.append(Row(citation(name), cells | {"tags": [TAG]}))
    return made


def holds_secret(answer: Json) -> bool:
    """Whether an answer cannot be kept. With a mask in the secret's place, only a wrong answer could match it."""
    return bool(answer != redacted(answer))
