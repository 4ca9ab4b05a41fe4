"""What holds for any server, over real connections: one that Hone starts, and one that is already running."""

import asyncio
import base64
import json
import os
import sys
import uuid
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from hone.api import names
from hone.api.agent_http import Http
from hone.api.errors import InvalidSpec
from hone.ports.records import Key
from tests import runs

bench = runs.bench
KEY = "plain-words-$session-in-a-row"

SERVER = r"""
import json, os, pathlib, sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def reply(self, kind, *chunks, status=200, whole=True):
        self.send_response(status)
        for header in ("Content-Type", kind), ("Transfer-Encoding", "chunked"), ("Connection", "close"):
            self.send_header(*header)
        self.end_headers()
        for chunk in (*chunks, *[""] * whole):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk.encode()), chunk.encode()))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): self.headers.get_all(name) for name in self.headers}
        with open(sys.argv[1], "a") as log:
            print(json.dumps({"target": self.path, "headers": headers, "body": body}), file=log)
        key, word = self.headers.get("Authorization", " ").split(" ")[-1], str(body.get("input"))
        if body.get("method") == "SendMessage":
            self.reply("application/json", '{"result": {"task": {"id": "1", "status": {"state": "working"}}}}')
        elif "method" in body or (word == "busy" and len(open(sys.argv[1]).readlines()) < 3) or word == "shut":
            self.reply("text/plain", "later", status=503)
        elif word in ("repeat", "blame"):
            print("It was sent", key, file=sys.stderr, flush=True)
            self.reply("text/plain", f"It was sent {key}", status=200 if word == "repeat" else 500)
        elif word in ("events", "cut", "error"):
            last = ["event: error\ndata: boom\n\n"] * (word == "error")
            self.reply("text/event-stream", "data: o\n", "\ndata: k\n\n", *last, whole=word != "cut")
        else:
            self.reply("text/plain", "o", "k", whole=word != "cut text")

server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
print(server.server_port, flush=True)
server.serve_forever()
"""


