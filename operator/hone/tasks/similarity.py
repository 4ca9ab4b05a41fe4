"""Decides when two inputs are the same task, for splits, looks, the leak gate and the withholding of evidence.

Near copies have the same numbers, operators and identifiers, and the same words but for a few typos. Taking two tasks
for one costs a little power, while missing a copy can prove a false gain, so a doubtful pair counts as one task.
"""

import bisect
import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator

import numpy as np
from rapidfuzz.distance import OSA

from hone.tasks.grouping import ints
from hone.tasks.normalize import body, identifiers, plain, tokens, without_thousands_commas
from hone.tasks.task import normalized
from hone.tasks.workspaces import Folder
from hone.wire.canonical import Json, canonical

FRAME = 16
"""The length of the digest that starts a form, and that all near copies share."""
LONGEST_WORD = 40
"""A longer word has no typos."""
_WORDS_A_TYPO = 5
# So few words are compared one by one.
_FEW = 32
_NUMBERS = 2**24
# One letter turns one of these into another, and changes what is asked.
_EXACT = re.compile(
    r"[ivxl]+|no[trw]?|none|x?or|n?ever|n?either|n?and|one|nine|ninth|(?:four|fif|six|seven|eigh|nine|for|ten)t[hy]"
    r"|four|five|six|seven|eight|ten|(?:thir|four|fif|six|seven|eigh|nine)teen(?:th)?|[mb]illion|a?(?:sin|cos|tan)h?"
    r"|a?sync|a?symmetric|a?typical|s?he"
)
_SHORT_WORDS = """a am an as at be by do go i if in is it me my no of on or so to up us we
    all and any are but can did for get got had has how its new not now off one our out see the too use was way who why
    yet you"""
_COMMONEST = frozenset(_SHORT_WORDS.split())


def form(given: Json, workspace: Folder | None = None) -> str:
    """What an input is compared by: a digest of all that must be equal, then its words, identifiers in capitals."""
    exact, words = [canonical(workspace).decode() if workspace else ""], []
    for text in _texts(given, exact):
        said = without_thousands_commas(body(plain(text)))
        found, named = tokens(said), identifiers(said)
        exact += itertools.filterfalse(str.isalpha, found) if found else [normalized(text)]
        words += [(token.upper() if token in named else token) if token.isalpha() else "#" for token in found]
    frame = hashlib.sha256(" ".join(exact).encode(errors="surrogatepass")).hexdigest()[:FRAME]
    return frame + " ".join(words)


def _texts(value: Json, structure: list[str]) -> Iterator[str]:
    """The texts in a JSON value. All the rest of it is added to `structure`."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for name, member in sorted(value.items()) if isinstance(value, dict) else enumerate(value):
            structure.append(f"{normalized(str(name))}:")
            yield from _texts(member, structure)
    else:
        structure.append(repr(value))


def is_typo(one: str, other: str) -> bool:
    """Whether two words differ by one slip: a letter added, left out, changed, or swapped with the next."""
    if not 2 <= (longer := max(len(one), len(other))) <= LONGEST_WORD or OSA.distance(one, other, score_cutoff=1) != 1:
        return False
    # Too many short words are one letter apart, so only a slip from one of the commonest counts.
    short = longer == 2 or (longer == 3 and len(one) == len(other) and sorted(one) != sorted(other))
    if short and (one in _COMMONEST) == (other in _COMMONEST):
        return False
    return one.isalpha() and other.isalpha() and not (_EXACT.fullmatch(one) and _EXACT.fullmatch(other))


def typos_allowed(words: int) -> int:
    return 1 + words // _WORDS_A_TYPO


class Spellings:
    """Finds the typos of a word among many words, in a time that does not grow with their number."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = [word for word in words if word.isalpha() and len(word) <= LONGEST_WORD]
        if len(self._words) > _FEW:
            # Words one slip apart have a shortening in common. An entry is the hash of one, and then its word's number.
            entries = (each + number for number, word in enumerate(self._words) for each in _shortenings(word))
            index = np.fromiter(entries, np.int64, sum(len(word) + 1 for word in self._words))
            index.sort()
            self._index = ints(index)

    def of(self, word: str) -> list[str]:
        if not word.isalpha() or len(word) > LONGEST_WORD:
            return []
        close: list[str] | set[str] = self._words
        if len(self._words) > _FEW:
            index, close = self._index, set()
            for least in _shortenings(word):
                at = bisect.bisect_left(index, least)
                while at < len(index) and (number := index[at] - least) < _NUMBERS:
                    close.add(self._words[number])
                    at += 1
        return [other for other in close if is_typo(word, other)]


def _shortenings(word: str) -> list[int]:
    return [hash(word[:at] + word[at + 1 :]) & -_NUMBERS for at in range(len(word) + 1)]
