"""Which of a run's tasks are near copies of each other, or of tasks that earlier runs had."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from hone.tasks.conversations import Script
from hone.tasks.normalize import body, plain
from hone.tasks.similarity import FRAME, families, form
from hone.tasks.task import Input, Task, UnsplitTask, key_of

_ENDINGS = ("", ".", "?", "!")


@dataclass(frozen=True)
class Kinship:
    family: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each key that has near copies: all of their keys, with its own."""
    searched: Collection[str] = ()
    """The keys of the rows and of their near copies that an earlier search has had."""

    def of(self, key: str) -> Sequence[str]:
        return self.family.get(key) or (key,)

    def with_copies(self, keys: Iterable[str]) -> set[str]:
        found: set[str] = set()
        for key in keys:
            if key not in found:
                found.update(self.of(key))
        return found

    def near_copies(self, keys: Collection[str]) -> int:
        """How many of the keys are a near copy of another of them, not counting one of each family."""
        return len(keys) - len({self.of(key)[0] for key in keys})


def forms_of(tasks: Iterable[UnsplitTask | Task]) -> dict[str, str]:
    forms: dict[str, str] = {}
    for task in tasks:
        # Inputs with one key can differ in letter case, and the order of the rows must not choose between them.
        own = form(Script.of(task.input).gist if task.conversation else task.input, task.workspace)
        forms[task.key] = min(own, forms.get(task.key, own))
    return forms


def kinship(rows: Sequence[UnsplitTask], forms: Mapping[str, str], earlier: Iterable[Input] = ()) -> Kinship:
    """Find the near copies among the rows, whose `forms` are given, and the inputs of earlier runs."""
    every, frames = dict(forms), {each[:FRAME] for each in forms.values()}
    searched, formless = set(), set()
    for each in earlier:
        if not each.form:
            formless.add(each.key)
        elif each.key in forms or each.form[:FRAME] in frames:
            every.setdefault(each.key, each.form)
            if each.searched:
                searched.add(each.key)
    for row in rows if formless else ():
        for key in formless.intersection(_likely_keys(row)):
            every.setdefault(key, forms[row.key])
    family = {key: keys for keys in families(every) for key in keys}
    return Kinship(family, {key for key in searched if key in forms or key in family})


def _likely_keys(row: UnsplitTask) -> Iterator[str]:
    """Guess the keys of a row's near copies, to match earlier tasks that are known only by their hashed key."""
    if isinstance(row.input, str):
        for text in {row.input, body(plain(row.input))}:
            yield from (key_of(text.strip().rstrip(".?! ") + ending, row.workspace) for ending in _ENDINGS)
