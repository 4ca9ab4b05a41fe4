"""A run's tasks in their sealed order, as arrays, from which the tasks themselves are made when they are written."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hone.api.errors import BadTask, PastLimit
from hone.tasks.grouping import Mask, Numbers, among, firsts, ints, mark, numbers_of, run_starts
from hone.tasks.keys import Digests, spelt
from hone.tasks.task import Task
from hone.tasks.task_table import SIDES, UNNAMED, TaskTable
from hone.wire import limits

Sides = NDArray[np.int8]
_USUAL = (*SIDES, None)


@dataclass(frozen=True)
class Placement:
    rows: TaskTable
    lead: Numbers
    """For each row: the row that stands for it and its duplicates, or -1 if it is left out."""
    names: Digests
    """For each row: the name of its unit."""
    places: NDArray[Any]
    """For each task, the fields below."""

    FIELDS = np.dtype(
        [
            ("row", "i4"),
            # The number of its key in the run's Kinship.
            ("key", "i4"),
            # How many tasks with that key come before it.
            ("earlier", "i4"),
            # The first row of its unit.
            ("unit", "i4"),
            ("side", "i1"),
            ("usual", "i1"),
            ("seen", "?"),
            ("safety", "?"),
        ]
    )

    @classmethod
    def of(cls, rows: TaskTable, lead: Numbers, names: Digests, order: Numbers, **fields: NDArray[Any]) -> Self:
        """Place the rows in `order`, with these fields of each row."""
        places = np.zeros(len(order), cls.FIELDS)
        places["row"], places["usual"] = order, UNNAMED
        for name, values in fields.items():
            places[name] = values[order]
        repeated = numbers_of(rows.is_repeated[order])
        repeated = repeated[np.argsort(places["key"][repeated], kind="stable")]
        places["earlier"][repeated] = np.arange(len(repeated), dtype=np.int32) - firsts(places["key"][repeated])
        return cls(rows, lead, names, places)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def key(self) -> Numbers:
        return self.places["key"]

    @property
    def side(self) -> Sides:
        return self.places["side"]

    @property
    def home(self) -> Sides:
        """The split that each has outside this run."""
        return np.where(self.places["usual"] == UNNAMED, self.side, self.places["usual"])

    @property
    def seen(self) -> Mask:
        return self.places["seen"]

    @property
    def safety(self) -> Mask:
        return self.places["safety"]

    @property
    def unit(self) -> Numbers:
        """A number for each run of tasks of one unit, counting from 0."""
        return np.cumsum(run_starts(self.places["unit"]), dtype=np.int32) - 1

    def only(self, chosen: Mask | Numbers, **fields: NDArray[Any]) -> Self:
        """Return the chosen tasks, which keep their ids, with these fields of each changed."""
        places = self.places[chosen]
        for name, values in fields.items():
            places[name] = values[chosen]
        return replace(self, places=places)

    def tasks(self) -> Iterator[Task]:
        places, rows = self.places, self.rows
        # A task has the tags of its duplicates too.
        merged = numbers_of((self.lead >= 0) & (self.lead != np.arange(len(rows), dtype=np.int32)) & rows.tagged)
        merged = merged[np.argsort(self.lead[merged])]
        leads = ints(self.lead[merged])
        columns = (ints(places[name]) for name in ("row", "earlier", "side", "usual", "seen"))
        has_more = ints(among(self.lead[merged], len(rows))[places["row"]])
        for row, unit, more, number, earlier, side, usual, seen in zip(
            rows.at(places["row"]), spelt(self.names, places["row"]), has_more, *columns, strict=True
        ):
            tags = row.tags
            if more:
                tags = self._tags(number, merged[bisect_left(leads, number) : bisect_right(leads, number)])
            yield Task(
                id=row.id or _made_up_id(row.key, earlier),
                input=row.input,
                expected=row.expected,
                tags=sorted(tags),
                split=SIDES[side],
                unit=unit,
                key=row.key,
                workspace=row.workspace,
                tests=row.tests,
                usual=_USUAL[usual],
                seen=bool(seen),
                conversation=row.conversation,
                state=row.state,
                criteria=row.criteria,
            )

    def _tags(self, lead: int, duplicates: Numbers) -> frozenset[str]:
        tags, size = set(self.rows[lead].tags), 0
        for row in self.rows.at(duplicates):
            if (size := size + sum(map(len, row.tags - tags))) > limits.VALUE_BYTES:
                raise PastLimit(f"{row.where} and its duplicates have more than the limit of 1 MiB of tags. Use fewer.")
            tags |= row.tags
        return frozenset(tags)

    def checked(self) -> Self:
        """Raise BadTask if two tasks have the same id."""
        rows, order = self.rows, self.places["row"]
        given = ints(rows.id[order])
        made_up = map(_made_up_id, spelt(rows.keys.digests, rows.key[order]), ints(self.places["earlier"]))
        ids = np.fromiter((own or mark(made) for own, made in zip(given, made_up, strict=True)), np.uint64, len(self))
        del given, made_up
        if run_starts(np.sort(ids)).all():
            return self
        first = firsts(ids)
        later = np.argmax(first != np.arange(len(ids), dtype=np.int32))
        one, other = rows.at(order[[first[later], later]])
        # The id is not quoted, since any column can be named as the id by someone who may not read it.
        raise BadTask(f"{one.where} and {other.where} have the same id. Make ids unique.")


def _made_up_id(key: str, earlier: int) -> str:
    """The agent sees the id, so it says nothing of the answer or of the row's place in the file."""
    return f"{key[:16]}-{earlier + 1}" if earlier else key[:16]
