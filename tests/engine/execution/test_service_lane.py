"""Agents that are already running, against real servers in this process."""

import asyncio
import base64
import contextlib
import json
import socket
from collections import Counter
from concurrent.futures import Future
from unittest import mock

import pytest
from aiohttp import web

from hone.api import names
from hone.gateway.http import serving
from hone.io import strands
from hone.ports.records import Key
from tests import runs

TOKEN = "four plain words in a row here"


class Service:
    """Answers rightly at /good and wrongly at /poor, unless `fault` gives another response."""

    def __init__(self):
        self.asked, self.tokens = Counter(), set()
        self.fault = lambda path, text: None

    async def handle(self, request):
        text = (await request.json())["input"]
        self.asked[request.path, text] += 1
        self.tokens.add(request.headers.get("Authorization"))
        fault = self.fault(request.path, text)
        fault = await fault if asyncio.iscoroutine(fault) else fault
        if fault == "cut":
            request.transport.close()
        if isinstance(fault, int):
            return web.Response(status=fault, text=f"It was sent {TOKEN}", headers={"Location": "/good"})
        return web.json_response({"output": fault or (f"answer to {text}" if request.path == "/good" else "no idea")})

    def serving(self, port=0):
        return serving([web.post("/{any:.*}", self.handle)], "127.0.0.1", port)

    def at(self, path, **more):
        return {"http": {"url": self.origin + path}, "deterministic": True} | more


@pytest.fixture
async def service():
    async with (made := Service()).serving() as port:
        made.origin = f"http://127.0.0.1:{port}"
        yield made


@pytest.fixture
async def bench(tmp_path):
    async with contextlib.aclosing(runs.Bench(tmp_path)) as opened:
        await opened.restart()
        opened.world.settings.backoff = 0
        yield opened


def endpoint(name="service", label=names.ENDPOINT, **keys):
    data = {key: base64.b64encode(value.encode()).decode() for key, value in keys.items()}
    return runs.config_map(name, data, label=label, kind="Secret")


def tasks(*texts):
    return runs.inline([{"id": text, "input": text, "expected": f"answer to {text}"} for text in texts])


TICKETS = tasks(*(f"ticket {n}" for n in range(20)))
SECRET = {"http": {"secretRef": {"name": "service"}}, "deterministic": True}


def evaluation(agent, given=TICKETS, **spec):
    return {"agent": agent, "tasks": given, "generators": []} | spec


def comparison(agent, other, **spec):
    return evaluation(agent, compare={"agent": other}, **spec)


async def test_two_services_are_compared_with_no_sandbox_and_no_tokens(bench, service):
    other = {"http": {"url": service.origin, "path": "/good"}}
    handle = await bench.start(**comparison(service.at("/poor"), other))
    assert handle.lanes == []
    result = (await handle.finish()).comparison
    assert (result.verdict, result.delta, set(service.asked.values())) == ("better", 1, {1})
    assert result.latency.baseline.mean > 0 and handle.run.manifest.processes == []
    assert [use.baseline or "running service" in use.unavailable for use in (result.tokens, result.cost)] == [True] * 2


@pytest.mark.parametrize("side", ["baseline", "candidate"])
async def test_a_service_is_compared_with_a_server_that_hone_starts(bench, service, side):
    started = {"image": "router", "command": ["unused"], "sidecars": [{"name": "crm", "command": ["unused"]}]}
    if side == "baseline":
        spec = comparison(service.at("/good"), started)
    else:
        spec = comparison(started | {"http": {}, "deterministic": True}, {"http": {"url": f"{service.origin}/good"}})
    await bench.put(endpoint("provider", baseUrl=service.origin))
    handle = await bench.start(**spec, models=[{"name": "main", "secretRef": {"name": "provider"}}])
    assert handle.lanes == ["candidate" if side == "baseline" else "baseline"]
    result = (await handle.finish()).comparison
    assert (result.verdict, result.delta) == (("worse", -0.75) if side == "baseline" else ("better", 0.75))
    assert "running service" in result.tokens.unavailable
    assert {(each.image, each.usage is None) for each in handle.receipts()} == {(None, True), ("image@1", False)}


