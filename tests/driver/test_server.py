import json

from tests import runs
from tests.runs import has_ended, pids

bench = runs.bench

SERVER = r"""
import json, os, pathlib, sys, threading
from http.server import BaseHTTPRequestHandler, HTTPServer

pathlib.Path(f"{os.getpid()}.pid").touch()
if len(list(pathlib.Path().glob("*.pid"))) <= int(os.environ.get("FAILED_STARTS", 0)):
    sys.exit("cannot load the model")
prompt = pathlib.Path(os.environ["HONE_PROFILE"], "prompt.md").read_text()
polls = 0
REPLIES = {
    "error": (500, b"out of order"),
    "redirect": (307, b""),
    "html": (200, b"<html>"),
    "elsewhere": (200, b'{"text": "ok"}'),
    "null": (200, b'{"output": null}'),
    "surrogate": (200, b'{"output": "\\ud800"}'),
    "long": (200, b'{"output": "%s"}' % (b"x" * (2**20 + 1))),
    "object": (200, b'{"output": {"a": 1}}'),
    "ok": (200, b'{"output": "ok"}'),
}

class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Location", "/")
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        global polls
        polls += 1
        self.reply(200 if polls >= 3 else 503, b"")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/echo":
            return self.reply(200, json.dumps({"choices": [{"text": [body, polls]}]}).encode())
        word = body["input"].split()[0]
        if word == "log":
            print(body["input"], file=sys.stderr, flush=True)
        if word == "crash":
            os._exit(7)
        if word == "hang":
            threading.Event().wait()
        if word == "flood":
            self.reply(200, b"")
            while True:
                self.wfile.write(b"x" * 65536)
        if word != "drop":
            answer = "answer to " + body["input"] if prompt == "better" else "no idea"
            self.reply(*REPLIES.get(word, (200, json.dumps({"output": answer}).encode())))

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def server(bench, failed_starts=0, **more):
    env = [{"name": "FAILED_STARTS", "value": str(failed_starts)}]
    return {"command": bench.script(SERVER), "http": {}, "env": env} | more


def outcomes(receipts):
    return [receipt.failure.kind if receipt.failure else receipt.output for receipt in receipts]


async def test_each_candidate_is_measured_on_its_own_profile_though_it_is_read_only_at_start_up(bench):
    bench.executor.real.add("agent")
    handle = await bench.finished(agent=server(bench), generators=runs.authored("worse", "better", "same"))
    assert handle.status.outcome == "proposed"
    scores = {(handle.run.profile(r.profile).data["prompt.md"], r.score) for r in handle.receipts()}
    assert scores == {("base", 0), ("worse", 0), ("better", 1), ("same", 0)}
    assert [has_ended(pid) for pid in pids(bench.folder)] == [True] * (4 + 2 * 20)


async def test_an_answer_keeps_only_what_the_server_printed_meanwhile(bench):
    receipts = await bench.attempts(server(bench, concurrency=1), ["log one", "ok", "log two"])
    assert [each.stderr for each in receipts] == ["log one\n", "", "log two\n"]


async def test_a_bad_answer_scores_zero_with_the_reason(bench):
    cases = {
        "ok": "ok",
        "error": "http",
        "redirect": "http",
        "drop": "http",
        "html": "bad-output",
        "elsewhere": "bad-output",
        "null": "empty",
        "surrogate": "bad-output",
        "long": "too-long",
        "flood": "too-long",
        "object": '{"a": 1}',
    }
    receipts = await bench.attempts(server(bench), list(cases))
    assert outcomes(receipts) == list(cases.values())
    assert [receipt.score for receipt in receipts] == [1] + [0] * 10
    assert (receipts[1].failure.message, receipts[1].failure.stderr) == (
        "It answered with status 500.",
        "\nIts response: out of order",
    )
    assert len(pids(bench.folder)) == 1


async def test_a_server_that_crashes_or_hangs_fails_that_task_alone(bench):
    receipts = await bench.attempts(server(bench, timeout="2s"), ["crash", "ok 1", "hang", "ok 2"])
    assert outcomes(receipts) == ["exit", "ok", "timeout", "ok"]
    assert receipts[0].failure.message == "It exited with status 7."
    assert sorted(has_ended(pid) for pid in pids(bench.folder)) == [False, True, True]


async def test_a_server_that_fails_to_start_once_costs_no_task(bench):
    assert outcomes(await bench.attempts(server(bench, failed_starts=1), ["ok 1", "ok 2"])) == ["ok", "ok"]


async def test_a_server_that_never_starts_stops_the_run_with_its_stderr(bench):
    bench.executor.real.add("agent")
    status = (await bench.finished(agent=server(bench, failed_starts=100))).status
    assert status.outcome == "failed"
    assert (status.reason_code, "before it was ready" in status.summary) == ("AgentFailed", True)
    assert status.summary.endswith("cannot load the model")


async def test_a_variable_that_hone_sets_is_filled_in_in_a_servers_command(bench):
    checked = ["sh", "-c", 'test -f "$0" && exec "$@"', "$(HONE_PROFILE)/prompt.md", *bench.script(SERVER)]
    (receipt,) = await bench.attempts(server(bench, command=checked), ["ok"])
    assert receipt.output == "ok"


async def test_the_input_is_put_in_the_body_once_and_only_when_the_server_is_ready(bench):
    http = {
        "path": "/echo",
        "body": {"messages": [{"content": "$input"}], "note": "not $$input"},
        "answer": "/choices/0/text",
        "readyPath": "/ready",
    }
    inputs = ["$input", '{{x}} {# $(id) "', {"nested": "$input"}]
    receipts = await bench.attempts(server(bench, http=http), inputs)
    sent = [[{"messages": [{"content": each}], "note": "not $input"}, 3] for each in inputs]
    assert [json.loads(receipt.output) for receipt in receipts] == sent
