import json
import subprocess
import sys

import pytest

from hone.api.figures import Figures
from hone.cli.proposal_view import _figures
from hone.present.results import Results
from tests import metered, runs, warm
from tests.provider import Provider
from tests.runs import from_secret, secret

bench = runs.bench

SDK_IMPORTS = "import http.server, opentelemetry.exporter.otlp.proto.http.trace_exporter"
SDK = """
from opentelemetry import propagate, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("agent")
def look(text, failed=False):
    said = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look", "gen_ai.tool.call.arguments": text}
    with tracer.start_as_current_span("execute_tool look", attributes=said) as span:
        if failed:
            span.set_status(trace.StatusCode.ERROR, "no such thing")
"""
SERVE = """
import json, os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        context = propagate.extract(self.headers) if PROPAGATE else None
        with tracer.start_as_current_span("POST /", context, trace.SpanKind.SERVER):
            body = json.dumps({"output": answer(text)}).encode()
        self.send_response(200); self.send_header("Content-Length", len(body)); self.end_headers()
        self.wfile.write(body)
    def log_message(self, *_): pass
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
POST = """
import gzip, json, os, sys, time, urllib.error, urllib.request
def span(n=1, **more):
    now = str(time.time_ns())
    return {"traceId": "ab" * 16, "spanId": f"{n:016x}", "startTimeUnixNano": now, "endTimeUnixNano": now} | more
def tool(arguments, **more):
    said = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.arguments": arguments}
    return span(name="look", attributes=[{"key": k, "value": {"stringValue": v}} for k, v in said.items()], **more)
