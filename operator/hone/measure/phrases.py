"""Finds any of many phrases in a text, with the typos that a near copy may have."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

from hone.tasks.similarity import Spellings, typos_allowed

_REMEMBERED = 20_000


class _Node:
    """A trie node for phrases that begin alike. Its children are built only when a text reaches it, to save memory."""

    def __init__(self, phrases: list[str], read: int) -> None:
        self._phrases, self._read = phrases, read
        self.ending = next((phrase for phrase in phrases if len(phrase) < read), None)

    @cached_property
    def children(self) -> dict[str, "_Node"]:
        following: dict[str, list[str]] = {}
        for phrase in self._phrases:
            if len(phrase) >= self._read:
                end = phrase.find(" ", self._read)
                following.setdefault(phrase[self._read : None if end < 0 else end], []).append(phrase)
        return {word: _Node(phrases, self._read + len(word) + 1) for word, phrases in following.items()}

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.children)

    def after(self, word: str) -> list[tuple["_Node", int]]:
        """Return the nodes that the word leads to, each with the typos needed. It may be two words run together."""
        children, close = self.children, self._spellings.of(word)
        found = [(children[each], int(each != word)) for each in (word, *close) if each in children]
        for cut in range(1, min(len(word), 40) if word.isalpha() else 0):
            if (first := children.get(word[:cut])) and (second := first.children.get(word[cut:])):
                found.append((second, 0))
        return found


class Phrases:
    def __init__(self, phrases: Iterable[str]) -> None:
        """Index the phrases, each of which is tokens joined by spaces."""
        self._root = _Node(list(phrases), 0)
        self._after = lru_cache(_REMEMBERED)(_Node.after)

    def within(self, words: Sequence[str]) -> Iterator[tuple[str, int, int]]:
        """Yield each phrase found among the words, with where it starts and stops."""
        for start in range(len(words)):
            paths = [(self._root, start, 0)]
            # Words can be joined and split in many ways that lead to one place.
            reached = set()
            while paths:
                if (path := paths.pop()) in reached:
                    continue
                reached.add(path)
                node, at, typos = path
                if node.ending and typos <= typos_allowed(at - start):
                    yield node.ending, start, at
                if at < len(words):
                    paths += [(child, at + 1, typos + more) for child, more in self._after(node, words[at])]
                if at + 1 < len(words) and (both := words[at] + words[at + 1]) in node.children and both.isalpha():
                    paths.append((node.children[both], at + 2, typos))
