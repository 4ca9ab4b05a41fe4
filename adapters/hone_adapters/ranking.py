"""Ranks passages, or anything else with a text, by BM25."""

import re
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Generic, TypeVar

from hone.tasks.task import normalized

# Chinese and Japanese put no spaces between words, so each character is one.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_TEXT = attrgetter("text")
_Passage = TypeVar("_Passage")


class Index(Generic[_Passage]):
    def __init__(self, passages: Sequence[_Passage], text: Callable[[_Passage], str] = _TEXT) -> None:
        # The operator loads every generator, and this import takes a third of a second.
        import bm25s

        self._passages, self._common = passages, frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS)
        corpus = [self._words(text(each)) for each in passages]
        self._bm25 = bm25s.BM25() if any(corpus) else None
        if self._bm25:
            self._bm25.index(corpus, show_progress=False)

    def _words(self, text: str) -> list[str]:
        return [word for word in _WORD.findall(normalized(text)) if word not in self._common]

    def search(self, query: str) -> Iterator[_Passage]:
        """Yield the passages that share a word with the query, best first. Ties keep their order."""
        if self._bm25 and (words := self._words(query)):
            scores = self._bm25.get_scores(words)
            yield from (self._passages[n] for n in (-scores).argsort(kind="stable")[: (scores > 0).sum()])
