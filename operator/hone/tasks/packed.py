"""Unpacks task files. Each is measured as it is written to disk, since a small file can unpack to any size."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from hone.api.errors import Malformed, PastLimit, quote
from hone.io import child, parquet
from hone.io.held import Held, opened, spooled
from hone.wire import limits


@dataclass
class Room:
    """How many more bytes of unpacked tasks a run may have."""

    left: int = limits.TASK_BYTES

    def take(self, size: int, name: str) -> None:
        if size > self.left:
            raise _no_room(name)
        self.left -= size


def _no_room(name: str) -> PastLimit:
    return PastLimit(f"{name}, unpacked, takes the run past its limit of 1 GiB of tasks. Use a sample of them.")


def _within(room: Room, content: Iterable[bytes], name: str) -> Iterator[bytes]:
    for chunk in content:
        room.take(len(chunk), name)
        yield chunk


def gunzipped(held: Held, name: str, room: Room) -> Held:
    """Unpack a file, if it fits the room. It takes none of that, since it may be packed further."""
    try:
        with opened(held) as stream, gzip.open(stream) as file:
            return spooled(_within(Room(room.left), iter(partial(file.read, limits.MIB // 4), b""), name))
    except (OSError, EOFError, zlib.error):
        raise Malformed(f"{name} is packed with gzip, but is damaged or cut short. Copy it again.") from None


def parquet_lines(held: Held, name: str, room: Room) -> Held:
    """The rows of a Parquet file, as JSON Lines."""
    try:
        return spooled(_within(room, child.read(parquet.json_lines, held), name))
    except MemoryError:
        raise PastLimit(
            f"{name} takes more than the limit of 512 MiB to read a few of its rows. Save it without its large columns."
        ) from None
    except ValueError as error:
        raise Malformed(
            f"{name} cannot be read as Parquet: {quote(error, 200)}. Copy it again, or save it as JSON Lines."
        ) from None
