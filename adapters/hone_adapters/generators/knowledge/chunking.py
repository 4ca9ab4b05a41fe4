"""Cuts documents into passages that say where and when they are from."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from hone.profiles.content import violation
from hone.tasks.task import normalized
from hone.wire.canonical import fingerprint
from hone.wire.generator import Document
from hone_adapters.formats import front_matter, knowledge, sections
from hone_adapters.formats.knowledge import Passage
from hone_adapters.formats.text import numbered

# It would lead nowhere from inside the profile.
_RELATIVE_LINK = re.compile(r"!?\[([^\[\]\n]{0,300})\]\((?![A-Za-z][\w+.-]{0,20}:)[^()\n]{0,300}\)")


def comparable(text: str) -> str:
    return normalized(_RELATIVE_LINK.sub(r"\1", text))


def lies_in(passage: str, text: str) -> bool:
    """Whether each line of the passage is in `text`, which is already comparable. Chunkers join lines differently."""
    return all(comparable(line) in text for line in passage.split("\n"))


@dataclass(frozen=True)
class Cut:
    """All that the run's documents hold from one source."""

    source: str
    names: frozenset[str]
    """The source's names: its own, and what the run calls it, which its front matter may override."""
    date: str
    body: str
    passages: list[Passage]

    @cached_property
    def _comparable(self) -> str:
        return comparable(self.body)

    def outdates(self, held: Passage) -> bool:
        """Whether the passage is from this source, which is at least as new and no longer says it."""
        return (
            held.source in self.names and held.date[:10] <= self.date[:10] and not lies_in(held.text, self._comparable)
        )


def cut(documents: Iterable[Document], length: int, today: str) -> list[Cut]:
    by_source: dict[str, list[Cut]] = {}
    for document in documents:
        each = _cut(document, length, today)
        by_source.setdefault(each.source, []).append(each)
    return [
        Cut(
            source,
            frozenset(name for each in cuts for name in each.names),
            max(each.date for each in cuts),
            "\n".join(each.body for each in cuts),
            [passage for each in cuts for passage in each.passages],
        )
        for source, cuts in by_source.items()
    ]


def _cut(document: Document, length: int, today: str) -> Cut:
    own = knowledge.provenance(document["text"])
    source = " ".join((own.source or document["source"]).split())
    date = own.date if knowledge.is_date(own.date) else document["date"] or today
    body = front_matter.read_or_plain(document["text"]).body
    passages = [
        Passage(f"{source}#{fingerprint(text)[:8]}", text, source, date)
        for text in _texts(_RELATIVE_LINK.sub(r"\1", body), length)
        # One such passage would stop the whole candidate at the content gate.
        if not violation(text)
    ]
    return Cut(source, frozenset({source, document["source"]}), date, body, passages)


def _texts(body: str, length: int) -> Iterator[str]:
    """Yield passages: paragraphs of one section, joined while they fit, under its heading and with no blank line."""
    titles = {each.line: each.title for each in sections.headings(body)}
    under: list[tuple[str, list[str]]] = [("", [])]
    for number, line in numbered(body):
        if number in titles:
            under.append((titles[number], []))
        else:
            under[-1][1].append(line.rstrip())
    for title, lines in under:
        paragraphs = re.split(r"\n{2,}", "\n".join(lines).strip("\n"))
        for text in _packed((piece for each in paragraphs for piece in _pieces(each, length)), length, "\n"):
            yield f"{title}\n{text}" if title else text


def _pieces(paragraph: str, length: int) -> Iterable[str]:
    if len(paragraph) <= length:
        return [paragraph]
    sentences = re.split(r"(?<=[.!?])\s+", paragraph)
    lines = (line for each in sentences for line in ([each] if len(each) <= length else each.split("\n")))
    return _packed((piece for line in lines for piece in textwrap.wrap(line, length)), length, " ")


def _packed(pieces: Iterable[str], length: int, between: str) -> Iterator[str]:
    text = ""
    for piece in filter(None, pieces):
        if text and len(text) + len(piece) >= length:
            yield text
            text = ""
        text += between + piece if text else piece
    if text:
        yield text
