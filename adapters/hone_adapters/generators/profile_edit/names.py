"""Mends a name that is nearly a subagent's or a tool's, and gives a subagent the tool that it lacked."""

import re
from collections.abc import Iterator
from functools import partial

from hone.wire.generator import Finding
from hone_adapters.formats import documents, mcp, subagents, tool_rules, tools
from hone_adapters.formats.subagents import Subagent
from hone_adapters.generators.profile_edit.remedy import Ground, Remedy, nearest

_NAME = re.compile(r"\w[\w.-]*")
_COMMENT = re.compile(r"(?:[ \t]+#.*|[ \t]*)\r?$")


def for_subagent(finding: Finding, ground: Ground) -> Iterator[Remedy]:
    asked, defined = finding["subject"], _subagents(ground)
    if not _NAME.fullmatch(asked) or asked in defined or not (meant := nearest(asked, defined)):
        return
    key = defined[meant][0]
    if mentions := _mending_mentions(asked, meant, ground):
        yield mentions
    elif key in ground.surfaces and not any(_word(meant).search(t) for k, t in ground.profile.data.items() if k != key):
        what = f"In {key}, it renames the subagent {meant} to {asked}, the name by which it is asked for."
        yield Remedy(what, {key: partial(_in_field, "name", meant, asked)})


def for_tool(finding: Finding, ground: Ground) -> Iterator[Remedy]:
    tool, defined = finding["subject"], _subagents(ground)
    existing = {*tool_rules.BUILT_IN, *tools.names(ground.readable("tools"))}
    if not _NAME.fullmatch(tool):
        return
    if tool not in existing and tool_rules.server_of(tool) not in mcp.prefixes(ground.readable("mcp")):
        if (meant := nearest(tool, existing)) and (mentions := _mending_mentions(tool, meant, ground)):
            yield mentions
        return
    for caller in (call["caller"] for call in finding.get("calls", [])):
        if caller in defined and defined[caller][0] in ground.surfaces:
            yield from _granting(tool, *defined[caller], existing)


def _granting(tool: str, key: str, subagent: Subagent, existing: set[str]) -> Iterator[Remedy]:
    listed = [tool_rules.tool_of(each.text) for each in subagent.tools or ()]
    refused = {each.text for each in tool_rules.listed(subagent.fields.at("disallowedTools"))}
    if subagent.tools is None or tool in listed or refused & {tool, f"mcp__{tool_rules.server_of(tool)}"}:
        return
    if slip := nearest(tool, [each for each in listed if each not in existing and not each.startswith("mcp__")]):
        yield Remedy(f"In {key}, it lists {tool} in place of {slip}.", {key: partial(_in_field, "tools", slip, tool)})
    else:
        yield Remedy(f"In {key}, it gives {subagent.name} the tool {tool}.", {key: partial(_with_tool, tool)})


def _subagents(ground: Ground) -> dict[str, tuple[str, Subagent]]:
    found = subagents.readable(ground.readable("subagents"))
    return {subagent.name: (key, subagent) for key, subagent in found if subagent.name}


def _word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w/-]){re.escape(name)}(?![\w/-]|\.\w)")


def _mending_mentions(wrong: str, right: str, ground: Ground) -> Remedy | None:
    # A plain word is a name only where the text marks it as one.
    marked = re.compile(rf"(?<=[`\"'@]){_word(wrong).pattern}|{_word(wrong).pattern}(?= (?:subagent|agent|tool)\b)")
    mention = _word(wrong) if re.search(r"[-_]|.[A-Z]", wrong) else marked
    texts = ground.changeable("prompt", "skills", "subagents")
    keys = [key for key, text in texts.items() if documents.ends(key, (".md", ".txt")) and mention.search(text)]
    what = f"In {', '.join(keys)}, it names {right} in place of {wrong}, which does not exist."
    return Remedy(what, dict.fromkeys(keys, lambda text: mention.sub(lambda _: right, text))) if keys else None


def _field(name: str, text: str) -> tuple[list[str], range]:
    """The lines of the text, and which of them hold that field of the front matter."""
    lines, start = text.split("\n"), subagents.read(text).fields.at(name).line - 1
    end = next(n for n in range(start + 1, len(lines)) if re.match(r"---|[^\s#-]", lines[n]))
    return lines, range(start, end)


def _in_field(name: str, old: str, new: str, text: str) -> str:
    lines, numbers = _field(name, text)
    for number in numbers:
        lines[number] = _word(old).sub(new, lines[number])
    return "\n".join(lines)


def _with_tool(tool: str, text: str) -> str:
    """Add a tool to a subagent's list, in the list's own notation: dashes, brackets, or text with commas."""
    lines, numbers = _field("tools", text)
    last = max(n for n in numbers if lines[n].strip() and not lines[n].lstrip().startswith("#"))
    line = lines[last]
    if dash := re.match(r"\s*- ", line):
        lines.insert(last + 1, dash[0] + tool + "\r" * line.endswith("\r"))
    else:
        end = len(_COMMENT.sub("", line, 1))
        end -= line[end - 1] in "]\"'"
        before = "\n".join([*lines[numbers[0] : last], line[:end]]).rstrip()
        lines[last] = line[:end] + ("" if before.endswith(("[", ",")) else ", ") + tool + line[end:]
    return "\n".join(lines)
