"""Claude Code's settings: the parts that say what the agent may do."""

from typing import Literal

from hone_adapters.formats.nodes import Node

RuleList = Literal["allow", "ask", "deny"]
RULE_LISTS: tuple[RuleList, ...] = ("allow", "ask", "deny")
MODES = ("plan", "dontAsk", "default", "manual", "acceptEdits", "auto", "bypassPermissions")
"""The permission modes, strictest first. `manual` is another name for `default`."""
_COMMANDS = (
    *("statusLine.command", "subagentStatusLine.command", "fileSuggestion.command", "sandbox.ripgrep.command"),
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "otelHeadersHelper", "processWrapper"),
)


def at(document: Node, dotted: str) -> Node:
    return document.at(*dotted.split("."))


def rules(document: Node, kind: RuleList) -> list[Node]:
    return [each for each in document.at("permissions", kind).elements() if isinstance(each.value, str)]


def commands(document: Node) -> dict[str, Node]:
    """The settings, other than hooks, that are command lines."""
    return {name: node for name in _COMMANDS if (node := at(document, name)).text}
