"""What sequences have in common, and how to mix one evenly."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def shared_start(sequences: Sequence[Sequence[str]]) -> list[str]:
    columns = zip(*sequences, strict=False)
    return [column[0] for column in itertools.takewhile(lambda column: len(set(column)) == 1, columns)]


def fitting(items: Iterable[T], size: Callable[[T], int], room: int) -> Iterator[T]:
    """Yield each item that fits in the room that those before it leave."""
    for item in items:
        if (needed := size(item)) <= room:
            room -= needed
            yield item


def in_turns(items: Iterable[T], kind: Callable[[T], str]) -> list[T]:
    """Interleave the items by kind: the first of each kind, then the second of each, and so on."""
    by_kind = defaultdict(list)
    for item in items:
        by_kind[kind(item)].append(item)
    return [item for turn in itertools.zip_longest(*by_kind.values()) for item in turn if item is not None]
