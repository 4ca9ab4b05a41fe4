"""Passages with their provenance: a Markdown page with front matter, or a list of objects in JSON Lines."""

import re
from dataclasses import dataclass
from datetime import datetime

from hone_adapters.formats import documents, front_matter, memory
from hone_adapters.formats.nodes import Node, Unreadable

PAGES = (".md", ".mdx", ".markdown")
# Hone's name first, then those that web clippers, site generators and retrieval libraries write.
_NAMES = {
    "id": ("id", "_id"),
    "text": ("text", "content", "page_content"),
    "source": ("source", "url", "source_url", "sources"),
    "date": ("date", "updated", "published", "created"),
}


@dataclass(frozen=True)
class Passage:
    id: str
    """The passage's id, which for a page is its key."""
    text: str
    source: str
    date: str
    line: int = 1
    date_line: int = 1


def read(key: str, text: str) -> list[Passage | Unreadable]:
    """Read a key's passages, or none if it is in neither format. A field that a passage lacks is empty."""
    if not documents.ends(key, PAGES):
        rows = memory.read(key, text)
        return [row if isinstance(row, Unreadable) else _passage(row, "", row.text, row.line) for row in rows]
    try:
        page = front_matter.read(text)
    except Unreadable as error:
        return [error]
    return [_passage(page.fields, key, page.body, 1)]


def passages(key: str, text: str) -> list[Passage]:
    return [each for each in read(key, text) if isinstance(each, Passage)]


def provenance(page: str) -> Passage:
    """The source and date that a Markdown page gives itself. Empty if its front matter cannot be read."""
    return next(iter(passages("page.md", page)), Passage("", "", "", ""))


def is_date(text: str) -> bool:
    """Whether the text is an ISO 8601 date, from a year alone to a time with its zone."""
    try:
        datetime.fromisoformat(text + "-01-01"[len(text) - 4 :] if re.fullmatch(r"\d{4}(-\d\d)?", text) else text)
    except ValueError:
        return False
    return True


def write_page(passage: Passage) -> str:
    return front_matter.write({"source": passage.source, "date": passage.date}, passage.text)


def entry_like(passage: Passage, model: Node) -> dict[str, object]:
    """Build a list entry whose fields are named and placed as in `model`, since that is where the agent looks."""
    entry: dict[str, object] = {}
    metadata: dict[str, object] = {}
    for own, names in _NAMES.items():
        places = ((entry, model), (metadata, model.at("metadata")))
        usual = (metadata if model.has("metadata") and own in ("source", "date") else entry, own)
        holder, name = next(((into, name) for name in names for into, node in places if node.has(name)), usual)
        holder[name] = [passage.source] if name == "sources" else getattr(passage, own)
    return entry | ({"metadata": metadata} if metadata else {})


def _passage(fields: Node, key: str, body: str, line: int) -> Passage:
    def field(name: str) -> Node:
        given = (holder.at(each) for each in _NAMES[name] for holder in (fields, fields.at("metadata")))
        return next((node for node in given if node.value not in (None, "", [], {})), Node("", fields.place))

    date = field("date")
    source = field("source")
    return Passage(
        id=key or str(field("id").value),
        text=body if key else body or field("text").text,
        source=", ".join(source.strings()) or str(source.value).strip(),
        date=str(date.value),
        line=line,
        date_line=date.line,
    )
