"""A run's tasks as a sequence that is read from their lines each time, and never held."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import overload

from hone.tasks.task import Task


class StoredTasks(Sequence[Task]):
    """Iterating streams the lines. A slice reads nothing, and an index reads one."""

    def __init__(
        self,
        lines: Callable[[range | None], Iterator[str]],
        numbers: range | None = None,
        decode: Callable[[str], Task] = Task.decode,
    ) -> None:
        """`lines` reads the tasks with these numbers. Without numbers, it is all that there are."""
        self._lines, self._numbers, self._decode = lines, numbers, decode

    def _range(self) -> range:
        if self._numbers is None:
            self._numbers = range(sum(1 for _ in self._lines(None)))
        return self._numbers

    def __len__(self) -> int:
        return len(self._range())

    def __iter__(self) -> Iterator[Task]:
        return map(self._decode, self._lines(self._numbers))

    @overload
    def __getitem__(self, which: int) -> Task: ...
    @overload
    def __getitem__(self, which: slice) -> "StoredTasks": ...
    def __getitem__(self, which: int | slice) -> "Task | StoredTasks":
        if isinstance(which, slice):
            assert which.step is None
            return StoredTasks(self._lines, self._range()[which], self._decode)
        number = self._range()[which]
        (task,) = StoredTasks(self._lines, range(number, number + 1), self._decode)
        return task

    def where(self, start: int, wanted: Sequence[int]) -> Iterator[Task]:
        """Yield the flagged ones of the tasks that follow the first `start`, and decode no other."""
        start += self._numbers.start if self._numbers else 0
        return map(self._decode, compress(self._lines(range(start, start + len(wanted))), wanted))
