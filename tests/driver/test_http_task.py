"""What is sent for a task, and what counts as its answer, with no network."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hone.api.agent_http import Http
from hone.driver import http_answers
from hone.driver.http_answers import CutOff, Fault
from hone.driver.http_task import Client, Session
from hone.io.http import Response

WORK = {"lease": "1.1", "task": "t1", "input": "hello", "seed": 7}
EVENTS = "text/event-stream"
OPENAI, A2A = {"protocol": "openai"}, {"protocol": "a2a"}


def response(body, kind="application/json", *, framed=True):
    data = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
    return Response(200, {"Content-Type": kind} | ({"Transfer-Encoding": "chunked"} if framed else {}), data)


def stream(*events, framed=True):
    """Each event is its data, or its name and its data."""
    named = [each if isinstance(each, tuple) else (None, each) for each in events]
    texts = [(name, data if isinstance(data, str) else json.dumps(data)) for name, data in named]
    body = "".join((f"event: {name}\n" if name else "") + f"data: {data}\n\n" for name, data in texts)
    return response(": ping\n\n" + body, f"{EVENTS}; charset=utf-8", framed=framed)


def delta(content=None, finish=None, index=0):
    return {"choices": [{"index": index, "delta": {"content": content}, "finish_reason": finish}]}


def completion(finish="stop", **message):
    return response({"choices": [{"message": message, "finish_reason": finish}]})


def task(state, said=None, *artifacts, **more):
    status = {"state": state} | ({"message": {"parts": [{"text": said}]}} if said else {})
    return {"id": "k1", "status": status, "artifacts": [{"parts": list(each)} for each in artifacts]} | more


def rpc(result=None, code=None):
    return response({"jsonrpc": "2.0", "id": "1"} | ({"error": {"code": code}} if code else {"result": result}))


class Server:
    def __init__(self, http, *responses):
        self.client, self.responses, self.sent = Client(Http.parse(http, "http").plan), list(responses), []

    async def _post(self, target, headers, body):
        self.sent.append((target, headers, json.loads(body)))
        return self.responses.pop(0)

    async def says(self, **work):
        """The answer, or else "cut" or the kind of failure in a list."""
        reply = await self.client.ask(
            WORK | work, Session(), [{"user": (WORK | work)["input"], "reply": None}], {}, self._post
        )
        result = reply.result(WORK, b"")
        return result["output"] or ["cut" if isinstance(reply.said, CutOff) else result["failure"]["kind"]]

    @property
    def methods(self):
        return [body["method"] for _, _, body in self.sent]


TYPED = [{"type": "a", "output": "x"}, {"type": "b", "output": "y"}]
CASES = {
    "text": ({}, response(" 1.50\n", "text/plain"), " 1.50\n"),
    "text in its charset": ({}, response("é".encode("latin-1"), "text/plain; charset=ISO-8859-1"), "é"),
    "text in no charset": ({}, response(b"\xff", "text/plain"), ["bad-output"]),
    "JSON that is called text": ({}, response({"output": "a"}, "text/plain"), "a"),
    "text where a pointer is given": ({"answer": "/a"}, response("oops", "text/plain"), ["bad-output"]),
    "a page": ({}, response("<html>", "text/html"), ["bad-output"]),
    "all of a text": ({"answer": ""}, response('"1.50"', "text/html"), '"1.50"'),
    "all of a JSON string": ({"answer": ""}, response('"a"'), "a"),
    "the last item": ({"answer": "/m/-1/c"}, response({"m": [{"c": "q"}, {"c": "a"}]}), "a"),
    "tokens": ({}, stream("4", "2", " is ", "{}", '"x"', ("done", "ok")), '42 is {}"x"'),
    "tokens as JSON": ({}, stream('"a\\n"', '" b"', "[DONE]"), "a\n b"),
    "objects": ({}, stream({"output": "a", "error": None}, {"usage": 1}, {"output": "b"}), "ab"),
    "objects without it": ({}, stream({"token": "a"}), ["bad-output"]),
    "named events": ({"answer": "/t", "stream": {"event": "a"}}, stream(("a", {"t": "x"}), ("b", {"t": "y"})), "x"),
    "typed events": ({"stream": {"event": "a", "end": "z"}}, stream(*TYPED, {"type": "z"}), "x"),
    "events of several types": ({}, stream(*TYPED), ["bad-output"]),
    "AG-UI's error": ({"stream": {"event": "a"}}, stream(*TYPED, {"type": "RUN_ERROR"}), ["http"]),
    "only other events": ({}, stream(("token", "a")), ["bad-output"]),
    "the last event": ({"stream": {"keep": "last"}}, stream("a", "ab", "[DONE]"), "ab"),
    "no events": ({}, stream("[DONE]"), ["empty"]),
    "an error event": ({}, stream("right", ("error", "")), ["http"]),
    "an error object": ({}, stream({"output": "right"}, {"error": "x"}, "[DONE]"), ["http"]),
    "an error type": ({}, stream({"output": "right"}, {"type": "error"}), ["http"]),
    "half an event": ({}, response("data: right\n\ndata: a", EVENTS), ["cut"]),
    "half a character": ({}, response(b"data: right\n\ndata: \xc3", EVENTS), ["cut"]),
    "events in no charset": ({}, response(b"data: \xff\n\n", EVENTS), ["bad-output"]),
    "an end that could be a crash": ({}, stream("right", framed=False), ["cut"]),
    "an end that could not": ({}, stream("right", "[DONE]", framed=False), "right"),
    "its own end": ({"stream": {"end": "fin"}}, stream("a", ("fin", "1"), "b", framed=False), "a"),
    "not its own end": ({"stream": {"end": "fin"}}, stream("a"), ["cut"]),
    "a token like its end": ({"stream": {"end": "done"}}, stream("un", "done", "!", ("done", "")), "undone!"),
    "a last token like its end": ({"stream": {"end": "done"}}, stream("un", "done", ("done", "")), "undone"),
    "a token like an end that never came": ({"stream": {"end": "done"}}, stream("un", "done", "!"), ["cut"]),
    "data as its end": ({"stream": {"end": "done"}}, stream("un", "done", "done", "[DONE]"), "undone"),
    "a tool's error": ({"stream": {"event": "a"}}, stream({"type": "tool", "error": "x"}, *TYPED), "x"),
    "an error that it got over": ({}, stream({"tool": "t", "error": "x"}, {"output": "a"}), "a"),
    "a tool's error before its end": ({}, stream("a", ("tool", {"error": "x"}), "[DONE]"), "a"),
    "an error in place of its end": ({}, stream("right", ("failed", {"error": "x"})), ["http"]),
    "an error in its end": ({"stream": {"end": "z"}}, stream("right", ("z", {"error": "x"})), ["http"]),
    "an error before its end": ({"stream": {"end": "z"}}, stream({"output": "a"}, {"error": "x"}, "z"), ["http"]),
    "a completion": (OPENAI, completion(content="a"), "a"),
    "a completion in parts": (OPENAI, completion(content=[{"text": "a"}, {"text": "b"}]), "ab"),
    "a refusal": (OPENAI, completion(content=None, refusal="no"), "no"),
    "a call of a tool": (OPENAI, completion("tool_calls", content="Let me see."), ["bad-output"]),
    "no completion": (OPENAI, response({"output": "a"}), ["bad-output"]),
    "an error with status 200": (OPENAI, response({"error": {"message": "x"}}), ["http"]),
    "chunks": (OPENAI, stream(delta("a"), delta("x", index=1), delta("b", "stop"), {"choices": []}), "ab"),
    "chunks with no reason": (OPENAI, stream(delta("a"), "[DONE]"), "a"),
    "chunks with no end": (OPENAI, stream(delta("right")), ["cut"]),
    "chunks and an error": (OPENAI, stream(delta("right"), {"error": {"message": "x"}}, "[DONE]"), ["http"]),
    "chunks that end in error": (OPENAI, stream(delta("right", "error")), ["http"]),
    "a message": (A2A, rpc({"message": {"parts": [{"text": "a"}, {"text": "b"}]}}), "a\nb"),
    "artifacts": (
        A2A,
        rpc({"task": task("TASK_STATE_COMPLETED", "Done.", [{"text": "a"}, {"text": "b"}], [{"data": {"c": 1}}])}),
        'ab\n{"c": 1}',
    ),
    "only a status": (A2A, rpc(task("completed", "a")), "a"),
    "only a history": (
        A2A,
        rpc(task("completed", history=[{"role": who, "parts": [{"text": who}]} for who in ("agent", "user")])),
        "agent",
    ),
    "a question": (A2A, rpc({"task": task("TASK_STATE_INPUT_REQUIRED", "Who?", [{"text": "half"}])}), "Who?"),
    "a failed task": (A2A, rpc({"task": task("TASK_STATE_FAILED", "right", [{"text": "right"}])}), ["http"]),
    "a task that wants a login": (A2A, rpc(task("auth-required", "right")), ["http"]),
    "a task in no state": (A2A, rpc(task("unknown", "right")), ["bad-output"]),
    "an error of JSON-RPC": (A2A, rpc(code=-32603), ["http"]),
}


@pytest.mark.parametrize("case", CASES)
async def test_the_answer_is_found_or_its_lack_is_named(case):
    http, given_back, expected = CASES[case]
    assert await Server(http, given_back).says() == expected


@pytest.mark.parametrize(("stamp", "second"), [({"timestamp": "2026-01-01T10:00:00Z"}, "Thanks."), ({}, "Who?")])
async def test_a_task_that_has_not_moved_since_its_question_is_waited_for_if_its_timestamp_shows_that(stamp, second):
    asking = task("input-required", "Who?")
    asking["status"] |= stamp
    server, session = Server(A2A, *map(rpc, [asking, asking, asking, task("completed", "Thanks.")])), Session()
    turns = [{"user": "Hello.", "reply": "Who?"}, {"user": "Ada.", "reply": None}]
    replies = [await server.client.ask(WORK, session, turns[:n], {}, server._post) for n in (1, 2)]
    assert [each.said for each in replies] == ["Who?", second]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('ab é"{', min_size=1), min_size=1, max_size=4), st.data())
def test_a_stream_that_is_cut_anywhere_never_gives_a_part_of_the_answer(tokens, data):
    whole = stream(*({"output": each} for each in tokens), "[DONE]").body
    cut = response(whole[: data.draw(st.integers(0, len(whole)))], EVENTS, framed=False)
    try:
        assert http_answers.answer(cut, None, Http().plan["stream"]) == "".join(tokens)
    except CutOff:
        assert b"[DONE]" not in cut.body


KEYS = "result task message parts text data status state artifacts history role error code choices delta content index"
SHAPES = st.recursive(
    st.sampled_from([None, 1, "a", "completed", "agent"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3),
)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([{}, OPENAI, A2A]), SHAPES, st.sampled_from([response, stream, rpc]))
async def test_a_response_of_any_shape_is_an_answer_or_a_fault(http, shape, wrapped):
    server = Server(http, wrapped(shape))
    assert isinstance(
        (await server.client.ask(WORK, Session(), [{"user": "hello", "reply": None}], {}, server._post)).said,
        str | Fault,
    )


async def test_a_body_is_merged_into_the_protocols_request():
    server = Server(OPENAI | {"body": {"model": "desk", "user": "$taskId"}}, completion(content="a"))
    await server.says(input={"q": "$taskId"})
    messages = [{"role": "user", "content": '{"q": "$taskId"}'}]
    assert server.sent[0][::2] == ("/v1/chat/completions", {"model": "desk", "messages": messages, "user": "t1"})


async def test_an_older_a2a_server_is_asked_in_its_own_version_from_then_on():
    done = rpc({"kind": "message", "parts": [{"kind": "text", "text": "a"}]})
    server = Server(A2A, rpc(code=-32601), done, done)
    assert [await server.says(), await server.says()] == ["a", "a"]
    assert server.methods == ["SendMessage", "message/send", "message/send"]
    assert [headers["A2A-Version"] for _, headers, _ in server.sent] == ["1.0", "0.3", "0.3"]
    new, old, later = (body["params"]["message"] for _, _, body in server.sent)
    assert (new["role"], new["parts"]) == ("ROLE_USER", [{"text": "hello"}])
    assert (old["role"], old["parts"]) == ("user", [{"kind": "text", "text": "hello"}])
    assert later["messageId"] != old["messageId"] and "contextId" not in new


async def test_an_agent_that_may_have_run_gets_no_second_try_in_another_version():
    server = Server(A2A, rpc(task("completed", "a")), rpc(code=-32601))
    assert [await server.says(), await server.says(), server.methods] == ["a", ["http"], ["SendMessage"] * 2]
    server = Server(A2A, rpc({"task": task("TASK_STATE_WORKING")}), rpc(code=-32601))
    assert [await server.says(), server.methods] == [["http"], ["SendMessage", "GetTask"]]


async def test_an_unfinished_task_is_waited_for():
    pinned = A2A | {"headers": [{"name": "A2A-Version", "value": "0.3"}]}
    server = Server(pinned, *(rpc(task(state, state)) for state in ("submitted", "working", "completed")))
    assert (await server.says(), server.methods) == ("completed", ["message/send", "tasks/get", "tasks/get"])
    assert server.sent[-1][2]["params"] == {"id": "k1"}
