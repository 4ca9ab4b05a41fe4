"""Checks that subagents have valid front matter, and that the tools, servers and skills that they name exist."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hone.profiles.checks import Change, Fault, Widening
from hone.profiles.profile import Profile
from hone_adapters.formats import settings, skills, subagents, tool_rules, tools
from hone_adapters.formats.nodes import Unreadable
from hone_adapters.validators import access, code, fields, handlers, servers
from hone_adapters.validators.fields import NAMES, POSITIVE, TEXT, shown
from hone_adapters.validators.references import References, removed

_KINDS = {
    "tools": NAMES,
    "disallowedTools": NAMES,
    "skills": NAMES,
    "model": TEXT,
    "permissionMode": fields.one_of(*settings.MODES),
    "maxTurns": POSITIVE,
    "memory": fields.one_of("user", "project", "local"),
}
_EVERY_TOOL = "every tool, since it lists none"
# Claude Code brings these servers itself, or from a plug-in.
_OUTSIDE = ("mcp__plugin_", "mcp__claude_ai_", "mcp__ide__")


@dataclass(frozen=True)
class _Known:
    tools: set[str]
    """The tools that exist, with each server as mcp__NAME."""
    has_servers: bool
    """Whether the profile configures MCP. If not, any server may be in the agent's image."""
    removed_subagents: set[str]
    removed_skills: set[str]


def validate(change: Change) -> Iterator[Fault | Widening]:
    references, names = References(change), set()
    known = _known(change, references)
    for key, text in fields.untouched_first(change):
        if not subagents.is_subagent(key):
            bare = subagents.is_recipe(key) and "." not in key
            for fault in code.syntax(key + ".yaml" * bare, text) if key in change.edited else ():
                yield fault._replace(key=key)
            continue
        try:
            subagent = subagents.read(text)
        except Unreadable as error:
            yield fields.unreadable(key, error)
            continue
        yield from _head(key, subagent, references)
        yield from _named(key, subagent, known, references)
        if subagent.name and (name := (key.rpartition("agents--")[0], subagent.name)) in names:
            cause = f"Two subagents are named {shown(subagent.name)}."
            yield Fault(key, subagent.fields.at("name").line, cause, "Rename or remove one.")
        elif subagent.name:
            names.add(name)
    yield from (each for each in access.widened(change, _access) if each.key not in change.removed)


def _head(key: str, subagent: subagents.Subagent, references: References) -> Iterator[Fault]:
    head = subagent.fields
    yield from fields.front_matter(key, head, _KINDS)
    # The documentation asks for lower case, but these are the names that it refuses to load.
    if re.search(r"^-|:", subagent.name):
        remedy = "Use lower-case letters and hyphens, starting with a letter."
        yield Fault(key, head.at("name").line, f"{shown(subagent.name)} cannot be a subagent's name.", remedy)
    yield from handlers.faults(key, head.at("hooks"), references)
    for server in subagent.servers:
        yield from servers.faults(key, server, references, typed=True)


def _named(key: str, subagent: subagents.Subagent, known: _Known, references: References) -> Iterator[Fault]:
    own = {f"mcp__{tool_rules.server_prefix(server.name)}" for server in subagent.servers}
    for rule in subagent.tools or ():
        tool = _provider(rule.text)
        outside = rule.text.startswith(_OUTSIDE if known.has_servers else "mcp__")
        if tool not in known.tools and tool not in own and not outside:
            remedy = fields.meant(tool, tool_rules.BUILT_IN, "Add the tool or its MCP server, or take it off the list.")
            yield Fault(key, rule.line, f"There is no tool {shown(rule.text)}.", remedy)
        for name in tool_rules.arguments_of(rule.text) if tool in ("Agent", "Task") else ():
            if name in known.removed_subagents:
                yield removed(key, rule.line, f"the subagent {shown(name)}")
    for skill in tool_rules.listed(subagent.fields.at("skills")):
        if skill.text in known.removed_skills:
            yield removed(key, skill.line, f"the skill {shown(skill.text)}")
    for server in subagent.fields.at("mcpServers").elements():
        yield from references.server_faults(key, server.line, server.text)


def _provider(rule: str) -> str:
    server = tool_rules.server_of(rule)
    return tool_rules.tool_of(rule) if server is None else f"mcp__{server}"


def _known(change: Change, references: References) -> _Known:
    before, after = _readable(change, change.base), _readable(change, change.profile)
    gone = tools.names(change.texts("tools", change.base)) | {f"mcp__{name}" for name in references.removed_servers}
    gone |= {f"mcp__{tool_rules.server_prefix(server.name)}" for each in before for server in each.servers}
    # What the baseline names and does not define must come from the agent's image.
    outside = {_provider(rule.text) for each in before for rule in each.tools or ()} - gone
    defined = tools.names(change.texts("tools")) | {f"mcp__{name}" for name in references.servers}
    return _Known(
        tools={"*", *tool_rules.BUILT_IN, *outside, *defined},
        has_servers="mcp" in change.surfaces.values(),
        removed_subagents={each.name for each in before} - {each.name for each in after},
        removed_skills={each.name for each in skills.find(change.base.keys)}
        - {each.name for each in skills.find(change.profile.keys)},
    )


def _readable(change: Change, profile: Profile) -> list[subagents.Subagent]:
    return [subagent for _, subagent in subagents.readable(change.texts("subagents", profile))]


def _access(key: str, text: str) -> Iterator[access.Access]:
    if not subagents.is_subagent(key):
        return
    subagent = subagents.read(text)
    head = subagent.fields
    if head.value is not None and subagent.tools is None:
        yield access.Access(_EVERY_TOOL, head.line)
    for rule in subagent.tools or ():
        granted = access.rule("tools", rule)
        yield granted._replace(within=(*granted.within, _EVERY_TOOL))
    for rule in tool_rules.listed(head.at("disallowedTools")):
        yield access.rule("disallowedTools", rule, limit=True)
    yield access.mode("permissionMode", head.at("permissionMode"))
    yield from handlers.granted(head.at("hooks"))
    yield from map(servers.granted, subagent.servers)
    for name in head.at("mcpServers").elements():
        if name.text:
            yield access.Access(f"the MCP server {shown(name.text)}", name.line)