def export(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()
def post(body, kind="json", **headers):
    url, headers["Content-Type"] = os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"], "application/" + kind
    try:
        urllib.request.urlopen(urllib.request.Request(url, body, headers))
    except OSError:
        pass
GZIP = {"Content-Encoding": "gzip"}
exec(sys.stdin.read())
print("ok")
"""


def python(source, **more):
    return {"command": warm.python(SDK_IMPORTS, source)} | more


def looks(receipt):
    return [step["arguments"] for step in receipt.steps if step["kind"] == "tool"]


async def test_a_commands_spans_join_its_own_receipt_masked_and_reach_generators(bench):
    await bench.put(secret("correct horse"))
    source = """
import os, sys
with tracer.start_as_current_span("task"):
    look(sys.stdin.read()); look(os.environ["KEY"] + " sk-" + "a1" * 20, True); look("x" * 9000); look("x" * 9000)
print("ok")
"""
    env = [from_secret("KEY"), {"name": "OTEL_EXPORTER_OTLP_COMPRESSION", "value": "gzip"}]
    handle = await bench.trying(python(SDK + source, env=env), ["one", "two"])
    results = (await handle.during(handle.scope().evaluate({"tasks": ["t0", "t1"]})))["results"]
    for text, result in zip(("one", "two"), results, strict=True):
        assert [(each["kind"], each["name"], each["arguments"], each["message"]) for each in result["steps"]] == [
            ("step", "task", None, ""),
            ("tool", "look", text, ""),
            ("tool", "look", "[masked] [masked]", "no such thing"),
            *[("tool", "look", "x" * 399 + "…", "")] * 2,
        ]
    assert [(each.trajectory.tool_calls, each.trajectory.repeated_calls) for each in handle.receipts()] == [(4, 1)] * 2


async def test_whatever_an_agent_exports_its_task_is_scored_and_no_partial_trajectory_is_kept(bench):
    cases = {
        "post(gzip.compress(export(tool('a'))), **GZIP); post(export(tool('a')))": 1,
        r"post(export(tool('\ud83d'), span(2, name='\ud83d')))": 1,
        "post(export(tool('a'), span(2, status={'x': float('nan')})))": "could not be read",
        "pass": None,
        "post(export(tool('a'))); post(b'{')": "An export was not",
        "post(b'\\xff' * 99, 'x-protobuf')": "An export was not",
        "post(b'not gzip', **GZIP)": "An export was not",
        "post(b'[' * 99999)": "An export was not",
        "post(gzip.compress(export(tool('a')) + b' ' * 9_000_000), **GZIP)": "An export was not",
        "post(export(*map(span, range(1, 2002))))": "passed the limit of 2,000",
        "post(export(tool('a'), tool('b' * 2**20, n=2)))": "passed the limit of 2,000",
        "post(export(tool('a', parentSpanId='cd' * 8)))": "parent never arrived",
        "post(export(tool('a'), span(2, status=[1])))": "could not be read",
    }
    agent = {"command": bench.script(POST)}
    *receipts, crashed = await bench.attempts(agent, [*cases, "post(export(tool('a'))); sys.exit(1)"])
    for (case, expected), receipt in zip(cases.items(), receipts, strict=True):
        assert receipt.score == 1, case
        assert len(receipt.steps) <= 100
        if isinstance(expected, str):
            assert receipt.trajectory is None and expected in receipt.untraced, case
        else:
            assert (receipt.trajectory and receipt.trajectory.tool_calls, receipt.untraced) == (expected, None), case
    assert (looks(crashed), crashed.trajectory) == (["a"], None)


@pytest.mark.parametrize("propagate", [True, False])
async def test_a_servers_overlapping_tasks_are_told_apart_only_by_their_traces(bench, propagate):
    source = f"""
import threading
PROPAGATE, both = {propagate}, threading.Barrier(2, provider.force_flush)
with tracer.start_as_current_span("start-up"):
    look("warm")
provider.force_flush()
def answer(text):
    both.wait(); look(text); both.wait()
    return "ok"
"""
    receipts = await bench.attempts(python(SDK + source + SERVE, http={}, concurrency=2), ["one", "two"])
    if propagate:
        assert [(looks(each), each.trajectory.tool_calls) for each in receipts] == [(["one"], 1), (["two"], 1)]
    else:
        assert [(looks(each), each.trajectory) for each in receipts] == [([], None)] * 2
        assert "several tasks" in receipts[0].untraced


@pytest.mark.parametrize(
    "agent", [{"telemetry": False}, {"env": [{"name": "OTEL_EXPORTER_OTLP_ENDPOINT", "value": "its own"}]}]
)
async def test_a_run_can_keep_its_own_telemetry(bench, agent):
    (receipt,) = await bench.attempts({"command": ["env"]} | agent, ["any"])
    assert "TRACES_ENDPOINT" not in receipt.output


def test_a_driver_starts_without_a_web_server_or_protobuf():
    source = "import sys, hone.driver.__main__; print(*{'aiohttp.web', 'google.protobuf'} & set(sys.modules), end='')"
    assert subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True).stdout == ""


async def test_a_proposal_compares_trajectories_and_forged_usage_changes_no_figure(tmp_path):
    source = """
PROPAGATE = False
with tracer.start_as_current_span("start-up"):
    pass
provider.force_flush()
def answer(text):
    forged = {"gen_ai.usage.input_tokens": 10**9, "gen_ai.usage.output_tokens": 1, "gen_ai.usage.cost": 999, "score": 1}
    with tracer.start_as_current_span("chat", attributes=forged):
        said = ask(text)
    careful = "upper" in open(os.environ["HONE_PROFILE"] + "/prompt.md").read()
    for _ in range(1 if careful else 3 if said.isupper() else 9):
        look(text)
    return said
"""
    agent = python(metered.CLIENT + SDK + source + SERVE, http={})
    async with Provider(metered.shout, key=metered.KEY) as provider:
        ended = await metered.ran(tmp_path, provider, agent=agent, tasks=metered.rows(9, 2, 1))
    evidence = ended.sealed["evidence"]
    assert ended.verified
    assert evidence["trajectory"] == {
        "tasks": 3,
        "baseline": {"toolCalls": 3, "repeatedCalls": 2},
        "candidate": {"toolCalls": 1, "repeatedCalls": 0},
    }
    assert "From 3.0 to 1.0 tool calls" in "".join(_figures(Results(Figures.model_validate(evidence))))
    assert all("model" in [step["kind"] for step in each["steps"]] for each in ended.receipts)
    assert evidence["holdout"]["baseline"] == pytest.approx(1 / 3, abs=1e-5)
    assert ended.spend["tokens"] == provider.counted
    assert evidence["tokens"]["baseline"]["max"] < 100 and float(ended.spend["usd"]) < 0.01
    assert "1000000000" not in json.dumps([each["usage"] for each in ended.receipts])
    # Each of these tasks was followed by a wait of 150 ms for its spans.
    assert min(each["latencyMs"] for each in ended.receipts) < 150
