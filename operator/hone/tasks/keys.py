"""A set of tasks' keys that takes 16 bytes for each, since a run may have a million."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hone.tasks.grouping import Mask, Numbers, run_starts

Digests = NDArray[np.bytes_]
"""Keys or other fingerprints, each as its 16 bytes."""
_BATCH = 5_000
_KEY = re.compile(r"[0-9a-f]{32}")


def digests(spelt: Iterable[str], count: int = -1) -> Digests:
    return np.fromiter(map(bytes.fromhex, spelt), "S16", count)


def spelt(values: Digests, numbers: Numbers | None = None) -> Iterator[str]:
    """Yield the values in hexadecimal: all of them, or those with these numbers."""
    for start in range(0, len(values if numbers is None else numbers), _BATCH):
        span = slice(start, start + _BATCH)
        yield from values[span if numbers is None else numbers[span]].tobytes().hex(" ", 16).split()


class Keys(Collection[str]):
    """Distinct keys in order. Each has a number, its place in that order, by which arrays say more of it."""

    def __init__(self, keys: Iterable[str] = ()) -> None:
        self.digests: Digests = keys.digests if isinstance(keys, Keys) else _distinct(digests(keys))

    @classmethod
    def of(cls, values: Digests) -> Self:
        keys = cls()
        keys.digests = _distinct(values)
        return keys

    @classmethod
    def from_json(cls, listed: str) -> Self:
        return cls(match[0] for match in _KEY.finditer(listed))

    def to_json(self) -> str:
        return f"[{', '.join(json.dumps(batch)[1:-1] for batch in self.batches())}]"

    def __len__(self) -> int:
        return len(self.digests)

    def __iter__(self) -> Iterator[str]:
        return spelt(self.digests)

    def __contains__(self, key: Any) -> bool:
        return isinstance(key, str) and bool(_KEY.fullmatch(key)) and self.numbers(digests([key]))[0] >= 0

    def __or__(self, other: "Keys") -> "Keys":
        return Keys.of(np.concatenate((self.digests, other.digests))) if other else self

    def batches(self) -> Iterator[list[str]]:
        """Yield the keys in lists that are small enough for one call to the store."""
        return (list(spelt(self.digests[start : start + _BATCH])) for start in range(0, len(self), _BATCH))

    def numbers(self, values: Digests) -> Numbers:
        """Return the number of each value, or -1 for one that is not among the keys."""
        found = np.full(len(values), -1, np.int32)
        for start in range(0, len(values) if self else 0, _BATCH):
            wanted = values[start : start + _BATCH]
            places = self.digests.searchsorted(wanted).clip(max=len(self) - 1)
            found[start : start + _BATCH] = np.where(self.digests[places] == wanted, places, -1)
        return found

    def mask(self, keys: Iterable[str]) -> Mask:
        """Say of each key whether it is among these others."""
        marked, numbers = np.zeros(len(self), bool), self.numbers(digests(keys))
        marked[numbers[numbers >= 0]] = True
        return marked

    def where(self, chosen: Mask) -> "Keys":
        if chosen.all():
            return self
        keys = Keys()
        keys.digests = self.digests[chosen]
        return keys


def _distinct(values: Digests) -> Digests:
    # np.unique would fill a hash table, which takes several times the memory.
    ordered = np.sort(values)
    return ordered if (is_new := run_starts(ordered)).all() else ordered[is_new]
