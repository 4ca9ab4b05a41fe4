"""A run's rows, on disk, with the few bytes of each that splitting needs in memory."""

import copy
import pickle
from collections.abc import Collection, Iterable, Iterator
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hone.api.errors import PastLimit
from hone.io.spill import Spill, View, in_order
from hone.tasks.grouping import Mask, Numbers, among, firsts, ints, mark, numbers_of
from hone.tasks.keys import Keys
from hone.tasks.task import SAFETY, Side, UnsplitTask
from hone.wire import limits
from hone.wire.canonical import as_text, canonical

SIDES: tuple[Side, ...] = ("holdout", "validation", "train", "retired")
"""The splits in their sealed order. An array holds a split as its place here."""
HOLDOUT, VALIDATION, TRAIN, RETIRED, UNNAMED = range(5)
_CODES = {side: code for code, side in enumerate((*SIDES, None))}
_FIELDS = attrgetter(*UnsplitTask.__slots__)
_COLUMNS = ("split", "tagged", "safety", "length", "id", "group", "_stored", "is_repeated", "rank", "original")
_FACTS = np.dtype([("split", "i1"), ("tagged", "?"), ("safety", "?"), ("length", "i4"), ("group", "u8"), ("id", "u8")])


def _compact(values: NDArray[Any]) -> NDArray[Any]:
    """Copy a column. One that has the same value throughout, as many do, then takes no memory."""
    if len(values) and (values == values[0]).all():
        return np.broadcast_to(values[0], len(values))
    return values.copy()


def _decoded(record: bytes) -> UnsplitTask:
    return UnsplitTask(*pickle.loads(record))


class TaskTable:
    """The rows in the order in which they were read. Each array has one entry for each."""

    def __init__(self, rows: Iterable[UnsplitTask]) -> None:
        self._spill, keys = Spill(), bytearray()
        self.has_workspace = self.has_conversation = self.has_simulated_user = False
        facts = np.fromiter((self._add(row, keys) for row in rows), _FACTS)
        self.split: NDArray[np.int8] = _compact(facts["split"])
        """The split that it names."""
        self.tagged: Mask = _compact(facts["tagged"])
        self.safety: Mask = _compact(facts["safety"])
        self.length: Numbers = _compact(facts["length"])
        """That of its input."""
        self.id: NDArray[np.uint64] = _compact(facts["id"])
        """The mark of its id, or 0."""
        self.group: Numbers = _compact(np.where(facts["group"] == 0, -1, firsts(facts["group"])))
        """A number that it shares with its group, or -1."""
        del facts
        self._stored = np.arange(len(self), dtype=np.int32)
        self.keys = Keys.of(np.frombuffer(keys, "S16"))
        self.key = self.keys.numbers(np.frombuffer(keys, "S16"))
        """The number of its key in `keys`."""
        del keys
        self.is_repeated: Mask = _compact((np.bincount(self.key) > 1)[self.key])
        """Whether another row has its key, or had before some were left out. Only then do the next two matter."""
        rank, original = self._compare_repeated()
        self.rank: Numbers = _compact(rank)
        """Its place among the rows with that key, in an order that depends on their content alone."""
        self.original: Numbers = _compact(original)
        """A number that it shares with its duplicates."""

    def _add(self, row: UnsplitTask, keys: bytearray) -> tuple[int, bool, bool, int, int, int]:
        self._spill.append(pickle.dumps(_FIELDS(row)))
        # An alias in YAML, or a long name of a column, is written out for every row.
        if self._spill.size > limits.UNPACKED_BYTES:
            raise PastLimit(f"{row.where} takes the tasks past the limit of 4 GiB, written out. Use a sample of them.")
        keys += bytes.fromhex(row.key)
        self.has_workspace |= bool(row.workspace)
        self.has_conversation |= row.conversation
        self.has_simulated_user |= row.is_simulated
        group, given = mark(row.group) if row.group else 0, mark(row.id) if row.id else 0
        return _CODES[row.split], bool(row.tags), SAFETY in row.tags, len(as_text(row.input)), group, given

    def _compare_repeated(self) -> tuple[Numbers, Numbers]:
        repeated = numbers_of(self.is_repeated)
        identities = np.empty(len(repeated), np.uint64)

        def contents() -> Iterator[bytes]:
            for at, row in enumerate(self.at(repeated)):
                rest = canonical([row.tests, row.conversation, row.state, row.criteria])
                identities[at] = mark(f"{row.key}{rest.decode()}{as_text(row.expected).strip()}")
                content = canonical([row.input, row.expected, row.id, row.tests])
                yield b"\0".join((row.key.encode(), content, rest, at.to_bytes(4)))

        order = np.fromiter((int.from_bytes(each[-4:]) for each in in_order(contents())), np.int32)
        rank, original = np.zeros(len(self), np.int32), np.zeros(len(self), np.int32)
        rank[repeated[order]], original[repeated] = np.arange(len(order), dtype=np.int32), firsts(identities)
        return rank, original

    def __len__(self) -> int:
        return len(self.split)

    def __getitem__(self, number: int) -> UnsplitTask:
        return _decoded(self._spill[self._stored[number]])

    def __iter__(self) -> Iterator[UnsplitTask]:
        every = None if len(self) == len(self._spill) else ints(self._stored)
        return iter(View(self._spill, _decoded, every))

    def at(self, numbers: Numbers) -> Iterator[UnsplitTask]:
        return iter(View(self._spill, _decoded, ints(self._stored[numbers])))

    @property
    def names_split(self) -> Mask:
        named: Mask = self.split != UNNAMED
        return named

    def from_places(self, places: Collection[str]) -> Mask:
        """Say of each row whether its `where` is one of these."""
        return np.fromiter((row.where in places for row in self), bool) if places else np.zeros(len(self), bool)

    def only(self, chosen: Mask) -> Self:
        if chosen.all():
            return self
        rows, used = copy.copy(self), among(self.key[chosen], len(self.keys))
        rows.keys, rows.key = self.keys.where(used), (np.cumsum(used, dtype=np.int32) - 1)[self.key[chosen]]
        for name in _COLUMNS:
            setattr(rows, name, _compact(getattr(self, name)[chosen]))
        rows.has_workspace = self.has_workspace and any(row.workspace for row in rows)
        rows.has_conversation = self.has_conversation and any(row.conversation for row in rows)
        rows.has_simulated_user = self.has_simulated_user and any(row.is_simulated for row in rows)
        return rows

    def naming(self, side: int, chosen: Mask) -> Self:
        """Return the table with the chosen rows placed as if they had named that split."""
        rows = copy.copy(self)
        rows.split = np.where(chosen, np.int8(side), self.split)
        return rows
