"""Checks that files of hooks name real events and commands, and that their scripts compile."""

from collections.abc import Iterator
from functools import cache

from hone.profiles.checks import Change, Fault, Widening
from hone_adapters.formats import documents, hooks, paths
from hone_adapters.formats.nodes import Node
from hone_adapters.formats.text import clean
from hone_adapters.validators import access, code, handlers
from hone_adapters.validators.references import References


def validate(change: Change) -> Iterator[Fault | Widening]:
    references, events = References(change), cache(_events)
    yield from code.validate(change)
    for key, text in change.texts().items():
        if not _is_foreign(events(key, change.base.data.get(key, ""))):
            yield from handlers.faults(key, events(key, text), references)
    for key, text in change.edited.items():
        before = change.base.data.get(key, "")
        unread = _is_foreign(events(key, before)) or events(key, text).value is None
        if unread and not key.lower().endswith(".md") and clean(text) != clean(before):
            yield Widening(key, None, f"It is {'changed' if before else 'new'}, and hooks may run or read it.")
    yield from access.widened(change, lambda key, text: handlers.granted(events(key, text)))


def _events(key: str, text: str) -> Node:
    """Return a file's hooks by event. That is empty for a script, and for data that a script reads."""
    if not documents.ends(key, documents.JSON + documents.YAML):
        return Node()
    document = documents.read_or_empty(key, text)
    events = hooks.table(document)
    if _are_hooks(events):
        return events
    return events if paths.file_name(key).lower().startswith("hooks.") else Node()


def _is_foreign(events: Node) -> bool:
    """Whether the file holds hooks in a shape of the agent's own."""
    return bool(events.value) and not _are_hooks(events)


def _are_hooks(events: Node) -> bool:
    return bool(hooks.read(events)) or any(map(events.has, hooks.EVENTS))
