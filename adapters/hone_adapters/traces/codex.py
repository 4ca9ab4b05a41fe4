"""Reads Codex's rollouts. Usage is a running total, and a fork begins with a copy of its parent's history."""

import re
import zlib
from collections import Counter

import orjson

from hone.api.names import Object
from hone.observe.formats import Sink, TraceFormat
from hone.observe.spans import MAIN, Kind, Span, Usage
from hone.wire.canonical import Json
from hone_adapters.traces import tools, values
from hone_adapters.traces.codex_forks import History, copies
from hone_adapters.traces.codex_totals import Total, change

_RECORD = "token_usage_record"
_KINDS = frozenset({"session_meta", "event_msg", "response_item", "turn_context", "compacted", "world_state", _RECORD})
_NO_CALLS = ("compaction", "compaction_summary", "context_compaction", "ghost_snapshot")
_HOSTED = ("web_search_call", "image_generation_call", "tool_search_call")
_COUNTS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
_USAGE = frozenset({*_COUNTS, "reasoning_output_tokens", "total_tokens"})
_PROSE = ("reasoning", "message", "agent_message", "agent_reasoning")
_ENDINGS = {"task_complete": "completed", "turn_aborted": "interrupted", "error": "provider-error"}
_EXIT_STATUS = re.compile(r"(?:[^\n]*\n){0,3}?(?:Exit code:|Process exited with code) (-?\d+)")
_FAILURE = re.compile(
    r"Script failed|apply_patch verification failed|failed to parse function arguments|unsupported [a-z ]*call"
    r"|approval policy is|(?:exec command|patch) rejected|aborted by user|(?:\w+ )?failed(?: in sandbox|:)"
    r"|tool call error|execution error"
)
_REPEAT = "running totals that repeat"
_UUID_V7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
# A fork copies its parent's history at once. This only keeps the copy's times out of latencies, and decides no count.
_COPYING_SECONDS = 1


