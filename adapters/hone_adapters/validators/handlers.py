"""Checks a table of hooks, wherever it stands: in settings, in a file of its own, or in front matter."""

import re
from collections.abc import Iterator

from hone.profiles.checks import Fault
from hone_adapters.formats import hooks, tool_rules
from hone_adapters.formats.nodes import Node
from hone_adapters.validators import fields
from hone_adapters.validators.access import Access, digest
from hone_adapters.validators.fields import POSITIVE, SWITCH, TABLE, TEXT, TEXTS, shown
from hone_adapters.validators.references import References

_KINDS = {
    "timeout": POSITIVE,
    "if": TEXT,
    "args": TEXTS,
    "async": SWITCH,
    "shell": fields.one_of("bash", "powershell"),
    "headers": TABLE,
    "allowedEnvVars": TEXTS,
}
_GROUP = 'Write a list of {"matcher": …, "hooks": [{"type": "command", "command": …}]}.'
# These can refuse what the agent or its user is about to do.
_GUARDS = ("PreToolUse", "PermissionRequest", "UserPromptSubmit", "ConfigChange")
_TOOLS = {name.lower(): name for name in tool_rules.BUILT_IN}
_MATCHER_LENGTH = 2000


def faults(key: str, events: Node, references: References) -> Iterator[Fault]:
    if not isinstance(events.value, dict | None):
        yield Fault(key, events.line, "The hooks are not an object.", 'Group them by event: {"PreToolUse": […]}.')
    yield from fields.repeated(key, events)
    for event, groups in events.members().items():
        if event not in hooks.EVENTS:
            remedy = fields.meant(event, hooks.EVENTS, "Use one of Claude Code's, such as PreToolUse or Stop.")
            yield Fault(key, groups.line, f"There is no event {shown(event)}.", remedy)
        if not isinstance(groups.value, list):
            yield Fault(key, groups.line, f"{shown(event)} does not hold a list.", _GROUP)
        for group in groups.elements():
            if not isinstance(group.at("hooks").value, list):
                yield Fault(key, group.line, f"A group of {shown(event)} has no list of hooks.", _GROUP)
            yield from fields.mistyped(key, group, f"a group of {shown(event)}", {"matcher": TEXT})
            yield from _matcher(key, event, group.at("matcher"))
    for hook in hooks.read(events):
        yield from _handler(key, hook, references)


def granted(events: Node) -> Iterator[Access]:
    # Once for each matcher, however many handlers share it.
    read = hooks.read(events)
    matchers = {matcher: digest(matcher) for matcher in {hook.matcher for hook in read}}
    for hook in read:
        on = f" on {shown(hook.matcher)}" if hook.matcher else ""
        what = f"the {shown(hook.event)[1:-1]} hook {shown(hook.action, 200)}{on}"
        reach = [hook.handler.at(name).value for name in ("type", "if", "async", "headers", "allowedEnvVars", "input")]
        detail = digest(matchers[hook.matcher], hook.action, reach)
        yield Access(what, hook.handler.line, detail=detail)
        if hook.event in _GUARDS:
            yield Access(what, hook.handler.line, limit=True, detail=detail)


def _handler(key: str, hook: hooks.Hook, references: References) -> Iterator[Fault]:
    node, owner = hook.handler, f"a hook of {shown(hook.event)}"
    if hook.type not in hooks.REQUIRED:
        remedy = f"Use one of {', '.join(hooks.REQUIRED)}."
        yield Fault(key, node.at("type").line, f"In {owner}, the type is missing or unknown.", remedy)
        return
    yield from fields.lacking(key, node, owner, *hooks.REQUIRED[hook.type])
    yield from fields.mistyped(key, node, owner, _KINDS)
    if hook.type == "command":
        yield from references.command_faults(key, node.at("command").line, hook.action)
    elif hook.type == "mcp_tool":
        yield from references.server_faults(key, node.at("server").line, node.at("server").text)
    elif hook.type == "http" and hook.action and not hook.action.startswith(("http://", "https://")):
        yield Fault(key, node.at("url").line, f"In {owner}, url is not an HTTP address.", "Start it with https://.")


def _matcher(key: str, event: str, node: Node) -> Iterator[Fault]:
    # FileChanged takes names of files, not a pattern.
    if node.text in ("", "*") or event == "FileChanged":
        return
    if not (names := hooks.named(node.text)):
        if problem := _pattern_problem(node.text):
            cause = f"The matcher {shown(node.text)} is not a regular expression: {problem}."
            yield Fault(key, node.line, cause, "Write .* for any text, and \\ before a literal bracket.")
    elif event in hooks.TOOL_EVENTS:
        for name in names:
            if _TOOLS.get(name.lower(), name) != name:
                yield Fault(key, node.line, f"No tool matches {shown(name)}.", f"Write {_TOOLS[name.lower()]}.")
            elif name.startswith("mcp__") and name.count("__") == 1:
                yield Fault(key, node.line, f"No tool matches {shown(name)}.", "Add __.* to match a server's tools.")


def _pattern_problem(pattern: str) -> str | None:
    """Say why a JavaScript pattern is invalid. Parts that Python reads differently are simplified first."""
    if len(pattern) > _MATCHER_LENGTH:
        return f"it is over {_MATCHER_LENGTH:,} characters"
    plain = re.sub(r"\[[^\]]*+\]|\{\d+,?\d*\}", "x", re.sub(r"\\.", "x", pattern))
    plain = re.sub(r"\(\?(?:<\w+>|<?[=!]|[ims-]*:)", "(", plain)
    if "(?" in plain:
        return "JavaScript has no such group"
    if "[" in plain:
        return "a [ is not closed"
    try:
        re.compile(plain)
    except (re.error, RecursionError) as error:
        return error.msg if isinstance(error, re.error) else "it is nested too deeply"
    return None