async def test_only_the_services_own_failure_scores_zero(bench, service):
    never = asyncio.Event()
    faults = {"500": 500, "404": 404, "307": 307, "long": "x" * (2**20 + 1), "flood": "x" * 2**23, "cut": "cut"}
    faults |= {"403": 403, "502": 502, "504": 504, "429": 429}

    def fault(path, text):
        if text == "busy":
            return 503 if service.asked[path, text] < 4 else None
        return never.wait() if text == "hang" else faults.get(text)

    service.fault = fault
    # A timeout right after a miss has no score, so it gets a run of its own.
    found = {}
    for name, texts in {"faults": [*faults, "busy"], "hang": ["hang"]}.items():
        agent = service.at("/good", timeout="200ms" if name == "hang" else "60s")
        handle = await bench.finished(name, **evaluation(agent, tasks(*texts)))
        found |= {each.task: (each.score, each.failure and each.failure.kind) for each in handle.receipts()}
    assert found == {
        **dict.fromkeys(["500", "404", "307"], (0, "http")),
        **dict.fromkeys(["long", "flood"], (0, "too-long")),
        **dict.fromkeys(["403", "502", "504", "cut"], (None, "dropped")),
        "429": (None, "turned-away"),
        "busy": (1, None),
        "hang": (0, "timeout"),
    }
    assert {text: n for (_, text), n in service.asked.items() if n > 1} == {"busy": 4, "429": 5 * 7}


@pytest.mark.parametrize("status", [502, 503])
@pytest.mark.parametrize("flaky", ["baseline", "candidate"])
async def test_a_side_that_is_out_of_reach_for_some_tasks_gives_no_verdict(bench, service, flaky, status):
    def fault(path, text):
        return status if path == f"/{flaky}" and runs.number(text) < 8 else f"answer to {text}"

    service.fault = fault
    handle = await bench.start(**comparison(service.at("/baseline"), service.at("/candidate")))
    while (await handle.finish()).reason_code == "ServiceUnavailable":
        await handle.edit(resumes=handle.run.state.resumes + 1)
    result = handle.status.comparison
    assert (result.verdict, result.unavailable, result.delta) == ("inconclusive", 8, 0)


async def test_a_service_that_hangs_for_good_costs_one_score_and_stops_the_run(bench, service):
    service.fault = lambda path, text: asyncio.Event().wait()
    handle = await bench.finished(**evaluation(service.at("/good", timeout="100ms", concurrency=2)))
    assert handle.status.reason_code == "ServiceUnavailable"
    assert [each.score for each in handle.receipts()].count(0) <= 1


async def test_a_wait_for_the_store_counts_towards_neither_a_services_latency_nor_its_timeout(bench, service):
    strands.install()
    asked, waiting, timed = asyncio.Event(), asyncio.Event(), Future()

    async def answer():
        asked.set()
        await waiting.wait()

    async def wait_for_the_store():
        await bench.start(**evaluation(service.at("/good", concurrency=1)))
        await asked.wait()
        with bench.world.runs.claimed("default", "run"):
            waiting.set()
            strands.result(timed, runs.PATIENCE)

    service.fault = lambda path, text: answer()
    with mock.patch("hone.driver.http_task.milliseconds", lambda _: timed.done() or timed.set_result(None) or 1.0):
        await asyncio.create_task(wait_for_the_store())


async def test_a_service_gets_as_many_requests_at_once_as_concurrency_says(bench, service):
    together, held = asyncio.Barrier(4), []

    async def wait():
        await together.wait()
        held.append(len(handle.run.trials.leased()))

    service.fault = lambda path, text: wait()
    handle = await bench.start(**evaluation(service.at("/good", concurrency=4), measurement={"parallelism": 3}))
    assert ((await handle.finish()).evaluation.score, max(held)) == (1, 4)


async def test_a_service_that_is_down_stops_the_run_until_it_is_resumed(bench):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        port = unheard.getsockname()[1]
        handle = await bench.finished(**evaluation({"http": {"url": f"http://127.0.0.1:{port}/good"}}))
    assert (handle.status.reason_code, f":{port}/good" in handle.status.summary) == ("ServiceUnavailable", True)
    async with Service().serving(port):
        await handle.edit(resumes=1)
        result = (await handle.finish()).evaluation
    assert (result.score, result.unavailable) == (1, 0)


