"""What a generator gets of conversations and criteria, through the gateway's HTTP API."""

import json

from hone.engine.runtime import lanes
from hone.engine.search.message_screening import WITHHELD
from hone.wire import generator as wire
from tests import conversations, metered, runs
from tests.conversations import USER, by_model
from tests.provider import Provider
from tests.runs import BETTER, BY_HAND

bench = runs.bench

NO_EMAIL = {"name": "no-email", "type": "regex", "regex": {"pattern": r"\S+@\S+"}, "negate": True, "strict": True}
SECRET = "correct-horse-battery-staple"
# It keeps all that it is told in the file that its first argument names.
RECORDER = r"""
import json, os, sys, urllib.request
def call(path, body=None):
    while True:
        headers = {"Authorization": "Bearer " + os.environ["HONE_TOKEN"]}
        url = os.environ["HONE_GATEWAY"] + "/generator/v1/" + path
        answer = json.load(urllib.request.urlopen(urllib.request.Request(url, body and json.dumps(body).encode(), headers)))
        if answer.get("done", True):
            return answer
tasks = call("tasks")["tasks"]
results = call("evaluations", {"tasks": [task["id"] for task in tasks]})["results"]
json.dump({"context": call("context"), "tasks": tasks, "results": results}, open(sys.argv[1], "w"))
"""  # noqa: E501


async def asked(handle, path, body=None):
    status, answer = await handle.during(handle.bench.call(handle.token(lanes.GENERATOR + "own"), path, body))
    assert status == 200, answer
    return answer


async def observed(handle):
    task = next(each for each in (await asked(handle, wire.TASKS))["tasks"] if each["input"] == "train ticket 1")
    (result,) = (await asked(handle, wire.EVALUATIONS, {"tasks": [task["id"]]}))["results"]
    return result


async def test_a_generator_gets_the_criteria_and_each_reason(bench):
    bench.agent = lambda text, profile: "Ask ann@example.com"
    handle = await bench.start(generators=BY_HAND, criteria=[NO_EMAIL])
    context, result = await asked(handle, wire.CONTEXT), await observed(handle)
    assert context["criteria"] == [{"name": "no-email", "type": "regex", "margin": None, "strict": True}]
    assert context["expectsAnswers"] and "answer to train ticket 1" in result["feedback"]
    assert (
        result["criteria"]["no-email"]["score"] == 0
        and "matches the pattern" in result["criteria"]["no-email"]["reason"]
    )


async def test_it_is_told_why_a_candidate_is_blocked_but_not_on_which_tasks(bench):
    bench.agent = lambda text, profile: f"answer to {text}" + " ann@example.com" * (profile["prompt.md"] == "better")
    handle = await bench.start(generators=BY_HAND, criteria=[NO_EMAIL])
    scores = []
    for changes in (BETTER, {"set": {"prompt.md": "harmless"}}):
        digest = (await asked(handle, wire.CANDIDATES, {"changes": changes}))["digest"]
        scores.append(await asked(handle, f"{wire.CANDIDATES}/{digest}"))
    assert '"no-email" goes from 100% to 0% on 8 validation tasks' in scores[0]["blocked"]
    assert "blocked" not in scores[1] and "ticket" not in json.dumps(scores) and "ann@" not in json.dumps(scores)


async def test_what_an_agent_remembers_of_other_tasks_is_left_out_of_all_that_it_did(bench, monkeypatch):
    bench.agent = lambda text, profile: "Hello.\nEarlier: validation ticket 2"
    handle = await bench.start(generators=BY_HAND)
    first = await observed(handle)
    assert first["output"] == f"Hello.\n{WITHHELD}" and "validation" not in json.dumps(first)
    kept = "holdout ticket 3"
    call = {"name": "recall", "arguments": {"about": kept, "n": 2}, "result": json.dumps({"notes": [kept]})}
    transcript = {"turns": [{"user": "Hi", "toolCalls": [call], "reply": kept}], "states": {"shop": {kept: 1, "a": 2}}}
    step = {"kind": "tool", "name": "recall", "arguments": kept, "failed": False, "message": "", "record": kept}
    update = {"transcript": transcript, "calls": [{"prompt": kept, "reply": kept}], "steps": [step]}
    receipt = handle.receipts("train")[0].model_copy(update=update)
    monkeypatch.setattr(handle.run, "receipts", lambda *_: [receipt])
    result = await observed(handle)
    assert "holdout" not in json.dumps(result) and receipt.steps[0]["record"] == kept
    assert result["transcript"]["turns"][0]["toolCalls"][0]["arguments"] == {"about": WITHHELD, "n": 2}


