"""Checks that a prompt gains no placeholder that would stay unfilled, and is short enough to be read whole."""

import re
from collections.abc import Iterator

from hone.profiles.checks import Change, Fault
from hone_adapters.formats import paths
from hone_adapters.formats.text import clean, numbered
from hone_adapters.validators import code
from hone_adapters.validators.fields import shown
from hone_adapters.validators.references import References, removed

# In a template for str.format, doubled braces are literal; so each style is judged apart from the others.
_STYLES = [
    re.compile(r"\{\{ *+([A-Za-z_]\w{0,80}+)[\w.]{0,80}+ *+\}\}"),
    re.compile(r"\$\{([A-Za-z_]\w{0,80}+)\}"),
    re.compile(r"(?<![{$])\{([A-Za-z_]\w{0,80}+)[\w.]{0,80}+\}"),
]
_READ_AS_WRITTEN = ("claude.md", "agents.md")
# Codex's project_doc_max_bytes.
_AGENTS_BYTES = 32 * 1024


def validate(change: Change) -> Iterator[Fault]:
    for key, text in change.edited.items():
        yield from code.syntax(key, text)
        name = paths.file_name(key).lower()
        if name not in _READ_AS_WRITTEN:
            yield from _unfilled(key, text, change.base.data.get(key, ""))
        if name == "agents.md" and len(whole := clean(text).encode()) > _AGENTS_BYTES:
            line = whole.count(b"\n", 0, _AGENTS_BYTES) + 1
            yield Fault(key, line, "It passes 32 KiB here, where Codex stops reading.", "Move the rest into a skill.")
    yield from _lost_imports(change)


def _unfilled(key: str, text: str, before: str) -> Iterator[Fault]:
    # A template with statements makes names of its own.
    for style in _STYLES if "{%" not in text and "{{#" not in text else ():
        if filled := set(style.findall(before)):
            remedy = f"Use {', '.join(sorted(filled)[:10])}, or write it without braces."
            for number, line in numbered(text):
                for slot in style.finditer(line):
                    if slot[1] not in filled:
                        cause = f"The placeholder {shown(slot[0])} is new, so the agent would not fill it."
                        yield Fault(key, number, cause, remedy)


def _lost_imports(change: Change) -> Iterator[Fault]:
    references = References(change)
    for key, text in change.texts().items():
        if paths.file_name(key).lower() == "claude.md":
            for number, line in paths.prose(text):
                for path in re.findall(r"(?<!\S)@([\w./-]*\w)", line):
                    if references.is_removed(paths.resolve(paths.folder_of(key), path)):
                        yield removed(key, number, shown(path))
