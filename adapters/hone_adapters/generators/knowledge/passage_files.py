"""Where the agent keeps its passages, and how to put more there in the form that it already reads."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from hone.profiles.meaning import KEEP_START
from hone.profiles.surfaces import Surfaces
from hone.wire.canonical import fingerprint
from hone_adapters.formats import documents, front_matter, in_place, knowledge, paths
from hone_adapters.formats.edits import DROP
from hone_adapters.formats.knowledge import Passage
from hone_adapters.formats.nodes import Node, Unreadable
from hone_adapters.formats.text import clean, saved_like
from hone_adapters.generators.support.keys import editing

_CITATION = re.compile(r"\n\(Source: (.+), (\d{4}[^\s,]*)\)$")


class PassageFiles(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def held(self) -> Sequence[Passage]: ...

    def placed(self, added: Sequence[Passage]) -> Sequence[Passage]:
        """Return the passages with the ids by which the agent will know them."""

    def written(self, added: Sequence[Passage], dropped: Collection[Passage]) -> dict[str, str]:
        """The new text of each key that changes."""


def find(texts: Mapping[str, str], globs: Sequence[str]) -> PassageFiles | None:
    """Find the first list of passages among the keys, or else the pages. `globs` say what a new key may be called."""
    for key in sorted(texts, key=lambda key: (not documents.ends(key, documents.JSON_LINES), key)):
        if documents.ends(key, documents.WRITABLE) and (rows := _rows(key, texts[key])) is not None:
            return _List(key, texts[key], rows)
    pages = {key: texts[key] for key in sorted(texts) if documents.ends(key, (*knowledge.PAGES, ".txt"))}
    return _Pages(pages, globs) if pages else None


def _rows(key: str, text: str) -> list[Node] | None:
    """Return a list's rows, or None unless each is an object, which has room for a source and a date."""
    try:
        document = documents.read(key, text)
    except Unreadable:
        return None
    rows = document.elements()
    texts = (each.text for each in knowledge.passages(key, text))
    sound = isinstance(document.value, list | None) and all(isinstance(row.value, dict) for row in rows)
    return rows if sound and (not rows or any(texts)) else None


class _List:
    def __init__(self, key: str, text: str, rows: list[Node]) -> None:
        self.name, self._text, self._rows = key, text, rows
        self.held = knowledge.passages(key, text)

    def placed(self, added: Sequence[Passage]) -> Sequence[Passage]:
        return added

    def written(self, added: Sequence[Passage], dropped: Collection[Passage]) -> dict[str, str]:
        new = [knowledge.entry_like(each, self._rows[-1] if self._rows else Node()) for each in added]
        gone = {index: DROP for index, passage in enumerate(self.held) if passage in dropped}
        with editing(self.name):
            return {self.name: in_place.relisted(self.name, self._text, gone, new)}


class _Pages:
    """Passages kept as paragraphs. In a folder each source has a page; a lone page cites the source below each."""

    def __init__(self, pages: Mapping[str, str], globs: Sequence[str]) -> None:
        self._pages, self._surfaces, self._first = pages, Surfaces({"knowledge": globs}), next(iter(pages))
        self._folder = self._first.removesuffix(paths.file_name(self._first))
        self.name = f"{self._folder}*" if self._folder else self._first
        self._own = {key: knowledge.provenance(text) for key, text in pages.items()}
        self.held = [self._passage(key, each) for key, text in pages.items() for each in _paragraphs(text)]

    def _passage(self, key: str, paragraph: str) -> Passage:
        cited = _CITATION.search(paragraph)
        passage = Passage(key, paragraph[: cited.start()], cited[1], cited[2]) if cited else self._own[key]
        # With no source, nothing makes it stale.
        source = "" if KEEP_START in self._pages[key] else passage.source
        return replace(passage, id=key, source=source, text=passage.text if cited else paragraph)

    def _key(self, source: str) -> str:
        if own := next((key for key, page in self._own.items() if page.source == source), None):
            return own
        stem = re.sub(r"[^a-z0-9]+", "-", source.lower().removesuffix(".md")).strip("-")[-80:].lstrip("-")
        key = f"{self._folder}{stem or 'page'}-{fingerprint(source)[:6]}.{self._first.rpartition('.')[2]}"
        # An agent that reads one file would never see a second.
        return key if self._folder and self._surfaces.of(key) else self._first

    def placed(self, added: Sequence[Passage]) -> Sequence[Passage]:
        return [replace(each, id=self._key(each.source)) for each in added]

    def written(self, added: Sequence[Passage], dropped: Collection[Passage]) -> dict[str, str]:
        by_key: dict[str, list[Passage]] = {passage.id: [] for passage in dropped}
        for passage in added:
            by_key.setdefault(self._key(passage.source), []).append(passage)
        return {key: self._page(key, new, dropped) for key, new in sorted(by_key.items())}

    def _page(self, key: str, added: Sequence[Passage], dropped: Collection[Passage]) -> str:
        if key not in self._pages:
            return knowledge.write_page(replace(added[0], text="\n\n".join(each.text for each in added) + "\n"))
        old, own = self._pages[key], self._own[key]
        page = front_matter.read_or_plain(old)
        head = clean(old).removesuffix(page.body)
        body = page.body
        if any(passage.id == key for passage in dropped):
            body = "\n\n".join(each for each in _paragraphs(old) if self._passage(key, each) not in dropped)
        # The page's own date is the whole page's, so what is newer says so itself.
        new = [
            each.text
            if (each.source, each.date) == (own.source, own.date)
            else f"{each.text}\n(Source: {each.source}, {each.date})"
            for each in added
        ]
        return saved_like(head + "\n\n".join(filter(None, [body.rstrip("\n"), *new])) + "\n", old)


def _paragraphs(text: str) -> list[str]:
    return [each for each in re.split(r"\n(?:[ \t]*\n)+", front_matter.read_or_plain(text).body.strip("\n")) if each]