class Codex(TraceFormat):
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._ends: dict[tuple[int | None, ...], tuple[str, Total]] = {}
        """The thread and last total of each file, by its input and output, for a file that goes on from it."""
        self._histories: list[History] = []
        self._first_use: dict[str, int] = {}
        """For each id of a call that a relay may use again, a checksum of the first call that had it."""
        self._begin()

    def _begin(self) -> None:
        self._thread = self._owner = self._parent = self._model = self._turn = self._agent = self._session = ""
        self._named, self._began = False, 0.0
        self._ancestors: set[str] = set()
        self._totals: list[Total] = []
        self._records: dict[str, Total] = {}
        self._renamed: dict[str, str] = {}
        self._guesses: dict[str, bool] = {}
        self._history, self._dated = History(), False

    def recognises(self, row: Object) -> bool:
        return type(kind := row.get("type")) is str and kind in _KINDS and ("payload" in row or "timestamp" in row)

    def read(self, row: Object) -> None:
        payload, time = row["payload"], self._sink.moment(row.get("timestamp"))
        kind = payload.get("type") if row["type"] in ("event_msg", "response_item") else row["type"]
        if kind == "session_meta":
            self._meta(payload, time)
            return
        if not self._thread:
            # Not the file's name, which a copy would not share.
            self._thread = self._owner = self._session = f"rollout@{time}"
        elif self._parent and time and not self._dated:
            self._owner = self._parent if time - self._began < _COPYING_SECONDS else self._thread
        if kind in _PROSE:
            return
        if kind == "token_count":
            self._count(payload.get("info"), time)
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            self._call(payload, time)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._result(payload, time)
        elif kind in ("task_started", "turn_context"):
            model = values.text(payload.get("model"))
            self._start_turn(values.text(payload.get("turn_id")))
            self._model = model or self._model
        elif kind == "mcp_tool_call_end":
            self._mcp_result(payload, time)
        elif kind == "user_message":
            self._asked(values.text(payload["message"]), time)
        elif kind == "item_completed" and payload["item"]["type"] == "UserMessage":
            self._asked(values.text_of(payload["item"]["content"]), time)
        elif kind in _ENDINGS:
            self._ended(_ENDINGS[kind], payload, time)
        elif type(kind) is not str:
            raise TypeError("its type is not text")
        elif kind == _RECORD:
            self._record(payload, time)
        elif kind in _HOSTED:
            self._hosted(payload, time)
        elif kind == "tool_search_output":
            return
        elif (row["type"] == "response_item" and kind not in _NO_CALLS) or values.may_count(payload.get("usage")):
            self._sink.not_understood("calls", "type of row", kind)

    def end_file(self) -> None:
        totals = sorted(self._totals, key=Total.order)
        file, thread, model, previous = self._sink.place.file, self._thread, "", None
        if not self._named and thread:
            earlier = totals and (self._ends.get(totals[0].counts[:2]) or self._ends.get(totals[0].before()))
            if earlier and earlier[1].time <= totals[0].time and earlier[0] != thread:
                thread, model, previous = earlier[0], earlier[1].model, earlier[1].counts
            else:
                self._sink.session(thread)
        for total in totals:
            if total.counts == previous:
                self._sink.left_out(_REPEAT)
            elif any(total.counts):
                name, tokens = f"total-{total.counts[0]}-{total.counts[1]}", change(self._sink, file, total, previous)
                self._add_call(name, total, thread, total.model or model, tokens)
            previous = total.counts
        if totals and any(totals[-1].counts):
            self._ends[totals[-1].counts[:2]] = thread, totals[-1]._replace(model=totals[-1].model or model)
        if self._records:
            self._add_records(file, thread)
        if self._history.contents:
            self._history.thread = thread
            self._histories.append(self._history)
        self._begin()

    def repeats(self) -> set[str]:
        return copies(self._histories)

    def _add_call(self, name: str, total: Total, thread: str, model: str, tokens: Usage | None) -> None:
        owner = total.ancestor or thread
        span = Span("model", f"{owner if total.dated else thread}/{name}", owner, total.time or None, None, model)
        span.tokens, span.line, span.session = tokens, total.line, self._session
        span.agent, span.replayed = "" if total.ancestor else self._agent, bool(total.ancestor)
        if not total.dated:
            self._history.note(("model", name), total.time, total.line, span.id)
        self._sink.add(span)

    def _add_records(self, file: str, thread: str) -> None:
        """Add a call for each usage record that no total repeats, since the totals leave out compactions."""
        counted = Counter(each.last[:2] for each in {t.counts: t for t in reversed(self._totals)}.values() if each.last)
        for name, record in self._records.items():
            if counted[record.counts[:2]]:
                counted[record.counts[:2]] -= 1
                self._sink.left_out("records of usage that a total repeats")
            else:
                self._add_call(name, record, thread, record.model, change(self._sink, file, record, None))

    def _meta(self, payload: Object, time: float | None) -> None:
        thread, parent = values.text(payload["id"]), values.text(payload.get("forked_from_id"))
        if not thread:
            raise ValueError("a session has no id")
        source = payload.get("source")
        started_by = source.get("subagent") if isinstance(source, dict) else None
        spawn = (started_by.get("thread_spawn") if isinstance(started_by, dict) else None) or {}
        above, role = values.text(spawn.get("parent_thread_id")), spawn.get("agent_role") or spawn.get("agent_type")
        role, on_top = values.text(role), spawn.get("depth", 1) == 1
        # In files that were joined, the parent's own rollout may follow its fork's.
        copied = thread in self._ancestors and (not time or time >= self._began)
        if thread != self._thread and not copied:
            if self._named:
                self.end_file()
            self._thread = self._owner = thread
            self._named, self._began, self._parent, self._session = True, time or 0.0, parent, above or thread
            self._history.parent, self._history.began = parent, self._began
            if above:
                self._agent = thread
                agent = self._span("agent", f"agent/{thread}", time)
                agent.name, agent.parent = role, MAIN if on_top else above
                self._sink.add(agent)
            if on_top:
                self._sink.session(self._session)
        if parent:
            self._ancestors.add(parent)

    def _start_turn(self, turn: str) -> None:
        """Note a turn and its owner. Ids begin with their time, so it belongs to the newest thread older than it."""
        if not turn:
            return
        self._turn, self._owner, self._dated = turn, self._thread, bool(_UUID_V7.match(turn))
        if self._ancestors and self._dated and turn < self._thread:
            self._owner = max((each for each in self._ancestors if each < turn), default=min(self._ancestors))

    def _span(self, kind: Kind, name: str, time: float | None) -> Span:
        span = Span(kind, name, self._owner, time)
        span.session = self._session
        if self._owner == self._thread:
            span.agent = self._agent
        else:
            span.replayed = True
        return span

    def _count(self, info: Object | None, time: float | None) -> None:
        if not info:
            return
        values.check_fields(self._sink, info["total_token_usage"] or {}, _USAGE)
        counts = _counts(info["total_token_usage"])
        if self._totals and counts == self._totals[-1].counts:
            self._sink.left_out(_REPEAT)
        elif counts := counts and values.usage(self._sink, counts):
            last = _counts(info.get("last_token_usage"))
            last = last and values.usage(self._sink, last)
            self._totals.append(self._total(time, counts, last))

    def _total(self, time: float | None, counts: Usage, last: Usage | None) -> Total:
        when = time or (self._totals[-1].time if self._totals else 0.0)
        ancestor = "" if self._owner == self._thread else self._owner
        return Total(when, self._sink.place.line, counts, last, self._model, ancestor, self._dated)

    def _record(self, payload: Object, time: float | None) -> None:
        """Keep the usage of a single response, which newer clients write beside the totals."""
        values.check_fields(self._sink, payload["usage"], _USAGE)
        if (counts := _counts(payload["usage"])) and (counts := values.usage(self._sink, counts)) and any(counts):
            name = f"response-{payload.get('response_id')}-{counts[0]}-{counts[1]}"
            self._records.setdefault(name, self._total(time, counts, None))

    def _tool(self, call: Json, time: float | None) -> Span:
        """Build a tool call's span. Where only content can tell a copy from its original, each thread has its own."""
        if not (name := self._renamed.get(call, values.text(call))):
            raise ValueError("a call has no id")
        if self._dated or not self._parent:
            return self._span("tool", name, time)
        span = self._span("tool", f"{self._thread}/{name}", time)
        # A call and its result are joined only if the guess is the same for both.
        span.replayed = self._guesses.setdefault(name, span.replayed)
        return span

    def _add(self, span: Span, *content: object) -> None:
        self._sink.add(span)
        if not self._dated:
            self._history.note((span.kind, *content), span.start, self._sink.place.line, span.id)

    def _hosted(self, payload: Object, time: float | None) -> None:
        """Add a call of a tool that the provider ran. It has only one row, and may have no id."""
        arguments = payload.get("action") or payload.get("arguments") or payload.get("revised_prompt")
        after = self._totals[-1].counts[:2] if self._totals else ()
        name = payload.get("call_id") or payload.get("id") or f"hosted-{_checksum([self._turn, after, arguments])}"
        span = self._tool(name, time)
        tools.describe(span, payload["type"].removesuffix("_call"), arguments)
        tools.finish(span, None, failed=payload.get("status") == "failed")
        self._add(span, name)

    def _call(self, payload: Object, time: float | None) -> None:
        call, name = values.text(payload["call_id"]), values.text(payload.get("name", "local_shell"))
        arguments = payload.get("arguments") or payload.get("input") or payload.get("action")
        if not values.looks_random(call):
            checksum = _checksum([name, arguments])
            self._renamed[call] = (
                call if self._first_use.setdefault(call, checksum) == checksum else f"{call}#{checksum}"
            )
        span = self._tool(call, time)
        if (namespace := values.text(payload.get("namespace"))).startswith("mcp__"):
            name = f"{namespace.removesuffix('__')}__{name}"
        tools.describe(span, name, values.parsed(arguments) if str(arguments)[:1] == "{" else arguments)
        self._add(span, call, span.arguments)

    def _mcp_result(self, payload: Object, time: float | None) -> None:
        """Record that an MCP tool failed. Only this event says so: the output is whatever the server wrote."""
        result = payload.get("result") or {}
        answer = result.get("Ok") or {}
        if "Err" in result or answer.get("isError"):
            span = self._tool(payload["call_id"], None)
            span.end = time
            tools.finish(span, values.text_of(result.get("Err") or answer.get("content")), failed=True)
            self._sink.add(span)

    def _result(self, payload: Object, time: float | None) -> None:
        given = payload.get("output")
        text = values.text_of(given.get("content") if isinstance(given, dict) else given)
        status = match[1] if (match := _EXIT_STATUS.match(text)) else None
        wrapped = values.parsed(text) if text.startswith('{"output"') else None
        # Another tool's own JSON may start so.
        if isinstance(wrapped, dict) and isinstance(metadata := wrapped.get("metadata"), dict):
            text, status = str(wrapped["output"]), metadata.get("exit_code")
        span = self._tool(payload["call_id"], None)
        span.end = time
        tools.finish(span, text, failed=str(status) != "0" if status is not None else bool(_FAILURE.match(text)))
        self._sink.add(span)

    def _of_turn(self, what: str, time: float | None) -> str:
        """Build a span id for this turn. Older clients number turns from 1 in each thread, or not at all."""
        if self._dated:
            return f"{what}/{self._turn}"
        # A fork copies many turns in one millisecond, and numbers its own from 1 again. The totals before them differ.
        return f"{what}/{self._thread}@{self._turn or time}" + (f"+{len(self._totals)}" if self._parent else "")

    def _asked(self, text: str, time: float | None) -> None:
        span = self._span("turn", self._of_turn("turn", time), time)
        span.text = text
        if not span.agent:
            self._add(span, text)

    def _ended(self, name: str, payload: Object, time: float | None) -> None:
        if name == "interrupted" and payload.get("reason") not in (None, "interrupted"):
            return
        span = self._span("mark", self._of_turn(name, time), time)
        span.name, span.text = name, values.message(payload.get("message"))
        if time and name == "completed" and payload.get("duration_ms") is not None:
            span.start, span.end = time - payload["duration_ms"] / 1000, time
        if not span.agent or name == "provider-error":
            self._add(span, name, span.text)


def _counts(usage: Object | None) -> Usage | None:
    if not usage:
        return None
    given, output, reads, writes = map(usage.get, _COUNTS)
    return given, output, reads, writes


def _checksum(value: Json) -> int:
    return zlib.crc32(orjson.dumps(value))
