"""Tools as Claude Code names them in permissions, skills and subagents: `Read`, `Bash(git *)`, `mcp__db__query`."""

import re

from hone_adapters.formats.nodes import Node

_CURRENT = """
    Agent Artifact AskUserQuestion Bash CronCreate CronDelete CronList Edit EndConversation EnterPlanMode EnterWorktree
    ExitPlanMode ExitWorktree Glob Grep ListAgents ListMcpResourcesTool LSP Monitor NotebookEdit PowerShell
    PushNotification Read ReadMcpResourceTool RemoteTrigger ReportFindings ScheduleWakeup SendMessage SendUserFile
    ShareOnboardingGuide Skill TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch
    WaitForMcpServers WebFetch WebSearch Workflow Write
"""
# The agent's image may hold an older release.
_EARLIER = "BashOutput KillBash KillShell LS MultiEdit NotebookRead SlashCommand Task TeamCreate TeamDelete TodoRead"
BUILT_IN = frozenset(f"{_CURRENT} {_EARLIER}".split())


def listed(field: Node) -> list[Node]:
    """Return the rules in a list, or in text that separates them with commas or spaces outside brackets."""
    rules, depth, rule = [], 0, list[str]()
    for character in field.text + " ":
        depth = max(0, depth + (character == "(") - (character == ")"))
        if depth or not (character == "," or character.isspace()):
            rule.append(character)
        elif rule:
            rules.append("".join(rule))
            rule = []
    unclosed = ["".join(rule).strip()] if rule else []
    return [Node(each, field.place) for each in rules + unclosed] or [each for each in field.elements() if each.text]


def is_rule(rule: str) -> bool:
    return bool(re.fullmatch(r"[\w*.:-]+(?:\(.*\))?", rule, re.DOTALL))


def tool_of(rule: str) -> str:
    return rule.partition("(")[0]


def arguments_of(rule: str) -> list[str]:
    return [each.strip() for each in rule.partition("(")[2].removesuffix(")").split(",") if each.strip()]


def server_of(rule: str) -> str | None:
    return tool_of(rule).split("__")[1] if rule.startswith("mcp__") else None


def server_prefix(name: str) -> str:
    """A server's name as it stands in the names of its tools."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)
