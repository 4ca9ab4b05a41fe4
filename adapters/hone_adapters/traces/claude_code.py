"""Reads Claude Code's transcripts, which have a row for each event, and several for one provider's message."""

import hashlib

import orjson

from hone.api.names import Object
from hone.observe.formats import Sink, TraceFormat
from hone.observe.spans import Edit, Span, Usage
from hone.wire.canonical import Json
from hone_adapters.traces import claude_usage, edits, tools, values

_WITHOUT_SESSION = frozenset({"summary", "file-history-snapshot"})
# The client writes these as the user's rows, though nobody asked the agent anything.
_NOT_ASKED = ("<command-", "<local-command", "<bash-", "<task-notification", "<system-reminder", "Caveat: ")
_ATTACHED = ("<ide_", "<system-reminder")
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_PROSE = ("text", "thinking", "redacted_thinking", "image", "compaction", "fallback", "container_upload")
_INTERRUPTED = "[Request interrupted by user"


class ClaudeCode(TraceFormat):
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._inline: dict[str, str] = {}
        """The subagent of each row, for those written into the main transcript with no id."""

    def recognises(self, row: Object) -> bool:
        kind = row.get("type")
        if type(kind) is not str:
            return False
        if kind == "assistant" or kind == "user":
            return "message" in row or "sessionId" in row
        return "sessionId" in row or kind in _WITHOUT_SESSION

    def read(self, row: Object) -> None:
        sink, kind = self._sink, row["type"]
        time, session = sink.moment(row.get("timestamp")), row.get("sessionId") or row.get("session_id") or ""
        agent = self._agent(row) if row.get("isSidechain") else ""
        if kind == "assistant":
            self._assistant(row, session, agent, time)
        elif kind == "user":
            self._user(row, session, agent, time)
        elif values.may_count(row.get("usage")) or (type(inner := row.get("message")) is dict and "usage" in inner):
            sink.not_understood("calls", "type of row", kind)
        elif kind == "system":
            self._system(row, session, time)
        elif kind == "attachment" and (attached := row["attachment"]).get("type") == "hook_non_blocking_error":
            self._mark(row, session, time, "hook-error", attached.get("stderr"), attached.get("hookName"))
        if session:
            sink.session(session)

    def end_file(self) -> None:
        self._inline = {}

    def _agent(self, row: Object) -> str:
        if agent := row.get("agentId"):
            return values.text(agent)
        own, parent = row.get("uuid", ""), row.get("parentUuid")
        agent = self._inline[own] = self._inline.get(parent, "") if parent else f"inline-{own}"
        return agent

    def _id(self, row: Object) -> str:
        """Return the row's id, or else a hash of its content, so that it counts once in a copy of its file."""
        return values.text(row.get("uuid")) or hashlib.sha256(orjson.dumps(row)).hexdigest()[:32]

    def _assistant(self, row: Object, session: str, agent: str, time: float | None) -> None:
        sink, message = self._sink, row["message"]
        model, content = message.get("model") or "", message.get("content") or ()
        if model == "<synthetic>":
            sink.left_out("messages that the client wrote itself")
            if row.get("isApiErrorMessage") or values.text_of(content).startswith("API Error"):
                self._mark(row, session, time, "provider-error", values.text_of(content))
                if not agent:
                    sink.add(Span("mark", f"failed/{self._id(row)}", session, time, name="failed"))
            return
        self._replied(row, Span("model", message["id"], session, time, None, model, agent))
        for block in () if type(content) is str else content:
            if (kind := block["type"]) in _CALLS:
                call = Span("tool", block["id"], session, time, agent=agent)
                server = f"mcp__{block['server_name']}__" if kind == "mcp_tool_use" else ""
                tools.describe(call, server + block["name"], block.get("input"))
                self._add_tool(row, call, "call")
            elif kind in _PROSE:
                continue
            elif values.text(kind).endswith("_tool_result"):
                self._add_tool(row, _hosted_result(block, session, agent, time), "result")
            else:
                sink.not_understood("calls", "type of block", kind)

    def _replied(self, row: Object, span: Span) -> None:
        """Record a reply's usage. A relay may reuse an id, so rows are joined at once only if their input matches."""
        sink, message = self._sink, row["message"]
        others: list[tuple[str, Usage | None]] = []
        if (used := message.get("usage")) is not None and used != {}:
            span.tokens, others = claude_usage.calls(sink, used, span.name)
            span.final = message.get("stop_reason") is not None
            if "costUSD" in row:
                span.cost = values.dollars(sink, row["costUSD"])
        if not values.text(name := span.id):
            raise ValueError("a message has no id")
        given = span.tokens and (span.tokens[0] or 0) + (span.tokens[2] or 0) + (span.tokens[3] or 0)
        if values.looks_random(name):
            span.part_of, span.id = name, f"{name}/{given}"
        else:
            span.part_of = f"{row.get('requestId') or ''}/{name}"
            span.id = f"{span.part_of}/{given}/{span.start or self._id(row)}"
        sink.add(span)
        for number, (model, tokens) in enumerate(others):
            other = Span("model", f"{span.id}/{number}", span.trace, span.start, None, model, span.agent, tokens)
            other.part_of = f"{span.part_of}/{number}"
            sink.add(other)

    def _add_tool(self, row: Object, span: Span, part: str) -> None:
        if (name := values.text(span.id)) and not values.looks_random(name):
            span.part_of, span.id = name, f"{name}/{part}/{span.start or span.end or self._id(row)}"
        self._sink.add(span)

    def _user(self, row: Object, session: str, agent: str, time: float | None) -> None:
        sink, content = self._sink, row["message"]["content"]
        results = [] if type(content) is str else [block for block in content if block["type"] == "tool_result"]
        for block in results:
            span = Span("tool", block["tool_use_id"], session, None, time, agent=agent)
            tools.finish(span, values.text_of(block.get("content")), failed=bool(block.get("is_error")))
            if type(details := row.get("toolUseResult")) is dict and len(results) == 1:
                if details.get("agentId"):
                    span.spawned = (values.text(details["agentId"]),)
                if "structuredPatch" in details:
                    span.applied = _applied(details)
            self._add_tool(row, span, "result")
        if results or row.get("isMeta") or row.get("isCompactSummary"):
            return
        text = _request(content)
        if agent:
            first = not row.get("parentUuid")
            sink.add(Span("agent", self._id(row), session, time, agent=agent, arguments=hash(text) if first else None))
        elif text.startswith(_INTERRUPTED):
            self._mark(row, session, time, "interrupted")
        elif text.startswith("<command-"):
            self._mark(row, session, time, "command")
        elif not text.lstrip().startswith(_NOT_ASKED) and not row.get("isSidechain"):
            sink.add(Span("turn", self._id(row), session, time, text=text, parent=values.text(row.get("parentUuid"))))

    def _system(self, row: Object, session: str, time: float | None) -> None:
        kind = row.get("subtype")
        if kind == "turn_duration":
            start = time and time - row["durationMs"] / 1000
            self._sink.add(Span("mark", self._id(row), session, start, time, "completed"))
        elif kind == "stop_hook_summary" and row.get("hookErrors"):
            self._mark(row, session, time, "hook-error", row["hookErrors"][0], "Stop")

    def _mark(
        self, row: Object, session: str, time: float | None, name: str, text: Json = None, subject: Json = None
    ) -> None:
        span = Span("mark", self._id(row), session, time, name=name)
        span.text, span.subject = values.message(text), values.text(subject)
        if name == "hook-error" and row["type"] == "attachment":
            span.target = tools.target(row["attachment"].get("command"))
        self._sink.add(span)


