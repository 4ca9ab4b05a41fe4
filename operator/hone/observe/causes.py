"""Classifies why a call failed. Patterns match the start of its message, since output can quote anything."""

import re

from hone.observe.spans import Span

EXPLORATION = "exploration"

_WRAPPING = re.compile(
    r"(?>(?:\s+|\x1b\[[0-9;]*m|<tool_use_error>|error:|script failed|script error:|output:|wall time[^\n]*"
    r"|chunk id:[^\n]*|original token count:[^\n]*|exit code:? \d+|process exited with code \d+)*)",
    re.IGNORECASE,
)
_CAUSES = {
    "declined": (
        r"the user doesn't want to|user rejected|[^\n]{0,30}(?:rejected|aborted) by (?:the )?user"
        r"|\[request interrupted"
    ),
    "permission": (
        r"approval policy|claude requested permissions|permission (?:to use|for this action)[^\n]*denied"
        r"|[^\n]{0,80}requires approval|[^\n]{0,40}(?:denied|blocked) by (?:the )?(?:sandbox|policy|permission)"
        r"|[^\n]{0,30}failed in sandbox"
    ),
    "hook-blocked": r"(?:pre|post)tooluse\b|[^\n]{0,40}blocked by (?:a )?hook",
    "missing-skill": r"unknown skill|skill [^\n]{1,80} not found",
    "missing-subagent": r"agent type [^\n]{1,80} not found|unknown (?:sub)?agent",
    "missing-tool": (
        r"[^\n]{0,30}(?:no such tool|unknown tool|unsupported call|not a valid tool"
        r"|(?:tool|function) \S{1,80} (?:is )?(?:not found|not available|does not exist))"
    ),
    "bad-arguments": (
        r"[^\n]{0,40}(?:inputvalidationerror|invalid (?:arguments?|param)|failed to parse function arguments"
        r"|validation errors?\b|missing (?:\d+ )?required|unexpected keyword argument)"
    ),
    "edit-refused": (
        r"file has not been read|file has been (?:unexpectedly )?modified|string to replace not found"
        r"|found \d+ matches of the string|no changes to make|apply_patch verification failed"
    ),
}
_CAUSE = re.compile("|".join(f"(?P<{name.replace('-', '_')}>{text})" for name, text in _CAUSES.items()), re.IGNORECASE)
# As zsh, bash and dash say it.
_NO_COMMAND = re.compile(
    r"[^\n]{0,60}?command not found: (\S+)|(?:[^\n]{0,60}? )?(\S+): command not found|\S*sh: \d+: (\S+): not found"
)
_CRASH = re.compile(
    r"Traceback \(most recent call last\)|panic: "
    r"|(?:Type|Key|Index|Attribute|Name|Reference|ZeroDivision|Assertion|Recursion|UnboundLocal|Import|Syntax)Error\b"
    r"|[\w.]*NullPointerException"
)
_FOUND_NOTHING = re.compile(
    r"[^\n]{0,100}?(?:does not exist|no such file|not found|no (?:match|files|results)|is a directory|EISDIR"
    r"|exceeds maximum allowed|sibling tool call errored|cancelled: parallel)",
    re.IGNORECASE,
)
# These reach for the open web, where a refusal says nothing about the tool.
_BROWSERS = frozenset({"WebFetch", "WebSearch", "web_search"})
# These ask the user, for whom no is an ordinary answer.
_QUESTIONS = frozenset({"ExitPlanMode", "EnterPlanMode", "AskUserQuestion"})


def message(span: Span) -> str:
    return _WRAPPING.sub("", span.text, 1).removesuffix("</tool_use_error>")


def of_call(span: Span) -> tuple[str, str]:
    """The cause of a tool's failure, and what it is about."""
    text = message(span)
    match = _CAUSE.match(text)
    cause = (match.lastgroup or "").replace("_", "-") if match else None
    if span.role == "shell":
        # A test that fails, or a search that finds nothing, is what a shell is for.
        if cause in ("declined", "permission", "hook-blocked") or text.startswith("InputValidationError"):
            return cause or "bad-arguments", span.name
        if text.startswith("No such tool available"):
            return "missing-tool", span.name
        absent = _NO_COMMAND.match(text)
        return ("missing-command", absent[1] or absent[2] or absent[3]) if absent else (EXPLORATION, span.name)
    if cause == "declined" and span.name in _QUESTIONS:
        return EXPLORATION, span.name
    if cause in ("missing-skill", "missing-subagent"):
        return cause, span.subject or span.name
    if cause or _CRASH.match(text):
        return cause or "crash", span.name
    if span.name in _BROWSERS or _FOUND_NOTHING.match(text):
        return EXPLORATION, span.name
    failing = {"skill": "failing-skill", "delegate": "failing-subagent"}.get(span.role)
    return (failing, span.subject or span.name) if failing else ("failing-tool", span.name)


def is_refusal(span: Span) -> bool:
    match = _CAUSE.match(message(span))
    return match is not None and match.lastgroup == "declined"


def of_step(span: Span) -> str:
    return "crash" if _CRASH.match(message(span)) else "failing-step"