class Server:
    def __init__(self, bench):
        self.bench, self.log, self.origin = bench, bench.folder / "requests", None
        self.command = [*bench.script(SERVER), str(self.log)]

    def agent(self, **http):
        agent = {"http": http | {"url": self.origin}} if self.origin else {"command": self.command, "http": http}
        return agent | {"deterministic": True}

    async def evaluate(self, inputs, http, **spec):
        rows = [{"id": f"t{n}", "input": each, "expected": "ok"} for n, each in enumerate(inputs)]
        spec = {"agent": self.agent(**http), "tasks": runs.inline(rows), "generators": []} | spec
        return await self.bench.finished(**spec)

    async def refusal(self, inputs, http, **spec):
        handle = await self.evaluate(inputs, http, **spec)
        await self.bench.records.delete(await self.bench.records.get(*Key(names.RUN, "default", "run")))
        assert (handle.status.outcome, handle.run, self.log.exists()) == ("failed", None, False)
        return handle.status.summary

    @property
    def requests(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


@pytest.fixture
async def service(bench):
    made, bench.world.settings.backoff = Server(bench), 0
    command, env = [sys.executable, *made.command[-2:]], os.environ | {"PORT": "0"}
    process = await asyncio.create_subprocess_exec(*command, cwd=bench.folder, env=env, stdout=asyncio.subprocess.PIPE)
    made.origin = f"http://127.0.0.1:{int(await process.stdout.readline())}"
    yield made
    process.kill()
    await process.communicate()


@pytest.fixture
def started(bench):
    bench.executor.real.add("agent")
    return Server(bench)


@pytest.fixture(params=["started", "service"])
def server(request):
    return request.getfixturevalue(request.param)


def from_secret(name="keys", key="key", header="Authorization"):
    return {"name": header, "valueFrom": {"secretKeyRef": {"name": name, "key": key}, "prefix": "Bearer "}}


def endpoint(name, **keys):
    data = {key: base64.b64encode(value.encode()).decode() for key, value in keys.items()}
    return runs.config_map(name, data, label=names.ENDPOINT, kind="Secret")


def outcomes(handle):
    receipts = sorted(handle.receipts(), key=lambda each: each.task)
    return [(each.score, each.failure and each.failure.kind) for each in receipts]


async def test_each_attempt_has_its_own_session_and_each_value_keeps_to_its_place(server):
    users = ["a/b?c=d&e#f", "$session %2F+..", "al@example.com"]
    http = {
        "path": "/users/$input.user/$session?of=$input.user",
        "headers": [{"name": "X-User", "value": "$input.user"}, {"name": "X-Session", "value": "$session"}],
        "body": {"text": "Q: $input.q", "count": "$input.n", "task": "$taskId", "session": "$session"},
    }
    inputs = [{"user": each, "q": "$taskId\r\n", "n": 2} for each in users]
    agent = server.agent(**http) | {"deterministic": False}
    handle = await server.evaluate(inputs, http, agent=agent, measurement={"repeats": 2})
    assert handle.status.evaluation.score == 1
    sessions = [each["body"].pop("session") for each in server.requests]
    assert len(set(map(uuid.UUID, sessions))) == len(sessions) == 6
    for request, session in zip(server.requests, sessions, strict=True):
        task, target = request["body"]["task"], urlsplit(request["target"])
        user = users[int(task[1:])]
        assert request["body"] == {"text": "Q: $taskId\r\n", "count": 2, "task": task, "session": session}
        assert [*map(unquote, target.path.split("/"))] == ["", "users", user, session]
        assert parse_qs(target.query) == {"of": [user]}
        assert (request["headers"]["x-user"], request["headers"]["x-session"]) == ([user], [session])


async def test_a_request_that_is_sent_again_has_a_new_session(service):
    await service.evaluate(["busy"], {"body": {"input": "$input", "session": "$session"}})
    assert len({each["body"]["session"] for each in service.requests}) == 3


async def test_text_and_events_are_answers_unless_they_fail_or_are_cut_off(server):
    handle = await server.evaluate(["text", "events", "error", "cut", "cut text"], {})
    cut = (None, "dropped") if server.origin else (0, "http")
    assert outcomes(handle) == [(1, None), (1, None), (0, "http"), cut, cut]


async def test_a_task_that_the_service_has_taken_is_not_sent_again(service):
    handle = await service.evaluate(["a"], {"protocol": "a2a"})
    assert outcomes(handle) == [(None, "dropped")]
    assert [each["body"]["method"] for each in service.requests] == ["SendMessage", "GetTask"]


@pytest.mark.parametrize("prefix", ["Bearer ", ""])
async def test_a_secret_reaches_the_server_and_no_record(server, bench, prefix):
    await bench.put(runs.secret(f"Bearer {KEY}\n".removeprefix(prefix)))
    header = from_secret()
    header["valueFrom"]["prefix"] = prefix
    handle = await server.evaluate(["text", "repeat", "blame"], {"headers": [header]})
    assert [each["headers"]["authorization"] for each in server.requests] == [[f"Bearer {KEY}"]] * 3
    kept = json.dumps([handle.status.dump(), handle.run.manifest.dump(), [each.dump() for each in handle.receipts()]])
    assert "It was sent [masked]" in kept and KEY not in kept
    assert not [path for path in bench.store_folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


async def test_a_providers_key_goes_in_no_header_even_if_it_is_labelled_for_sandboxes(started, bench):
    both = endpoint("provider", baseUrl="http://127.0.0.1:9/v1", apiKey=KEY)
    both["metadata"]["labels"][names.SANDBOX] = "true"
    await bench.put(both)
    models = [{"name": "main", "secretRef": {"name": "provider"}}]
    http = {"headers": [from_secret("provider", "apiKey")]}
    assert "stays in the operator" in await started.refusal(["a"], http, models=models)


async def test_no_scorer_gets_a_key_that_a_service_repeats(service, bench):
    scored = []
    bench.scorer = lambda given, profile: scored.append(given["output"]) or "1"
    await bench.put(runs.secret(KEY))
    await service.evaluate(["repeat"], {"headers": [from_secret()]}, scorer=runs.CONTAINER_SCORER)
    assert scored == ["It was sent [masked]"]


async def test_a_key_of_the_services_own_secret_is_masked_too(service, bench):
    await bench.put(endpoint("own", agentUrl=service.origin, token="replaced", apiKey=KEY))
    agent = {"http": {"secretRef": {"name": "own"}, "headers": [from_secret("own", "apiKey")]}, "deterministic": True}
    (receipt,) = (await service.evaluate(["blame"], {}, agent=agent)).receipts()
    assert service.requests[0]["headers"]["authorization"] == [f"Bearer {KEY}"]
    assert receipt.failure.stderr.endswith("It was sent [masked]")


async def test_a_secret_whose_consent_ends_after_sealing_is_not_sent(server, bench):
    await bench.put(runs.secret(KEY))
    spec = {"agent": server.agent(headers=[from_secret()]), "generators": []}
    handle = await bench.start(**spec, suspend=True)
    assert handle.run is not None
    await bench.put(runs.secret(KEY) | {"metadata": {"name": "keys", "namespace": "default", "labels": {}}})
    await handle.edit(suspend=False)
    status = await handle.finish()
    assert (status.outcome, "kubectl label" in status.summary, server.log.exists()) == ("failed", True, False)


async def test_what_would_not_be_sent_as_it_was_meant_is_refused_before_any_request(server, bench):
    await bench.put(runs.secret("two\nlines"))
    await bench.put(endpoint("provider", baseUrl="http://127.0.0.1:9/v1", apiKey=KEY))

    def header(value):
        return {"headers": [{"name": "X-User", "value": value}]}

    cases = [
        (
            ["a"],
            {"body": {"q": "$input", "id": "$task_id"}},
            'body: "$task_id" is no placeholder. Did you mean $taskId?',
        ),
        (["a"], {"path": "/$sessionId"}, 'path: "$sessionId" is no placeholder'),
        (["a"], header("${TOKEN}"), 'headers[0].value: "$TOKEN" is no placeholder'),
        ([{"q": "a"}, {"query": "b"}], {"body": "$input.q"}, 'row 2: its input has no field "q"'),
        (["a"], {"body": "$input.q"}, "tasks.columns.input"),
        (["a", "b\r\nX-Admin: 1"], header("$input"), "row 2: the header x-user would not be one line"),
        (["a", ".."], {"path": "/users/$input/ask"}, "row 2: the path would get a part"),
        (["a"], {"headers": [from_secret()]}, "must be one line of ASCII"),
        (["a"], {"headers": [from_secret(key="kee")]}, 'has no key "kee"'),
        (["a"], {"headers": [from_secret("provider", "apiKey")]}, "hone.dev/sandbox"),
    ]
    for inputs, http, words in cases:
        assert words in await server.refusal(inputs, http)
    other = {"agent": {"http": {"body": "$input.q"}}}
    assert "which compare.agent.http needs" in await server.refusal(["a"], {}, compare=other)


@pytest.mark.parametrize(
    ("http", "words"),
    [
        ({"headers": [{"name": "HOST", "value": "a"}]}, "Hone alone sets"),
        ({"headers": [{"name": "a", "value": "b\nc: d"}]}, "pattern"),
        ({"headers": [{"name": "a", "value": "b"}, {"name": "A", "value": "b"}]}, "twice"),
        ({"headers": {"a": "b"}}, "must be a list, as env is"),
        ({"body": {"q": "{{prompt}}", "id": "$session"}}, "never get the task"),
        ({"protocol": "a2a", "answer": "/a"}, "Leave answer"),
        ({"protocol": "openai", "body": "$input"}, "must be a mapping"),
    ],
)
def test_a_spec_that_cannot_work_is_refused(http, words):
    with pytest.raises(InvalidSpec, match=words):
        Http.parse(http, "agent.http")


def test_a_stored_spec_opens_and_keeps_its_digest_whatever_placeholders_it_has():
    stored = {"port": 8080, "path": "/$x", "body": {"q": "$input", "session_id": "$task_id"}, "answer": "/output"}
    assert Http.parse(stored, "agent.http").dump() == stored


async def test_each_services_own_keys_go_to_its_own_address_alone(service, bench):
    for name in ("old", "new"):
        await bench.put(endpoint(name, agentUrl=f"{service.origin}/{name}/$session", apiKey=f"{name}-key"))
    await bench.put(endpoint("open", agentUrl=f"{service.origin}/$input"))
    agent = {"http": {"secretRef": {"name": "old"}, "headers": [from_secret("old", "apiKey")]}, "deterministic": True}
    moved = {"secretRef": {"name": "new"}}

    stolen = {"agent": {"http": moved | {"headers": agent["http"]["headers"]}}}
    assert "hone.dev/sandbox" in await service.refusal(["a"], {}, agent=agent, compare=stolen)
    assert "no placeholder but $session" in await service.refusal(
        ["a"], {}, agent={"http": {"secretRef": {"name": "open"}}}
    )

    for name, http in {"moved": moved, "bare": {"url": f"{service.origin}/bare"}}.items():
        await service.evaluate(
            [f"task {n}" for n in range(8)], {}, name=name, agent=agent, compare={"agent": {"http": http}}
        )
    sent = {(each["target"].split("/")[1], *each["headers"].get("authorization", [])) for each in service.requests}
    assert sent == {("old", "Bearer old-key"), ("new", "Bearer new-key"), ("bare",)}
    assert not any("$" in each["target"] for each in service.requests)


async def test_a_candidate_with_another_protocol_inherits_nothing_of_the_old_request(service):
    http = {"path": "/ask", "body": {"q": "$input"}, "answer": ""}
    await service.evaluate([f"task {n}" for n in range(8)], http, compare={"agent": {"http": {"protocol": "openai"}}})
    sent = {(each["target"], *each["body"]) for each in service.requests}
    assert sent == {("/ask", "q"), ("/v1/chat/completions", "model", "messages")}


async def conversed(server, http, *scripts):
    rows = [{"id": f"t{n}", "turns": turns, "expected": "ok"} for n, turns in enumerate(scripts)]
    return await server.evaluate([], http, tasks=runs.inline(rows))


async def test_each_turn_of_a_conversation_has_its_session_and_its_history(server):
    body = {"input": "$input", "session": "$session", "history": "$messages"}
    handle = await conversed(server, {"body": body}, ["a", "b"], ["c", "d"])
    sent = {each["body"]["input"]: each["body"] for each in server.requests}
    assert sent["a"]["session"] == sent["b"]["session"] != sent["c"]["session"] == sent["d"]["session"]
    assert [(each["role"], each["content"]) for each in sent["b"]["history"]] == [
        ("user", "a"),
        ("assistant", "ok"),
        ("user", "b"),
    ]
    assert (handle.status.spend.executions, handle.status.evaluation.score) == (2, 1)


@pytest.mark.parametrize(
    "http",
    [{}, {"body": {"input": "$input", "session": "$taskId"}}, {"protocol": "openai", "body": {"messages": ["$input"]}}],
)
async def test_a_conversation_is_refused_if_a_request_would_tell_nothing_of_earlier_turns(started, http):
    rows = [{"turns": ["a", "b"], "expected": "ok"}]
    assert "Put $session or $messages" in await started.refusal([], http, tasks=runs.inline(rows))


async def test_a_service_that_turns_a_later_turn_away_is_asked_again_in_the_same_session(service):
    await conversed(service, {"body": {"input": "$input", "session": "$session"}}, ["a", "busy"])
    assert [each["body"]["input"] for each in service.requests] == ["a", "busy", "busy"]
    assert len({each["body"]["session"] for each in service.requests}) == 1


async def test_a_conversation_that_a_service_breaks_off_is_not_begun_again(service):
    handle = await conversed(service, {"body": {"input": "$input", "session": "$session"}}, ["a", "shut"])
    assert [(each.score, each.failure.kind) for each in handle.receipts()] == [(None, "dropped")]
