"""Checks one MCP server, wherever it is configured: its shape, a pinned version, and no secret written into it."""

import itertools
import re
from collections.abc import Iterator

from hone.api.masking import masked
from hone.profiles.checks import Fault
from hone_adapters.formats import mcp, packages
from hone_adapters.validators import fields
from hone_adapters.validators.access import Access, digest
from hone_adapters.validators.fields import OBJECT, POSITIVE, TABLE, TEXT, TEXTS, shown
from hone_adapters.validators.references import References

_KINDS = {
    "type": fields.one_of(*mcp.TRANSPORTS),
    "args": TEXTS,
    "env": TABLE,
    "headers": TABLE,
    "headersHelper": TEXT,
    "oauth": OBJECT,
    "timeout": POSITIVE,
}
_PINS = {"npm": "NAME@1.2.3", "pypi": "NAME==1.2.3", "image": "NAME:1.2.3 or NAME@sha256:…"}
_SECRET_NAME = re.compile(
    r"(?:token|secret|password|passwd|(?:api|access|secret|private)[_-]?key|[_-]pat|authorization|cookie)$", re.I
)
_STAND_IN = re.compile(r"\$\{?\w|%\w+%|[<{]|your|example|placeholder|changeme|xxx|\*\*\*|\.\.\.|[_-]here$", re.I)


def faults(key: str, server: mcp.Server, references: References, *, typed: bool) -> Iterator[Fault]:
    """Yield a server's faults. With `typed`, the file is Claude Code's, where a server with no type is a command."""
    node, owner = server.node, f"the server {shown(server.name)}"
    if not isinstance(node.value, dict):
        yield Fault(key, node.line, f"The server {shown(server.name)} is not an object.", "Give it a command or a url.")
        return
    yield from fields.mistyped(key, node, owner, _KINDS)
    transport = node.at("type").text
    if not transport and server.url and not server.command:
        if typed:
            yield Fault(key, node.line, f"In {owner}, there is a url but no type.", 'Add "type": "http".')
    else:
        yield from fields.lacking(key, node, owner, "command" if transport in ("", "stdio") else "url")
    if server.url and not re.match(r"(?:https?|wss?)://[^/\s]|\$\{", server.url):
        yield Fault(key, node.at("url").line, f"In {owner}, url is not an address.", "Start it with https://.")
    line = node.at("args").line
    for package in packages.downloaded(server.command):
        if package.version is None:
            cause = f"In {owner}, {shown(package.name)} is not pinned, so what runs may not be what was measured."
            yield Fault(key, line, cause, f"Write {_PINS[package.registry]}, or name a commit.")
    yield from references.command_faults(key, line, " ".join(server.command))
    for line, name, value in _named_values(server):
        if masked(value) != value or (_SECRET_NAME.search(name) and _is_literal(value)):
            remedy = "Write ${NAME}, and set that variable from a Secret with agent.env."
            yield Fault(key, line, f"In {owner}, {shown(name)} holds a secret.", remedy)


def granted(server: mcp.Server) -> Access:
    # The reviewer has the diff for the rest, and an argument may be a secret that the baseline held.
    where = " ".join(itertools.takewhile(lambda word: not _SECRET_NAME.search(word.partition("=")[0]), server.command))
    what = f"the MCP server {shown(server.name)} as {shown(where or server.url.partition('?')[0], 200)}"
    reach = {name: each.value for name, each in server.node.members().items() if name not in ("description", "timeout")}
    return Access(what, server.node.line, detail=digest(reach))


def _named_values(server: mcp.Server) -> Iterator[tuple[int, str, str]]:
    for field in ("env", "headers", "oauth"):
        yield from ((each.line, name, each.text) for name, each in server.node.at(field).members().items())
    previous = ""
    for each in server.node.at("args").elements():
        if pair := re.fullmatch(r"([\w-]+)(?:=|: ?(?!//))(.*)", each.text):
            yield each.line, pair[1], pair[2]
        elif not each.text.startswith("-"):
            yield each.line, previous if re.fullmatch(r"-[\w-]+", previous) else "args", each.text
        previous = each.text
    address, _, query = server.url.partition("?")
    yield server.node.at("url").line, "url", address
    for name, _, value in (pair.partition("=") for pair in query.split("&")):
        yield server.node.at("url").line, name, value


def _is_literal(value: str) -> bool:
    # A variable's default is written in the file as much as any other value.
    default = re.fullmatch(r"\$\{\w+:-(.*)\}", value)
    value = default[1] if default else value
    return value.lower() not in ("", "true", "false", "none", "0", "1") and not _STAND_IN.search(value)
