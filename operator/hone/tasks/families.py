"""Finds the sets of near copies among any number of forms, which stay on disk."""

from array import array
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Prefix

from hone.io.spill import Spill, View, in_order
from hone.tasks.grouping import Numbers, Unions, firsts, ints, mark, numbers_of, repeats
from hone.tasks.similarity import FRAME, LONGEST_WORD, Spellings, is_typo, typos_allowed

# So few are compared pair by pair.
_FEW = 8
# More spellings than this in one place, with no word that all are typos of, are names or codes.
_SPELLINGS = 12
_NEIGHBOURS = 32
_WORDS_AT_ONCE = 200_000


def families(forms: Spill) -> Numbers:
    """Return, for each form, the first of its set of near copies. Their order changes no set."""
    marks = np.fromiter(map(_marks, View(forms, bytes.decode)), "u8,u8,u8", len(forms))
    unspaced, whole, shape = (marks[name] for name in ("f0", "f1", "f2"))
    joined, every = Unions(len(forms)), np.arange(len(forms), dtype=np.int32)
    joined.join_each(every, firsts(unspaced))
    distinct = numbers_of(firsts(whole) == every)
    shape = shape[distinct]
    del marks, unspaced, whole, every
    for as_long in repeats(shape):
        for pair in _typo_pairs(forms, distinct[as_long]):
            joined.join(*pair)
    return joined.least()


def _marks(form: str) -> tuple[int, int, int]:
    """Hash a form without its spacing, as it is, and as its frame with its number of words."""
    return mark(form.replace(" ", "").casefold()), mark(form), mark(f"{form[:FRAME]}{form.count(' ')}")


def _text(form: bytes) -> str:
    return form[FRAME:].decode()


class _Column(NamedTuple):
    """The words, in lower case, that some texts have in one place."""

    place: int
    words: dict[str, int]
    """A number for each."""
    chosen: "array[int]"
    """The number of each text's word."""


def _typo_pairs(forms: Spill, members: Numbers) -> Iterator[tuple[int, int]]:
    """Yield the pairs of equally long texts that differ by typos. They are partitioned word by word, for speed."""
    # Each with the place to try first.
    waiting = [(members, 0)]
    while waiting:
        part, start = waiting.pop()
        texts = View(forms, _text, ints(part))
        if parting := _by_spelling(texts, start) or _by_code(texts):
            marks, start = parting
            waiting += [(part[each], start) for each in repeats(marks)]
        else:
            yield from _neighbours(texts, ints(part))


def _by_spelling(texts: Sequence[str], start: int) -> tuple[Numbers, int] | None:
    """Mark the texts by the next place whose words are not all linked by typos, and say where to go on."""
    for place, words, chosen in _columns(texts, start) if len(texts) > _FEW else ():
        spellings, joined = Spellings(words), Unions(len(words))
        for word, number in words.items():
            for other in spellings.of(word):
                joined.join(number, words[other])
        if (least := joined.least()).any():
            return least[np.frombuffer(chosen, np.int32)], place + 1
    return None


def _by_code(texts: Sequence[str]) -> tuple[Numbers, int] | None:
    """Mark the texts by a place where a template takes so many similar words that typos would chain them all."""
    for _, words, chosen in _columns(texts, 0) if len(texts) > _SPELLINGS else ():
        if len(words) > _SPELLINGS and not _has_original(words):
            return np.frombuffer(chosen, np.int32), 0
    return None


def _columns(texts: Sequence[str], start: int) -> Iterator[_Column]:
    """Yield the places at which the texts differ, from `start` to the end and then from the beginning.

    Each reading of the texts takes more places than the last, and skips what a template has in common.
    """
    width = 1
    for place, end in ((start, texts[0].count(" ") + 1), (0, start)):
        while place < end and (place := place + _agreeing(texts, place)) < end:
            stop = min(end, place + width)
            columns = [_Column(at, {}, array("i")) for at in range(place, stop)]
            for text in texts:
                for (_, words, chosen), word in zip(columns, text.split(" ", stop)[place:stop], strict=True):
                    folded = word.casefold()
                    brief = folded if len(folded) <= LONGEST_WORD else str(mark(folded))
                    chosen.append(words.setdefault(brief, len(words)))
            yield from (column for column in columns if len(column.words) > 1)
            place, width = stop, max(1, min(4 * width, _WORDS_AT_ONCE // len(texts)))


def _agreeing(texts: Sequence[str], place: int) -> int:
    """Count the places, from this one on, at which all the texts have the same word."""
    rests = (text.split(" ", place)[-1] + " " for text in texts)
    shared = next(rests)
    for rest in rests:
        if not rest.startswith(shared):
            shared = shared[: shared.rfind(" ", 0, Prefix.similarity(shared, rest)) + 1]
            if not shared:
                break
    return shared.count(" ")


def _has_original(words: Collection[str]) -> bool:
    first = min(words)
    suspects = [first, *(word for word in words if is_typo(first, word))]
    return any(all(word == other or is_typo(word, other) for other in words) for word in suspects)


def _neighbours(texts: Sequence[str], numbers: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Compare each text with those just before it in alphabetical order."""
    before: deque[tuple[int, list[str]]] = deque(maxlen=_NEIGHBOURS)
    # One string for each word, however many texts have it.
    shared: dict[str, str] = {}
    records = (text.encode() + b"\0" + number.to_bytes(4) for text, number in zip(texts, numbers, strict=True))
    for record in in_order(records):
        number = int.from_bytes(record[-4:])
        words = [shared.setdefault(word, word) for word in record[:-5].decode().split(" ")]
        yield from ((number, other) for other, theirs in before if _alike(words, theirs))
        before.append((number, words))


def _alike(one: Sequence[str], other: Sequence[str]) -> bool:
    spare = typos_allowed(len(one))
    for ours, theirs in zip(one, other, strict=True):
        if ours != theirs and ours.casefold() != theirs.casefold():
            both_identifiers = ours.isupper() and theirs.isupper()
            if (spare := spare - 1) < 0 or both_identifiers or not is_typo(ours.casefold(), theirs.casefold()):
                return False
    return True
