"""Arithmetic on columns of numbers that gives, to the last bit, what Python gives one number at a time.

A stored figure is verified by computing it again, and NumPy's own sums and rounding can differ in the last place.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Numbers = NDArray[np.int32]
Series = Sequence[float] | Floats


def floats(values: Series) -> Sequence[float]:
    """View the values as Python's own floats, without a list of them."""
    return cast(Sequence[float], values.data) if isinstance(values, np.ndarray) else values


def mean(values: Floats) -> float:
    return math.fsum(floats(values)) / len(values)


def row_means(values: Floats) -> Floats:
    rows, width = values.shape
    if width <= 2:
        # A single addition is rounded once, as an exact sum is.
        sums: Floats = values.sum(axis=1)
    else:
        sums = np.fromiter(map(math.fsum, zip(*map(floats, values.T), strict=True)), np.float64, rows)
    sums /= width
    return sums


def round_each(values: Floats, digits: int) -> Floats:
    """Round the values in place, and return them."""
    if (broken := values != np.rint(values)).any():
        values[broken] = np.fromiter((round(each, digits) for each in floats(values[broken])), np.float64)
    return values


def total(flags: Flags) -> int:
    return int(np.count_nonzero(flags))


def where(flags: Flags) -> Numbers:
    return np.flatnonzero(flags).astype(np.int32)


def among(values: Numbers, ascending: Numbers) -> Flags:
    """Tell which of the values are in a sorted array."""
    if not len(ascending):
        return np.zeros(len(values), np.bool_)
    found: Flags = ascending.take(ascending.searchsorted(values), mode="clip") == values
    return found


class Groups:
    """The places of a column that have the same code. Groups are in the order in which they first appear."""

    def __init__(self, codes: Numbers) -> None:
        self._order: Numbers | None = None
        if (codes[1:] < codes[:-1]).any() or not len(codes):
            _, first, kind = np.unique(codes, return_index=True, return_inverse=True)
            codes = first.astype(np.int32)[kind]
            self._order = codes.argsort(kind="stable").astype(np.int32)
            codes = codes[self._order]
        starts = np.ones(len(codes) + 1, np.bool_)
        starts[1:-1] = codes[1:] != codes[:-1]
        self._bounds = where(starts)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    @property
    def sizes(self) -> Numbers:
        return np.diff(self._bounds)

    @cached_property
    def numbers(self) -> Numbers:
        """The number of each place's group."""
        numbers = np.repeat(np.arange(len(self), dtype=np.int32), self.sizes)
        if self._order is not None:
            numbers[self._order] = numbers.copy()
        return numbers

    def places(self, group: int) -> Numbers:
        start, stop = self._bounds[group : group + 2]
        return np.arange(start, stop, dtype=np.int32) if self._order is None else self._order[start:stop]

    def lasts(self, flags: Flags) -> Flags:
        return (flags if self._order is None else flags[self._order])[self._bounds[1:] - 1]

    def means(self, values: Floats) -> Floats:
        if len(self) == len(values):
            return values
        values = values if self._order is None else values[self._order]
        each, bounds = floats(values), self._bounds.data
        sums = (math.fsum(each[start:stop]) for start, stop in pairwise(bounds))
        return np.fromiter(sums, np.float64, len(self)) / self.sizes
