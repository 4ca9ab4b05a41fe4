"""Holds records in a temporary file, so that memory does not grow with their size. A few stay in memory."""

import bisect
import contextlib
import heapq
import itertools
import marshal
import os
import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import IO, Any, Generic, TypeVar, overload

from rapidfuzz.distance import Prefix

from hone.api.errors import NotAvailable
from hone.wire import limits

_BUFFER = limits.MIB
# What is sorted at once. Each record counts for more, since a sort of very many would hold up every other thread.
_RUN, _SORTING = 16 * limits.MIB, 400
_BLOCK = 16 * limits.KIB
_BLOCKS_KEPT, _LARGE_BLOCKS_KEPT = 512, 4
# What Python needs for a record beyond its bytes.
_OVERHEAD = 48
_Item = TypeVar("_Item")


@contextlib.contextmanager
def writing(what: str = "the tasks") -> Iterator[None]:
    """Turn a failure to write a temporary file into a refusal that gives the way out."""
    try:
        yield
    except OSError as error:
        raise NotAvailable(
            f"Hone's folder for temporary files cannot hold {what} ({error.strerror}). Make room there, or set TMPDIR."
        ) from None


def append_to(file: IO[bytes], data: bytes | bytearray) -> None:
    """Write all of the data to an unbuffered file, which may take only a part at a time."""
    with writing():
        while data := data[file.write(data) :]:
            pass


class Spill:
    """A list of records that only grows. Once it is complete, any thread may read it. Its file goes when it does."""

    def __init__(self, records: Iterable[bytes] = ()) -> None:
        self._bounds = array("q", [0])
        self._tail, self._written = bytearray(), 0
        self._file: IO[bytes] | None = None
        for record in records:
            self.append(record)

    @property
    def size(self) -> int:
        return self._bounds[-1]

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def sizes(self) -> Iterator[int]:
        return (stop - start for start, stop in itertools.pairwise(self._bounds))

    def append(self, record: bytes) -> None:
        self._tail += record
        self._bounds.append(self._written + len(self._tail))
        if len(self._tail) >= _BUFFER:
            if self._file is None:
                with writing():
                    self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            append_to(self._file, self._tail)
            self._tail, self._written = bytearray(), self.size

    def __getitem__(self, number: int) -> bytes:
        return self._bytes(self._bounds[number], self._bounds[number + 1])

    def __iter__(self) -> Iterator[bytes]:
        return self.between(0, len(self))

    def between(self, first: int, end: int) -> Iterator[bytes]:
        """Yield the records from one number up to another, reading many at a time."""
        while first < end:
            start = self._bounds[first]
            last = bisect.bisect_left(self._bounds, start + _BUFFER // 4, first + 1, end)
            data = self._bytes(start, self._bounds[last])
            for left, right in itertools.pairwise(self._bounds[first : last + 1]):
                yield data[left - start : right - start]
            first = last

    def _bytes(self, start: int, stop: int) -> bytes:
        written = self._written
        if self._file is None or start >= written:
            return bytes(self._tail[start - written : stop - written])
        data = os.pread(self._file.fileno(), min(stop, written) - start, start)
        return data if stop <= written else data + self._tail[: stop - written]


class View(Sequence[_Item], Generic[_Item]):
    """Some records of a spill, each decoded when it is read. A slice reads nothing."""

    def __init__(self, spill: Spill, decode: Callable[[bytes], _Item], numbers: Sequence[int] | None = None) -> None:
        self._spill, self._decode = spill, decode
        self._numbers = range(len(spill)) if numbers is None else numbers

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, at: int) -> _Item: ...

    @overload
    def __getitem__(self, at: slice) -> "View[_Item]": ...

    def __getitem__(self, at: int | slice) -> "_Item | View[_Item]":
        if isinstance(at, slice):
            return View(self._spill, self._decode, self._numbers[at])
        return self._decode(self._spill[self._numbers[at]])

    def __iter__(self) -> Iterator[_Item]:
        if isinstance(numbers := self._numbers, range) and numbers.step == 1:
            return map(self._decode, self._spill.between(numbers.start, numbers.stop))
        return map(self._decode, map(self._spill.__getitem__, numbers))


