"""Checks that Python, JSON, YAML and TOML parse. Nothing is run, and no other language is read."""

import re
import sys
import threading
import warnings
from collections.abc import Iterator

from hone.profiles.checks import Change, Fault
from hone_adapters.formats import documents, json_text, yaml_text
from hone_adapters.formats.nodes import Unreadable
from hone_adapters.formats.text import clean
from hone_adapters.validators.fields import unreadable

# Their owners allow comments in these.
_COMMENTED = re.compile(r"(?:^|--)(?:tsconfig|jsconfig|\.?devcontainer|\.eslintrc|\.vscode--).*\.json$")
# Candidates are checked in threads, and the filters of warnings belong to the process.
_FILTERS = threading.Lock()


def validate(change: Change) -> Iterator[Fault]:
    for key, text in change.edited.items():
        yield from syntax(key, text)


def syntax(key: str, text: str) -> Iterator[Fault]:
    try:
        if documents.ends(key, (".py", ".pyi")):
            _compile(clean(text))
        elif documents.ends(key, documents.YAML):
            yaml_text.compose(text)
        elif documents.ends(key, documents.JSON_LINES):
            yield from (unreadable(key, row) for row in json_text.read_lines(text) if isinstance(row, Unreadable))
        elif documents.ends(key, documents.STRUCTURED) and not _COMMENTED.search(key):
            documents.read(key, text)
    except Unreadable as error:
        yield unreadable(key, error)


def _compile(source: str) -> None:
    python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    if "\0" in source:
        raise Unreadable(source.count("\n", 0, source.index("\0")) + 1, "It holds a NUL.", "Take it out.")
    try:
        with _FILTERS, warnings.catch_warnings(action="ignore"):
            compile(source, "<profile>", "exec", dont_inherit=True)
    except SyntaxError as error:
        # Some messages name another line, which moves with any edit above it.
        problem = error.msg.partition(" (detected at line")[0].partition(" on line ")[0]
        raise Unreadable(error.lineno or 1, f"It does not compile: {problem}.", f"Write it for {python}.") from None
    except (RecursionError, MemoryError):
        raise Unreadable(1, "It is nested too deeply to compile.", "Flatten it.") from None
