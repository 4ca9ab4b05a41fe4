import asyncio
import json

import pytest

from hone.engine.search import generator_api
from hone.engine.search.generator_api import Closed
from hone.wire import generator as wire
from tests import runs
from tests.runs import BETTER, BY_HAND

bench = runs.bench

OWN_GENERATOR = """
import json, os, urllib.request

def call(path, body=None):
    while True:
        request = urllib.request.Request(
            os.environ["HONE_GATEWAY"] + "/generator/v1/" + path,
            None if body is None else json.dumps(body).encode(),
            {"Authorization": "Bearer " + os.environ["HONE_TOKEN"]},
        )
        answer = json.load(urllib.request.urlopen(request))
        if answer.get("done", True):
            return answer

prompt = call("context")["generator"]["config"]["prompt"]
results = call("evaluations", {"tasks": [task["id"] for task in call("tasks")["tasks"]]})["results"]
wrong = sum(result["score"] < 1 for result in results)
submitted = call("candidates", {"changes": {"set": {"prompt.md": prompt}}, "rationale": f"{wrong} were wrong."})
assert sum(call("candidates/" + submitted["digest"])["candidate"]) == 8
"""


def own(command, **more):
    return [{"type": "container", "name": "own", "container": {"command": command}, **more}]


async def test_a_users_own_generator_gets_a_proposal_through_the_http_api(bench):
    bench.executor.real.add("generator")
    handle = await bench.finished(generators=own(bench.script(OWN_GENERATOR), config={"prompt": "better"}))
    sealed = (await handle.proposal())["spec"]["sealed"]
    assert (sealed["generator"], sealed["rationale"]) == ("own", "6 were wrong.")


async def test_a_generator_that_crashes_fails_the_run_with_its_stderr_but_not_its_credential(bench):
    bench.executor.real.add("generator")
    handle = await bench.finished(generators=own(bench.script("import os, sys; sys.exit(os.environ['HONE_TOKEN'])")))
    assert handle.status.reason_code == "GeneratorFailed"
    assert handle.status.summary == 'Generator "own" failed. It exited with status 1. The end of its stderr:\n[masked]'


async def test_a_generator_is_shown_no_validation_or_held_back_task(bench, monkeypatch):
    monkeypatch.setattr(generator_api, "_PAGE_TASKS", 3)
    handle = await bench.start(generators=BY_HAND)
    shown = []

    async def call(path, body=None):
        status, answer = await handle.during(bench.call(handle.token("gen-own"), path, body))
        assert status == 200
        shown.append(answer)
        return answer

    await call(wire.CONTEXT)
    pages = [await call(f"{wire.TASKS}?offset={offset}") for offset in (0, 3, 6, 8, 999)]
    ids = [task["id"] for page in pages for task in page["tasks"]]
    assert ([page["next"] for page in pages], len(set(ids))) == ([3, 6, None, None, None], 8)
    digest = (await call(wire.CANDIDATES, {"changes": BETTER}))["digest"]
    scores = await call(f"{wire.CANDIDATES}/{digest}")
    assert (sum(scores["baseline"]), sum(scores["candidate"])) == (2, 8)
    assert len((await call(wire.EVALUATIONS, {"tasks": ids, "changes": BETTER}))["results"]) == 8
    for task in handle.run.tasks():
        assert (task.input in json.dumps(shown)) == (task.id in json.dumps(shown)) == (task.split == "train")


async def test_a_generator_cannot_measure_on_a_task_that_is_not_for_training(bench):
    handle = await bench.start(generators=BY_HAND)
    for split in ("holdout", "validation"):
        task = next(task for task in handle.run.tasks() if task.split == split)
        status, answer = await bench.call(handle.token("gen-own"), wire.EVALUATIONS, {"tasks": [task.id]})
        assert answer["reasonCode"] == "NotFound"
        assert (status, answer["error"]) == (422, f'"{task.id}" is not the id of a training task.')
    assert (await bench.call(handle.token("gen-own"), f"{wire.TASKS}?offset=-20"))[0] == 422


async def test_a_change_that_fails_a_gate_is_never_run(bench):
    handle = await bench.start(generators=BY_HAND)
    token, changes = handle.token("gen-own"), {"set": {"run.sh": "true"}}
    request = {"tasks": [task.id for task in handle.run.tasks(handle.run.manifest.train)], "changes": changes}
    assert "containment gate" in (await bench.call(token, wire.EVALUATIONS, request))[1]["error"]
    assert "containment gate" in (await bench.call(token, wire.CANDIDATES, {"changes": changes}))[1]["reason"]
    assert handle.run.state.planned == 0


async def test_asking_again_costs_nothing(bench):
    handle = await bench.start(generators=BY_HAND)
    request = {"tasks": [task.id for task in handle.run.tasks(handle.run.manifest.train)] * 2}
    answers = [await handle.during(handle.scope().evaluate(request)) for _ in range(2)]
    submitted = [await handle.scope().submit({"changes": BETTER}) for _ in range(2)]
    assert (answers[0], submitted[0]) == (answers[1], submitted[1])
    assert (handle.run.state.planned, len(handle.run.candidates())) == (8 + 16, 1)
    assert [each.executions for each in handle.run.state.generators.values()] == [8 + 8]


async def test_measuring_on_no_task_stores_nothing(bench):
    handle = await bench.start(generators=BY_HAND)
    room = bench.world.store.room(handle.run.ref.tenant)
    assert await handle.scope().evaluate({"tasks": [], "changes": BETTER}) == {"done": True, "results": []}
    assert bench.world.store.room(handle.run.ref.tenant) == room


@pytest.mark.parametrize(
    ("candidates", "executions", "refusal"), [(1, 1000, "may submit 1 cand"), (8, 56, "has 0 left")]
)
async def test_a_generator_stays_within_its_allowance(bench, candidates, executions, refusal):
    generators = [BY_HAND[0] | {"container": {"command": ["unused"], "candidates": candidates}}]
    handle = await bench.start(generators=generators, budget={"executions": executions})
    await handle.scope().submit({"changes": BETTER})
    before = handle.run.state.model_copy(deep=True)
    status, answer = await bench.call(
        handle.token("gen-own"), wire.CANDIDATES, {"changes": {"set": {"prompt.md": "b"}}}
    )
    assert (status, handle.run.state) == (402, before)
    assert refusal in answer["error"]


async def test_a_request_that_outlasts_the_search_starts_nothing(bench):
    handle = await bench.start(generators=BY_HAND)
    slow = handle.scope()
    await slow.submit({"changes": BETTER})
    slow.finish()
    await handle.reach_holdout()
    with pytest.raises(Closed):
        await slow.evaluate({"tasks": [task.id for task in handle.run.tasks(handle.run.manifest.train)]})
    assert handle.run.trials.waiting("search", 1) == []


@pytest.mark.parametrize(("network", "status"), [("enforced", 200), ("open", 410)])
async def test_a_generator_gets_no_task_until_the_network_is_known_to_be_closed(bench, monkeypatch, network, status):
    bench.world.settings.require_network_policy, bench.network = True, network
    handle = await bench.start(generators=BY_HAND)
    with monkeypatch.context() as patch:
        patch.setattr(generator_api, "_WAIT_SECONDS", 0)
        assert (await bench.call(handle.token("gen-own"), wire.TASKS))[0] == 503
    asking = asyncio.create_task(bench.call(handle.token("gen-own"), wire.TASKS))
    await handle.pod("search")
    assert (await asking)[0] == status
