"""What a call of a well-known tool does, from its name and arguments. Every format shares this."""

import orjson

from hone.observe.spans import Span
from hone.wire.canonical import Json
from hone_adapters.traces import edits, values

_SHELLS = frozenset(
    {"Bash", "BashOutput", "PowerShell", "shell", "shell_command", "exec_command", "write_stdin", "exec", "local_shell"}
)
_EDITORS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit", "apply_patch"})
_TARGETS = {
    **dict.fromkeys(("Bash", "PowerShell"), "command"),
    **dict.fromkeys(("Read", "Edit", "MultiEdit", "Write"), "file_path"),
    "NotebookEdit": "notebook_path",
    "WebFetch": "url",
    "Skill": "skill",
}
_TARGET_CHARACTERS = 300


def describe(span: Span, name: str, arguments: Json) -> None:
    """Make the span a call of this tool. `arguments` is None if they were not recorded."""
    if not name:
        raise ValueError("a tool has no name")
    span.name = name
    if name.startswith("mcp__"):
        span.server = name.split("__")[1]
    if arguments is None:
        return
    encoded = orjson.dumps(arguments, option=orjson.OPT_SORT_KEYS)
    span.arguments = hash(encoded)
    fields = arguments if type(arguments) is dict else {}
    if name in _TARGETS:
        span.target = target(fields.get(_TARGETS[name]))
    if name in _SHELLS:
        span.role, span.subject = "shell", str(fields.get("command") or fields.get("cmd") or arguments)[:100]
        # The same command is the same call, whatever the agent says of it.
        if "description" in fields and "command" in fields:
            span.arguments = hash(str(fields["command"]))
    elif name in _EDITORS:
        span.role, span.payload = "edit", len(encoded)
        span.edits = (
            edits.of_patch(str(fields.get("input", arguments))) if name == "apply_patch" else edits.of_arguments(fields)
        )
    elif name == "Skill":
        span.role, span.subject = "skill", str(fields.get("skill") or fields.get("command") or "")
    elif name in ("Task", "Agent") and not fields.get("resume"):
        span.role, span.subject = "delegate", str(fields.get("subagent_type") or "")
        span.arguments = hash(str(fields.get("prompt")))


def target(value: Json) -> str:
    """Return a call's whole target, or "" if it is too long: a rule from half a command would allow another one."""
    return value if type(value) is str and len(value) <= _TARGET_CHARACTERS else ""


def finish(span: Span, output: str | None, *, failed: bool) -> None:
    span.failed = failed
    if output is not None:
        span.output, span.output_bytes = hash(output), len(output) if output.isascii() else len(output.encode())
        if failed:
            span.text = values.message(output)
        elif output.startswith("File created"):
            span.created = True
