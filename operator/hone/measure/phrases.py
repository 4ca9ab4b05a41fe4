"""Finds any of many phrases in a text, with the typos that a near copy may have. The phrases stay on disk."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from hone.io.spill import SortedSet, encoded
from hone.tasks.similarity import LONGEST_WORD, Spellings, is_typo, typos_allowed

END = b" \n"
"""What follows a phrase in its record. No word has a space or a line feed."""
_REMEMBERED = 20_000
# The words that can come next are indexed in memory if there are no more than the first, up to the second in all.
_INDEXED, _INDEXED_IN_ALL = 50_000, 200_000


class _Next(NamedTuple):
    """The words that can come next, of those that can have a typo."""

    words: set[str]
    spellings: Spellings


def _is_spelt(word: str) -> bool:
    return word.isalpha() and len(word) <= LONGEST_WORD


class _Trie:
    """Reads sorted records as a trie. A node is the words so far, each with a space after it."""

    def __init__(self, records: SortedSet) -> None:
        self._records = records
        self._indexed: dict[str, _Next | None] = {}
        self._size = 0

    def has(self, start: str) -> bool:
        return self._records.has_start(encoded(start))

    def leads_on(self, node: str, word: str) -> bool:
        known = self._next(node) if _is_spelt(word) else None
        return word in known.words if known else self.has(f"{node}{word} ")

    def after(self, node: str, word: str) -> list[tuple[str, int]]:
        """Return the nodes that the word leads to, each with the typos needed. It may be two words run together."""
        found = [(f"{node}{word} ", 0)] if self.leads_on(node, word) else []
        if _is_spelt(word):
            known = self._next(node)
            found += [
                (f"{node}{each} ", 1) for each in (known.spellings.of(word) if known else self._typos(node, word))
            ]
        for cut in range(1, min(len(word), LONGEST_WORD) if word.isalpha() else 0):
            if self.leads_on(node, word[:cut]) and self.has(both := f"{node}{word[:cut]} {word[cut:]} "):
                found.append((both, 0))
        return found

    def _next(self, node: str) -> _Next | None:
        try:
            return self._indexed[node]
        except KeyError:
            if self._size > _INDEXED_IN_ALL:
                self._indexed, self._size = {}, 0
        following = islice(self._following(node, LONGEST_WORD + 1), _INDEXED + 1)
        known = None
        if len(words := list(following)) <= _INDEXED:
            known = _Next(spelt := set(filter(_is_spelt, words)), Spellings(spelt))
        self._indexed[node] = known
        # A node itself takes as much memory as several words.
        self._size += 8 + (len(known.words) if known else 0)
        return known

    def _following(self, start: str, characters: int) -> Iterator[str]:
        """Yield each way in which the records go on from here, up to a space or to so many characters."""
        least = before = encoded(start)
        while (record := self._records.first_from(least)) is not None and record.startswith(before):
            rest = record[len(before) : len(before) + 4 * characters].partition(b" ")[0].partition(b"\n")[0]
            yield (text := rest.decode(errors="ignore")[:characters])
            past = b"\xff" if len(text) == characters else record[len(before) + len(rest) :][:1] + b"\xff"
            least = before + encoded(text) + past

    def _typos(self, node: str, word: str) -> list[str]:
        """Find a word's typos among too many to index, by trying each slip that the records allow."""
        slips = set()
        for at in range(len(word) + 1):
            head, tail = word[:at], word[at:]
            letters = list(self._following(node + head, 1))
            if not letters:
                break
            slips |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
            slips.update(head + letter + rest for letter in letters for rest in (tail, tail[1:]))
        return sorted(each for each in slips if self.has(f"{node}{each} ") and is_typo(word, each))


class Phrases:
    def __init__(self, records: SortedSet) -> None:
        """Each record is a phrase, as tokens joined by spaces, and then END and anything."""
        self._trie = trie = _Trie(records)
        self._after, self._has = lru_cache(_REMEMBERED)(trie.after), lru_cache(_REMEMBERED)(trie.has)

    def within(self, words: Sequence[str]) -> Iterator[tuple[str, int, int]]:
        """Yield each phrase found among the words, with where it starts and stops."""
        for start in range(len(words)):
            paths = [("", start, 0)]
            # Words can be joined and split in many ways that lead to one place.
            reached = set()
            while paths:
                if (path := paths.pop()) in reached:
                    continue
                reached.add(path)
                node, at, typos = path
                if node and typos <= typos_allowed(at - start) and self._has(f"{node}\n"):
                    yield node[:-1], start, at
                if at < len(words):
                    paths += [(child, at + 1, typos + more) for child, more in self._after(node, words[at])]
                both = words[at] + words[at + 1] if at + 1 < len(words) else ""
                if both.isalpha() and self._trie.leads_on(node, both):
                    paths.append((f"{node}{both} ", at + 2, typos))
