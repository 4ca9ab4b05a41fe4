"""Groups and joins numbered things, such as a run's rows, in arrays that take a few bytes for each."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int32]
Mask = NDArray[np.bool_]


def mark(text: str) -> int:
    """Hash a text into 64 bits. Two of a million texts share a mark once in 30 million times."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest())


def ints(values: NDArray[Any]) -> Sequence[int]:
    """Read an array as Python's own integers, without a list of them all."""
    return np.require(values, requirements=("C", "A")).data


def numbers_of(chosen: Mask) -> Numbers:
    return np.flatnonzero(chosen).astype(np.int32)


def among(numbers: Numbers, size: int) -> Mask:
    """Say of each number below the size whether it is one of these."""
    chosen = np.zeros(size, bool)
    chosen[numbers] = True
    return chosen


def run_starts(values: NDArray[Any]) -> Mask:
    """Say of each value whether it differs from the one before it."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def firsts(values: NDArray[Any]) -> Numbers:
    """Return, for each value, the first place at which it stands."""
    order = np.argsort(values, kind="stable").astype(np.int32)
    starts, found = run_starts(values[order]), np.empty(len(values), np.int32)
    found[order] = order[starts][np.cumsum(starts, dtype=np.int32) - 1]
    return found


def repeats(values: NDArray[Any]) -> Iterator[Numbers]:
    """Yield the places of each value that stands more than once, in order."""
    order = np.argsort(values, kind="stable").astype(np.int32)
    bounds = numbers_of(np.append(run_starts(values[order]), True))
    several = np.diff(bounds) > 1
    return (
        order[start:stop] for start, stop in zip(ints(bounds[:-1][several]), ints(bounds[1:][several]), strict=True)
    )


def any_of(groups: Numbers, chosen: Mask) -> Mask:
    """Say of each member whether any in its group is chosen."""
    return among(groups[chosen], groups.max(initial=0) + 1)[groups]


def most_of(groups: Numbers, values: NDArray[Any]) -> NDArray[Any]:
    """Return, for each member, the highest value in its group."""
    found = np.full(groups.max(initial=0) + 1, values.min(initial=0), values.dtype)
    np.maximum.at(found, groups, values)
    return found[groups]


class Unions:
    """A union-find structure over the numbers below a size, in which each set is named for its least member."""

    def __init__(self, size: int) -> None:
        self._lesser = np.arange(size, dtype=np.int32)
        self._view = self._lesser.data

    def _least(self, member: int) -> int:
        lesser = self._view
        while (above := lesser[member]) != member:
            # Skipping a step shortens the way for the next search.
            lesser[member] = lesser[above]
            member = lesser[member]
        return member

    def join(self, one: int, other: int) -> None:
        low, high = sorted((self._least(one), self._least(other)))
        self._view[high] = low

    def join_each(self, ones: Numbers, others: Numbers) -> None:
        apart = ones != others
        for pair in zip(ints(ones[apart]), ints(others[apart]), strict=True):
            self.join(*pair)

    def least(self) -> Numbers:
        """Return the least member of each number's set."""
        found = self._lesser
        while not np.array_equal(above := found[found], found):
            found = above
        return above
