"""Work on all of a run's tasks or receipts at once, of which there may be hundreds of thousands."""

import contextlib
import gc
import itertools
import zlib
from collections.abc import Iterable, Iterator

from hone.wire import limits


@contextlib.contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the garbage collector while making many objects with no cycles, where it would add a third to the time."""
    # Only a thread that will turn it on again may turn it off: another can finish between these two lines.
    pausing = gc.isenabled()
    if pausing:
        gc.disable()
    try:
        yield
    finally:
        if pausing:
            gc.enable()


class CompressedLines:
    """Lines that are held compressed, and can be read any number of times."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._packs: list[bytes] = []
        self.size = 0
        """The bytes of the lines before compression."""
        for _, pack in itertools.groupby(map(str.encode, lines), self._pack_of):
            self._packs.append(zlib.compress(b"\n".join(pack), 1))

    def _pack_of(self, line: bytes) -> int:
        self.size += len(line)
        return self.size // limits.MIB

    def __iter__(self) -> Iterator[str]:
        for pack in self._packs:
            yield from zlib.decompress(pack).decode().split("\n")