def blocks(records: Iterable[_Item], size: int = _BLOCK, size_of: Callable[[Any], int] = len) -> Iterator[list[_Item]]:
    """Gather the records into lists that each take about so many bytes of memory."""
    block: list[_Item] = []
    taken = 0
    for record in records:
        block.append(record)
        if (taken := taken + size_of(record) + _OVERHEAD) >= size:
            yield block
            block, taken = [], 0
    if block:
        yield block


def in_order(records: Iterable[bytes]) -> Iterator[bytes]:
    """Sort any number of records, by merging sorted runs of them."""
    runs = map(sorted, blocks(records, _RUN, lambda record: len(record) + _SORTING))
    first = list(itertools.islice(runs, 2))
    if len(first) < 2:
        return itertools.chain(*first)
    spill, ends = Spill(), [0]
    while run := first.pop() if first else next(runs, None):
        for block in blocks(run):
            spill.append(marshal.dumps(block))
        ends.append(len(spill))
    read = partial(_block, spill)
    return heapq.merge(*(itertools.chain.from_iterable(map(read, range(*each))) for each in itertools.pairwise(ends)))


def _block(spill: Spill, number: int) -> list[bytes]:
    block: list[bytes] = marshal.loads(spill[number])
    return block


class SortedSet:
    """Distinct records in order, which can be looked up by how they start. Any thread may read it."""

    def __init__(self, ordered: Iterable[bytes]) -> None:
        spill, last = Spill(), b""
        # For each block, as much of its first record as tells it from the block before.
        self._starts: list[bytes] = []
        for block in blocks(record for record, _ in itertools.groupby(ordered)):
            self._starts.append(block[0][: Prefix.similarity(last, block[0]) + 1])
            spill.append(marshal.dumps(block))
            last = block[-1]
        self._large = {number for number, size in enumerate(spill.sizes()) if size > 2 * _BLOCK}
        self._read = [lru_cache(most)(partial(_block, spill)) for most in (_BLOCKS_KEPT, _LARGE_BLOCKS_KEPT)]

    def _block(self, number: int) -> list[bytes]:
        return self._read[number in self._large](number)

    def __bool__(self) -> bool:
        return bool(self._starts)

    def first_from(self, least: bytes) -> bytes | None:
        """Return the first record that is not less than this one."""
        for number in range(max(0, bisect.bisect_right(self._starts, least) - 1), len(self._starts)):
            if (at := bisect.bisect_left(block := self._block(number), least)) < len(block):
                return block[at]
        return None

    def has_start(self, start: bytes) -> bool:
        return (record := self.first_from(start)) is not None and record.startswith(start)

    def starting(self, start: bytes) -> Iterator[bytes]:
        for number in range(max(0, bisect.bisect_right(self._starts, start) - 1), len(self._starts)):
            block = self._block(number)
            for at in range(bisect.bisect_left(block, start), len(block)):
                if not block[at].startswith(start):
                    return
                yield block[at]


def encoded(text: str) -> bytes:
    """Spell any text as a record, even with a lone surrogate. Records sort as their texts do, and have no byte 255."""
    return text.encode(errors="surrogatepass")


def decoded(record: bytes) -> str:
    return record.decode(errors="surrogatepass")


class TextSet:
    """A set of texts, which iterates in order."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._records = SortedSet(in_order(map(encoded, texts)))

    def __bool__(self) -> bool:
        return bool(self._records)

    def __contains__(self, text: str) -> bool:
        return self._records.first_from(record := encoded(text)) == record

    def __iter__(self) -> Iterator[str]:
        return map(decoded, self._records.starting(b""))
