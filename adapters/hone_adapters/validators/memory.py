"""Checks that entries of memory can be read, and look like those that the agent already reads."""

from collections.abc import Iterator

from hone.profiles.checks import Change, Fault
from hone_adapters.formats import documents, front_matter, memory, paths
from hone_adapters.formats.nodes import Node, Unreadable
from hone_adapters.validators import code, fields
from hone_adapters.validators.fields import shown
from hone_adapters.validators.references import References, removed

# Other fields, such as a source or a score, describe an entry; the agent can do without them.
_SUBSTANCE = ("input", "expected", "output", "question", "answer", "text", "content", "messages")


def validate(change: Change) -> Iterator[Fault]:
    for key, text in change.edited.items():
        if documents.ends(key, documents.STRUCTURED):
            yield from _entries(key, text, change.base.data.get(key, ""))
        elif key.lower().endswith(".md"):
            try:
                front_matter.read(text)
            except Unreadable as error:
                yield fields.unreadable(key, error)
        else:
            yield from code.syntax(key, text)
    references = References(change)
    for key, text in change.texts().items():
        for line, path in paths.links(text) if change.removed and key.lower().endswith(".md") else ():
            if references.is_removed(paths.resolve(paths.folder_of(key), path)):
                yield removed(key, line, shown(path))


def _entries(key: str, text: str, before: str) -> Iterator[Fault]:
    earlier = [each.value for each in memory.read(key, before) if isinstance(each, Node)]
    objects = [each for each in earlier if isinstance(each, dict)]
    needed = [name for name in _SUBSTANCE if objects and all(name in each for each in objects)]
    # A list may hold plain sentences, if it always has.
    only_objects = len(objects) == len(earlier) and (bool(objects) or documents.ends(key, documents.JSON_LINES))
    ids = set()
    for entry in memory.read(key, text):
        if isinstance(entry, Unreadable):
            yield fields.unreadable(key, entry)
        elif not isinstance(entry.value, dict):
            if only_objects:
                yield Fault(key, entry.line, "The entry is not an object.", 'Write it as {"NAME": …}.')
        else:
            for name in needed:
                if not entry.has(name):
                    yield Fault(key, entry.line, f"The entry lacks {name}, which all the baseline's have.", "Give it.")
            if isinstance(given := entry.at("id").value, str | int):
                if given in ids:
                    yield Fault(
                        key, entry.line, f"Two entries have the id {shown(str(given))}.", "Change or merge one."
                    )
                ids.add(given)
