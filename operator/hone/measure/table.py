"""Tasks as the statistics see them: a few columns of numbers. Their texts are read again when they are asked for."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress, islice, pairwise
from typing import overload

import numpy as np

from hone.measure.arrays import Flags, Groups, Numbers, among, where
from hone.measure.text_index import TextIndex
from hone.tasks.stored import StoredTasks
from hone.tasks.task import Task
from hone.wire.canonical import as_text

_NO_ONE = np.empty(0, np.int32)


def label_of(task: Task) -> str | None:
    return None if task.expected is None else as_text(task.expected).strip()


class _Table:
    def __init__(self, source: Iterable[Task]) -> None:
        self.source, self.ids = source, TextIndex()
        units, labels = TextIndex(), TextIndex()
        held_back, seen, labelled = bytearray(), bytearray(), bytearray()
        tags: dict[str, array[int]] = defaultdict(lambda: array("i"))
        criteria: dict[str, array[int]] = defaultdict(lambda: array("i"))
        for number, task in enumerate(source):
            self.ids.add(task.id)
            units.add(task.unit)
            labels.add(label_of(task) or "")
            labelled.append(task.expected is not None)
            held_back.append(task.split == "holdout")
            seen.append(bool(task.seen))
            for name in task.tags:
                tags[name].append(number)
            for name in task.criteria:
                criteria[name].append(number)
        self.held_back, self.seen = np.frombuffer(held_back, np.bool_), np.frombuffer(seen, np.bool_)
        self.tags, self.criteria = dict(tags), dict(criteria)
        self.units = units.firsts()
        del units
        self.labels = np.where(np.frombuffer(labelled, np.bool_), labels.firsts(), np.int32(-1))

    def read(self, ascending: Numbers) -> Iterator[Task]:
        start = int(ascending[0])
        wanted = np.zeros(ascending[-1] + 1 - start, np.bool_)
        wanted[ascending - start] = True
        if isinstance(self.source, StoredTasks):
            return self.source.where(start, wanted.data)
        return compress(islice(self.source, start, None), wanted.data)


class Tasks(Sequence[Task]):
    """Some of a table's tasks, in an order. Iterating reads them whole, so figures are computed from the columns."""

    def __init__(self, table: _Table, numbers: Numbers) -> None:
        self._table = table
        self.numbers = numbers
        """Their places in the table, which is what an arm knows them by."""

    @classmethod
    def of(cls, source: Iterable[Task]) -> "Tasks":
        """Read tasks into a table. It must be possible to read them again."""
        table = _Table(source)
        return cls(table, np.arange(len(table.units), dtype=np.int32))

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Task]:
        turns = where(self.numbers[1:] <= self.numbers[:-1]) + 1
        for start, stop in pairwise([0, *turns.tolist(), len(self)] if self else []):
            yield from self._table.read(self.numbers[start:stop])

    @overload
    def __getitem__(self, which: int) -> Task: ...
    @overload
    def __getitem__(self, which: slice | Flags | Numbers) -> "Tasks": ...
    def __getitem__(self, which: int | slice | Flags | Numbers) -> "Task | Tasks":
        if isinstance(which, int):
            return next(self._table.read(self.numbers[[which]]))
        return Tasks(self._table, self.numbers[which])

    def __add__(self, other: "Tasks") -> "Tasks":
        return Tasks(self._table, np.concatenate((self.numbers, other.numbers)))

    def number_of(self, name: str) -> int | None:
        """Return the place in the table of the task with this id, whether or not it is one of these."""
        return self._table.ids.find(name)

    @cached_property
    def units(self) -> Groups:
        return Groups(self.unit_codes)

    @property
    def unit_codes(self) -> Numbers:
        return self._table.units[self.numbers]

    @property
    def label_codes(self) -> Numbers:
        """A number for each that it shares with the tasks that expect the same, or -1 if it expects nothing."""
        return self._table.labels[self.numbers]

    @property
    def held_back(self) -> Flags:
        return self._table.held_back[self.numbers]

    @property
    def seen(self) -> Flags:
        return self._table.seen[self.numbers]

    def tagged(self, *tags: str) -> Flags:
        found = np.zeros(len(self), np.bool_)
        for tag in tags:
            found |= among(self.numbers, np.asarray(self._table.tags.get(tag, _NO_ONE)))
        return found

    def expecting(self, criterion: str) -> Flags:
        """Tell which have a value of their own for a criterion."""
        return among(self.numbers, np.asarray(self._table.criteria.get(criterion, _NO_ONE)))

    def named(self, ids: Iterable[str]) -> Flags:
        known = (number for number in map(self.number_of, ids) if number is not None)
        return among(self.numbers, np.sort(np.fromiter(known, np.int32)))

    def within(self, others: "Tasks") -> Flags:
        return among(self.numbers, np.sort(others.numbers))

    def by_tag(self) -> Iterator[tuple[str, "Tasks"]]:
        """Yield each tag with those of these tasks that have it."""
        if not self._table.tags:
            return
        places = np.full(len(self._table.units), -1, np.int32)
        places[self.numbers] = np.arange(len(self), dtype=np.int32)
        for tag, members in self._table.tags.items():
            own = places[np.asarray(members)]
            if len(own := np.sort(own[own >= 0])):
                yield tag, self[own]
