"""Finds training tasks that were copied into instructions. That is allowed, but a reviewer should know."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

from hone.api.errors import count
from hone.profiles.content import unescaped
from hone.profiles.diff import added_text
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces
from hone.tasks.task import Task, normalized
from hone.wire.canonical import as_text

_SHORTEST = 12
_FEW = 2
_REMEMBERED = 16


def copying_warnings(base: Profile, changed: Profile, surfaces: Surfaces, tasks: Iterable[Task]) -> list[str]:
    known = normalized(" ".join(base.data.values()))
    # Examples are what memory and knowledge are for.
    added = {
        key: normalized(f"{text} {unescaped(text)}")
        for key, text in added_text(base, changed).items()
        if surfaces.of(key) not in ("memory", "knowledge") and not key.endswith(".examples.jsonl")
    }
    starts = {text[start : start + _SHORTEST] for text in added.values() for start in range(len(text))}

    @lru_cache(_REMEMBERED)
    def keys_with(piece: str) -> list[str]:
        return [] if piece in known else [key for key, text in added.items() if piece in text]

    # For each key: how many tasks have each set of copied texts, and how many have each copied answer.
    holders: dict[str, Counter[frozenset[str]]] = defaultdict(Counter)
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    for task in (task for task in tasks if task.is_open) if starts else ():
        pieces = {piece: keys_with(piece) for piece in _own_texts(task) if piece[:_SHORTEST] in starts}
        for key in {key for keys in pieces.values() for key in keys}:
            copied = frozenset(piece for piece, keys in pieces.items() if key in keys)
            holders[key][copied] += 1
            answers[key].update(copied & {normalized(as_text(task.expected))})
    warnings = []
    for key in added:
        # An answer that several tasks share is a label, and naming it is not copying.
        labels = {answer for answer, times in answers[key].items() if times > 1}
        if (stuffed := sum(times for copied, times in holders[key].items() if copied - labels)) > _FEW:
            warnings.append(
                f"{key} now holds text copied from {count(stuffed, 'training task')}. "
                "It may have memorised answers rather than learned a rule: read it before you approve."
            )
    return warnings[:10]


def _own_texts(task: Task) -> set[str]:
    texts = (normalized(as_text(value)) for value in (task.input, task.expected) if value is not None)
    return {text for text in texts if len(text) >= _SHORTEST}