def _hosted_result(block: Object, session: str, agent: str, time: float | None) -> Span:
    """Build the span of a tool that the provider ran, whose result is in the reply itself."""
    span, content = Span("tool", block["tool_use_id"], session, None, time, agent=agent), block.get("content")
    code = content.get("error_code") if isinstance(content, dict) else None
    failed = bool(code or block.get("is_error"))
    tools.finish(span, str(code or values.text_of(content)) if failed else None, failed=failed)
    return span


def _request(content: Json) -> str:
    """Return what the user wrote, without the blocks that an editor or the client put before it."""
    if type(content) is str:
        return content
    texts = [values.text(block.get("text")) for block in content]
    own = [text for text in texts if text and not text.lstrip().startswith(_ATTACHED)]
    return "\n".join(own or texts)


def _applied(details: Object) -> tuple[Edit, ...]:
    """Read edits from a tool's result, which alone says what a Write replaced or how often an Edit matched."""
    path, written = str(details.get("filePath")), details.get("content")
    if isinstance(written, str):
        before = "" if details.get("type") == "create" else details.get("originalFile")
        if isinstance(before, str):
            return (edits.change(path, before, written),)
    elif not details.get("replaceAll"):
        return ()
    lines = [line for hunk in details["structuredPatch"] or () for line in hunk["lines"]]
    return (edits.diff(path, lines),) if lines else ()