async def test_the_token_reaches_the_service_and_no_scorer_or_record(bench, service):
    bench.world.settings.clustered, scored = True, []
    bench.scorer = lambda given, profile: scored.append(given["output"]) or "1"
    service.fault = lambda path, text: {"error": 500, "echo": f"Bearer {TOKEN}"}[text]
    await bench.put(endpoint(agentUrl=f"{service.origin}/good?code=1", token=TOKEN))
    handle = await bench.finished(**evaluation(SECRET, tasks("error", "echo"), scorer=runs.CONTAINER_SCORER))
    assert (service.tokens, scored) == ({f"Bearer {TOKEN}"}, ["Bearer [masked]"])
    kept = json.dumps([handle.status.dump(), handle.run.manifest.dump(), [each.dump() for each in handle.receipts()]])
    assert "It was sent [masked]" in kept and TOKEN not in kept and service.origin not in kept


@pytest.mark.parametrize("change", ["token", "address", "label"])
async def test_a_token_may_be_rotated_but_the_address_and_the_consent_must_last(bench, service, change):
    keys = {"agentUrl": f"{service.origin}/good", "token": "first"}

    async def edit():
        changed = keys | {"token": {"token": "second"}, "address": {"agentUrl": service.origin}, "label": {}}[change]
        await bench.put(endpoint(label=None if change == "label" else names.ENDPOINT, **changed))
        bench.clock.seconds += 11

    service.fault = lambda path, text: edit() if service.asked.total() == 3 else None
    await bench.put(endpoint(**keys))
    status = (await bench.finished(**evaluation(SECRET))).status
    if change == "token":
        assert (status.evaluation.score, service.tokens) == (1, {"Bearer first", "Bearer second"})
    else:
        assert (status.reason_code, service.asked.total()) == ("EndpointChanged", 3)


async def test_what_hone_could_only_pretend_or_may_not_call_is_refused(bench, service):
    good, model = service.at("/good"), {"name": "main", "secretRef": {"name": "provider"}}
    await bench.put(endpoint(agentUrl=service.origin))
    await bench.put(endpoint("provider", baseUrl=service.origin, token=TOKEN))
    await bench.put(endpoint("unlabelled", label=None, agentUrl=service.origin))
    both = endpoint("both", agentUrl=service.origin, key=TOKEN, token=TOKEN)
    both["metadata"]["labels"][names.SANDBOX] = "true"
    await bench.put(both)

    def through(name):
        return {"http": {"secretRef": {"name": name}}}

    async def refusal(spec):
        handle = await bench.start(**spec)
        await bench.records.delete(await bench.records.get(*Key(names.RUN, "default", "run")))
        assert (handle.status.outcome, handle.run) == ("failed", None)
        return handle.status.summary

    cases = {
        "which a search needs": {"agent": good},
        "which compare.propose needs": evaluation(good, compare=runs.BETTER | {"propose": True}),
        "the same running service": evaluation(good, compare=runs.BETTER),
        "same requests": comparison(SECRET, {"http": {"url": service.origin}, "timeout": "5s"}),
        "neither sidecars": comparison({"command": ["a"]}, good | {"sidecars": [{"name": "a", "command": ["a"]}]}),
        "no user or password": comparison(good, {"http": {"url": "http://me:secret@127.0.0.1"}}),
        "maxTokensPerTask": evaluation(good | {"maxTokensPerTask": 9}),
        "maxCostIncrease": comparison({"command": ["a"]}, good, gates={"maxCostIncrease": 0.1}),
        "none can be metered": evaluation(good, models=[model]),
        'no key "agentUrl"': evaluation(through("provider")),
        "kubectl label": comparison(good, through("unlabelled")),
        "adds no path": evaluation({"http": SECRET["http"] | {"path": "/admin"}}),
        "Take it out of env": comparison(through("both"), {"command": ["a"], "env": [runs.from_secret("T", "both")]}),
    }
    for words, spec in cases.items():
        assert words in await refusal(spec)
    bench.world.settings.clustered = True
    for spec in (evaluation(good), comparison(SECRET, good)):
        assert "http: url works only with --local" in await refusal(spec)
    assert not service.asked
