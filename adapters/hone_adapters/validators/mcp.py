"""Checks files that configure MCP servers."""

from collections.abc import Iterator

from hone.profiles.checks import Change, Fault, Widening
from hone_adapters.formats import documents, mcp, paths
from hone_adapters.validators import access, code, fields, servers
from hone_adapters.validators.references import References


def validate(change: Change) -> Iterator[Fault | Widening]:
    references = References(change)
    for key, text in change.texts().items():
        if _is_configuration(key):
            yield from fields.or_unreadable(key, _faults(key, text, references))
        elif key in change.edited:
            yield from code.syntax(key, text)
    yield from access.widened(change, _access)


def _is_configuration(key: str) -> bool:
    return documents.ends(key, documents.JSON + documents.YAML)


def _faults(key: str, text: str, references: References) -> Iterator[Fault]:
    document = documents.read(key, text)
    table = mcp.table(document)
    if not isinstance(table.value, dict | None):
        yield Fault(key, table.line, "The servers are not an object.", 'Write {"mcpServers": {"NAME": {…}}}.')
    yield from fields.repeated(key, table)
    for server in mcp.read(document):
        yield from servers.faults(key, server, references, typed=paths.file_name(key) == ".mcp.json")


def _access(key: str, text: str) -> list[access.Access]:
    return [servers.granted(each) for each in mcp.read(documents.read(key, text))] if _is_configuration(key) else []