async def test_an_answer_that_happens_to_be_another_tasks_is_given_whole(bench):
    right = "Returns are free for twenty-one days from the delivery."
    rows = [*runs.rows(), runs.row("How long may I take?", "holdout", expected=right)]
    bench.agent = lambda text, profile: right
    assert (await observed(await bench.start(generators=BY_HAND, tasks=runs.inline(rows))))["output"] == right


async def test_no_criterion_tells_the_expected_value_of_hidden_tests(bench):
    rows = [each | {"tests": {"check.sh": "true"}} for each in runs.rows()]
    scorer = {"type": "container", "container": {"command": ["unused"], "hiddenTests": "compare"}}
    bench.scorer = lambda given, profile: "other"
    criteria = [{"name": "says", "type": "contains"}]
    handle = await bench.start(generators=BY_HAND, tasks=runs.inline(rows), scorer=scorer, criteria=criteria)
    assert (await observed(handle))["criteria"] == {"says": {"score": 0, "reason": ""}}
    assert "answer to" in handle.receipts("train")[0].criteria["says"].reason


async def test_a_real_conversation_reaches_a_generator_whole_and_a_rewriter_reads_it(tmp_path):
    def customer(prompt, request):
        return ["peek refund 4", "###STOP###"][len(request["messages"]) // 2 - 1]

    people = {"train": ["Zebedee", "Quentin Ox"], "validation": ["Valerie of the valley"], "holdout": []}
    people["holdout"] = ["Holly", "Ignatius", "Bartholomew", "Wilhelmina", "Cuthbert", "Persephone"]
    rows = [
        {"user": f"{name} speaking.", "expected": ["verify", "refund"], "split": split, "state": {"peek": SECRET}}
        for split, names in people.items()
        for name in names
    ]
    own = {"type": "container", "container": {"command": [*runs.PYTHON, "-c", RECORDER, str(tmp_path / "seen.json")]}}
    spec = {
        "agent": conversations.agent(env=[runs.from_secret("KEY")]),
        "scorer": {"type": "tool-calls"},
        "criteria": [{"name": "no-peeking", "type": "tool-calls", "toolCalls": {"forbidden": ["peek"]}}],
        "models": [metered.model(roles=["agent"]), USER, metered.model("writer", model="writer", roles=["generator"])],
        "generators": [own, {"type": "attribute", "attribute": {"steps": 1}}],
        "budget": {"executions": 200},
    }
    async with Provider(by_model(customer=customer, writer=lambda *_: "ADD: Verify first.")) as provider:
        objects = metered.endpoint(provider.url), metered.target(), runs.secret(SECRET)
        await metered.applied(tmp_path, *objects, metered.improvement_run(rows, **spec))
    text = (tmp_path / "seen.json").read_text()
    seen = json.loads(text)
    assert not seen["context"]["expectsAnswers"] and [each["conversation"] for each in seen["tasks"]] == [True] * 2
    (turn,) = (result := seen["results"][0])["transcript"]["turns"]
    assert [(each["name"], each["result"]) for each in turn["toolCalls"]] == [
        ("peek", '"[masked]"'),
        ("refund", '"refunded"'),
    ]
    assert result["criteria"]["no-peeking"]["score"] == 0
    assert not any(each in text for each in (SECRET, *people["validation"], *people["holdout"]))
    prompt = conversations.asked(provider, "writer")[-1].prompt
    assert '{"tool": "refund"' in prompt and "no-peeking" in prompt and "replied with nothing" not in prompt
    assert not any(each in prompt for each in (SECRET, "Zebedee", "Quentin"))
