"""Which of a run's tasks are near copies of each other, or of tasks that earlier runs had."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from hone.api.errors import PastLimit
from hone.io.spill import Spill, View, blocks
from hone.tasks.conversations import Script
from hone.tasks.families import families
from hone.tasks.grouping import Mask, Numbers, among, any_of, firsts, ints, repeats, run_starts
from hone.tasks.keys import Digests, Keys, digests
from hone.tasks.normalize import body, plain
from hone.tasks.similarity import FRAME, form
from hone.tasks.task import Input, Task, UnsplitTask, key_of
from hone.tasks.task_table import TaskTable
from hone.wire import limits

_ENDINGS = ("", ".", "?", "!")


@dataclass(frozen=True)
class Kinship:
    """The keys of a run's rows and of their near copies. An array over keys has one entry for each of these."""

    keys: Keys
    family: Numbers
    """A number that the key shares with its near copies."""
    searched: Mask
    """Whether an earlier search has had it."""
    forms: "Forms"

    def of(self, rows: TaskTable) -> Numbers:
        """Return the number of each row's key."""
        return self.keys.numbers(rows.keys.digests)[rows.key]

    def inputs(self, searched: Mask) -> Iterator[Input]:
        """Yield what is remembered of each row's key, given the keys that this run searches on."""
        forms = self.forms
        texts, own = (
            View(forms.spill, bytes.decode, ints(forms.record)),
            searched[self.keys.numbers(forms.keys.digests)],
        )
        return map(Input, forms.keys, texts, map(bool, ints(own)))

    def among(self, numbers: Numbers) -> Mask:
        return among(numbers, len(self.keys))

    def with_copies(self, chosen: Mask) -> Mask:
        return any_of(self.family, chosen)

    def near_copies(self, keys: Keys) -> int:
        """How many of the keys are a near copy of another of them, not counting one of each family."""
        return len(keys) - int(run_starts(np.sort(self.family[self.keys.numbers(keys.digests)])).sum())


def form_of(task: UnsplitTask | Task) -> str:
    return form(Script.of(task.input).gist if task.conversation else task.input, task.workspace)


class Forms:
    """The form of each key of a table, on disk. Those of earlier inputs follow them there, to be compared."""

    def __init__(self, rows: TaskTable) -> None:
        self.keys, lone = rows.keys, (np.bincount(rows.key) == 1)[rows.key]
        self.spill = Spill(form_of(row).encode() for row in compress(rows, ints(lone)))
        self.record = np.empty(len(self.keys), np.int32)
        """Where in the spill each key has its form."""
        self.record[rows.key[lone]] = np.arange(len(self.spill), dtype=np.int32)
        for members in repeats(rows.key):
            self.record[rows.key[members[0]]] = len(self.spill)
            # Inputs with one key can differ in letter case, and the order of the rows must not choose between them.
            self.spill.append(min(map(form_of, rows.at(members))).encode())


def kinship(rows: TaskTable, earlier: Iterable[Input] = ()) -> Kinship:
    """Find the near copies among the rows and the inputs of earlier runs."""
    forms = Forms(rows)
    others, searched = _earlier(rows, forms, earlier)
    own = len(rows.keys)
    family = families(forms.spill)
    family = np.append(family[forms.record], family[own:])
    related = any_of(family, np.arange(len(family), dtype=np.int32) < own)
    if not related[own:].any():
        return Kinship(rows.keys, family[:own].copy(), searched[:own], forms)
    every = np.append(rows.keys.digests, others[related[own:]])
    order = np.argsort(every)
    return Kinship(Keys.of(every), firsts(family[related][order]), searched[related][order], forms)


def _earlier(rows: TaskTable, forms: Forms, earlier: Iterable[Input]) -> tuple[Digests, Mask]:
    """Spill the forms of the other inputs that may be near copies, and return their keys.

    Also say, of the rows' keys and then of those, whether a search has had them.
    """
    own, frames = len(rows.keys), Keys(_frame(each.decode()) for each in forms.spill)
    searched, keys, formless = bytearray(own), bytearray(), bytearray()

    def add(key: str, known: bytes, *, was_searched: bool) -> None:
        if len(searched) - own == limits.EARLIER_INPUTS:
            raise PastLimit(
                f"This namespace has had more than the limit of {limits.EARLIER_INPUTS:,} other tasks that these could "
                "be near copies of. Run in another namespace, with tasks that no search has had."
            )
        forms.spill.append(known)
        keys.extend(bytes.fromhex(key))
        searched.append(was_searched)

    for batch in blocks(earlier, limits.MIB // 2, lambda each: len(each.form)):
        numbers = ints(rows.keys.numbers(digests(each.key for each in batch)))
        framed = ints(frames.numbers(digests(_frame(each.form) for each in batch)) >= 0)
        for each, number, is_framed in zip(batch, numbers, framed, strict=True):
            if number >= 0:
                searched[number] |= bool(each.form and each.searched)
            elif not each.form:
                formless.extend(bytes.fromhex(each.key))
            elif is_framed:
                add(each.key, each.form.encode(), was_searched=each.searched)
    for key, number in _guessed(rows, Keys.of(np.frombuffer(formless, "S16"))):
        add(key, forms.spill[forms.record[number]], was_searched=False)
    return np.frombuffer(keys, "S16"), np.frombuffer(searched, bool)


def _frame(known: str) -> str:
    """Return the start of a form, spelt as a key."""
    return known[:FRAME].ljust(32, "0")


def _guessed(rows: TaskTable, formless: Keys) -> Iterator[tuple[str, int]]:
    """Yield each key that is known only by its hash and is a near copy of a row, with the number of that row's key."""
    matched = np.zeros(len(formless), bool)
    for row, own in zip(rows, ints(rows.key), strict=True) if formless else ():
        likely = list(_likely_keys(row))
        for key, number in zip(likely, ints(formless.numbers(digests(likely))), strict=True):
            if number >= 0 and not matched[number]:
                matched[number] = True
                yield key, own


def _likely_keys(row: UnsplitTask) -> Iterator[str]:
    """Guess the keys of a row's near copies, to match earlier tasks that are known only by their hashed key."""
    if isinstance(row.input, str):
        for text in {row.input, body(plain(row.input))}:
            yield from (key_of(text.strip().rstrip(".?! ") + ending, row.workspace) for ending in _ENDINGS)
