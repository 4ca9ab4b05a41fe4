"""Checks that passages give their source and date, that none repeats another, and that their links lead somewhere."""

from collections.abc import Iterator

from hone.profiles.checks import Change, Fault
from hone_adapters.formats import documents, knowledge, paths
from hone_adapters.formats.knowledge import Passage
from hone_adapters.formats.nodes import Unreadable
from hone_adapters.validators import fields
from hone_adapters.validators.fields import shown
from hone_adapters.validators.references import References, absent, removed

_WAYS = {"source": "Give it source: a URL or a file's name.", "date": "Give it date, as in 2026-01-31."}


def validate(change: Change) -> Iterator[Fault]:
    references, needed = References(change), _provenance(change)
    texts: dict[str, str] = {}
    for key, text in fields.untouched_first(change):
        ids = set()
        for passage in knowledge.read(key, text):
            if isinstance(passage, Unreadable):
                yield fields.unreadable(key, passage)
                continue
            yield from _passage(key, passage, needed)
            if passage.id and passage.id in ids:
                yield Fault(key, passage.line, f"Two passages have the id {shown(passage.id)}.", "Change one.")
            if (words := " ".join(passage.text.casefold().split())) and words in texts:
                remedy = f"Keep this one, or that at {texts[words]}."
                yield Fault(key, passage.line, f"The text {shown(words, 40)} repeats another passage.", remedy)
            ids.add(passage.id)
            texts.setdefault(words, f"{key} line {passage.line}")
        if documents.ends(key, knowledge.PAGES):
            yield from _links(key, text, references)


def _provenance(change: Change) -> list[str]:
    """Return which of source and date are required. One that the baseline never gives is not: it may go unread."""
    before = [each for item in change.texts(profile=change.base).items() for each in knowledge.passages(*item)]
    return [name for name in _WAYS if not before or any(getattr(each, name) for each in before)]


def _passage(key: str, passage: Passage, needed: list[str]) -> Iterator[Fault]:
    page = passage.id == key
    # An empty page is room for what will be learnt.
    if page and not passage.text.strip():
        return
    label = "The page" if page else f"The passage {shown(passage.id or passage.text, 40)}"
    if not passage.text.strip():
        yield Fault(key, passage.line, f"{label} has no text.", "Give it text, or remove it.")
    for name in needed:
        if not getattr(passage, name):
            yield Fault(key, passage.line, f"{label} has no {name}.", _WAYS[name])
    if passage.date and not knowledge.is_date(passage.date):
        yield Fault(key, passage.date_line, f"{shown(passage.date)} is not a date.", "Write it as in 2026-01-31.")


def _links(key: str, text: str, references: References) -> Iterator[Fault]:
    for line, path in paths.links(text):
        target = paths.resolve(paths.folder_of(key), path)
        if references.is_removed(target):
            yield removed(key, line, shown(path))
        # Images, and pages outside the profile, are not knowledge.
        elif target not in references.present and documents.ends(target, knowledge.PAGES) and target[:2] != "..":
            yield absent(key, line, path, target)
