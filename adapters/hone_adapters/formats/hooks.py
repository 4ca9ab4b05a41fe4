"""Claude Code's hooks: events, each with groups of a matcher and handlers."""

import re
from dataclasses import dataclass

from hone_adapters.formats.nodes import Node

TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied")
_OTHER_EVENTS = """
    SessionStart Setup UserPromptSubmit UserPromptExpansion PostToolBatch Notification MessageDisplay SubagentStart
    SubagentStop TaskCreated TaskCompleted Stop StopFailure TeammateIdle InstructionsLoaded ConfigChange CwdChanged
    DirectoryAdded FileChanged WorktreeCreate WorktreeRemove PreCompact PostCompact Elicitation ElicitationResult
    SessionEnd
"""
EVENTS = (*TOOL_EVENTS, *_OTHER_EVENTS.split())
REQUIRED = {
    "command": ("command",),
    "http": ("url",),
    "mcp_tool": ("server", "tool"),
    "prompt": ("prompt",),
    "agent": ("prompt",),
}
"""The fields that each type of handler needs."""


@dataclass(frozen=True)
class Hook:
    event: str
    matcher: str
    handler: Node

    @property
    def type(self) -> str:
        return self.handler.at("type").text

    @property
    def action(self) -> str:
        """Its command line, URL, tool or prompt."""
        named = [self.handler.at(field).text for field in REQUIRED.get(self.type, ("command",))]
        return " ".join(named + self.handler.at("args").strings())


def table(document: Node) -> Node:
    """Return the groups by event of a file that holds only hooks. In settings and front matter they are at `hooks`."""
    return document.at("hooks") if document.has("hooks") else document


def named(matcher: str) -> list[str]:
    """Return the names that a matcher lists, or none if it is a pattern."""
    return [name.strip() for name in re.split(r"[|,]", matcher)] if re.fullmatch(r"[\w ,|-]+", matcher) else []


def read(events: Node) -> list[Hook]:
    return [
        Hook(event, matcher, handler)
        for event, groups in events.members().items()
        for group in groups.elements()
        for matcher in [group.at("matcher").text]
        for handler in group.at("hooks").elements()
    ]
