"""Decides which entries stay. Each step takes entries by their place, and returns those that it leaves."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from hone.wire.canonical import as_text
from hone_adapters.generators.curate.entries import MemoryEntry

Entries = Mapping[int, MemoryEntry]


def current(entries: Entries, today: str) -> Entries:
    """Drop the entries that have expired or been superseded."""
    superseded = {as_text(name) for entry in entries.values() for name in _listed(entry.fields.get("supersedes"))}
    return {
        place: entry
        for place, entry in entries.items()
        if not entry.expired(today)
        and not entry.fields.get("superseded_by")
        and not ("id" in entry.fields and as_text(entry.fields["id"]) in superseded)
    }


def consistent(entries: Entries) -> Entries:
    """Where entries answer one question differently, keep those that agree with the newest."""
    claims = {place: entry.claim for place, entry in entries.items() if entry.claim}
    dropped = set()
    for places in _groups(claims, lambda place: (entries[place].scope, claims[place][0])):
        newest = claims[_newest(places, entries)]
        dropped |= {place for place in places if claims[place] != newest}
    return {place: entry for place, entry in entries.items() if place not in dropped}


def agreeing(entries: Entries, answers: Mapping[str, Collection[str]]) -> Entries:
    """Drop the entries whose question has known answers, none of which is theirs."""
    return {
        place: entry
        for place, entry in entries.items()
        if not entry.claim or entry.claim[1] in answers.get(entry.claim[0], [entry.claim[1]])
    }


def merged(entries: Entries) -> Entries:
    """Keep the newest of each set of duplicates, with the sources of all."""
    left = {}
    for places in _groups(entries, lambda place: entries[place].substance):
        kept = entries[newest := _newest(places, entries)]
        sources = ", ".join(dict.fromkeys(filter(None, (entries[place].source for place in places))))
        left[newest] = kept if sources == kept.source else kept.with_source(sources)
    return left


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _groups(places: Iterable[int], alike: Callable[[int], object]) -> Iterable[list[int]]:
    groups = defaultdict(list)
    for place in places:
        groups[alike(place)].append(place)
    return groups.values()


def _newest(places: list[int], entries: Entries) -> int:
    """Return the place of the newest entry. Unless each has a date that is the last, since memory is appended to."""
    dated = all(entries[place].date for place in places)
    return max(places, key=lambda place: (entries[place].date if dated else "", place))
