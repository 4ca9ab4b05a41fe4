"""Finds a text among millions, in 20 bytes for each however long they are."""

import bisect
import hashlib
import struct
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from hone.measure.arrays import Numbers

_HALVES = struct.Struct("=QQ")


def _digest(text: str) -> bytes:
    """Hash a text into 128 bits, which no two texts share, by chance or by design."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=_HALVES.size).digest()


class TextIndex:
    """The places of texts, in the order in which they were added. Add them all before the first question."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._added = bytearray()
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        self._added += _digest(text)

    @cached_property
    def _sorted(self) -> tuple[memoryview, memoryview, memoryview]:
        """Each digest's two halves, and its place. Equal ones keep their order."""
        high, low = np.frombuffer(self._added, np.uint64).reshape(-1, 2).T
        places = np.lexsort((low, high)).astype(np.int32)
        self._added = bytearray()
        return high[places].data, low[places].data, places.data

    def find(self, text: str) -> int | None:
        """Return the first place of a text."""
        (high, low), (highs, lows, places) = _HALVES.unpack(_digest(text)), self._sorted
        at = bisect.bisect_left(highs, high)
        while at < len(highs) and highs[at] == high:
            if lows[at] == low:
                return places[at]
            at += 1
        return None

    def __contains__(self, text: str) -> bool:
        return self.find(text) is not None

    def firsts(self) -> Numbers:
        """Return, for each place, the first place of the same text."""
        high, low, places = map(np.asarray, self._sorted)
        starts = np.arange(len(places), dtype=np.int32)
        starts[1:][(high[1:] == high[:-1]) & (low[1:] == low[:-1])] = 0
        firsts = np.empty(len(places), np.int32)
        firsts[places] = places[np.maximum.accumulate(starts)]
        return firsts
