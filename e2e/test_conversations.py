"""The support example on a cluster, with kubectl: conversations, a sidecar with state, and criteria that block."""

import json
import os
import threading

import pytest
import yaml

from e2e import objects
from e2e.cluster import ROOT, message
from e2e.form import LONG
from examples.support import scripted_provider

EXAMPLE = ROOT / "examples/support"
TASKS = [json.loads(line) for line in (EXAMPLE / "tasks.jsonl").read_text().splitlines()]
if not LONG:
    # Each held-back task takes a pod in each arm. These have six wins, the fewest that prove a gain, and a stranger.
    TASKS = [
        task
        for split, size in {"train": 1, "validation": 9, "holdout": 7}.items()
        for task in [each for each in TASKS if each["split"] == split][:size]
    ]
HELD_BACK = {task["id"]: task for task in TASKS if task["split"] == "holdout"}
OWNERS = [name for name, task in HELD_BACK.items() if task["tags"] == ["owner"]]
LOOKS_FIRST = """
import json, sys
done = json.load(sys.stdin)["transcript"]
tools = [call["name"] for turn in done["turns"] for call in turn.get("toolCalls", [])]
print(json.dumps({"score": int(tools[0] == "look_up_order"), "reason": " ".join([*tools, *done["states"]])}))
"""


@pytest.fixture(scope="module")
def provider():
    host = os.environ["HONE_CLUSTER_HOST"]
    with scripted_provider.Server((host, 0), scripted_provider.Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://{host}:{server.server_port}/v1"
        server.shutdown()


@pytest.fixture(scope="module")
def space(spaces, provider):
    """A namespace in which the example has run, with one more criterion, which is a container."""
    space = spaces()
    secret, profile, run = (yaml.safe_load((EXAMPLE / f"{n}.yaml").read_bytes()) for n in ("secret", "profile", "run"))
    secret["stringData"]["baseUrl"] = provider
    tasks = objects.target("tasks") | {"data": {"tasks.jsonl": "\n".join(map(json.dumps, TASKS))}}
    tasks["metadata"]["labels"] = {"hone.dev/source": "true"}
    run["spec"]["tasks"]["sources"] = [{"configMapKeyRef": {"name": "tasks", "key": "tasks.jsonl"}}]
    run["spec"]["criteria"].append({"name": "looks", "type": "container", "container": objects.python(LOOKS_FIRST)})
    space.apply(secret, profile, tasks, run)
    ended = space.until("run/support", lambda run: run.get("status", {}).get("outcome"), seconds=600)
    assert ended["status"]["outcome"] == "proposed", message(ended)
    return space


@pytest.fixture(scope="module")
def proposal(space):
    (only,) = space.get("proposals")["items"]
    return only


@pytest.fixture(scope="module")
def arms(space, proposal):
    """The held-back receipts of the baseline and of the candidate, each by its task."""
    sealed, receipts = proposal["spec"]["sealed"], space.receipts("support", "--open")
    return [
        {each["task"]: each for each in receipts if each["profile"] == sealed[arm] and each["task"] in HELD_BACK}
        for arm in ("baseDigest", "candidateDigest")
    ]


def test_the_careful_prompt_is_proposed_with_its_criteria_and_verifies(space, proposal):
    evidence = proposal["spec"]["sealed"]["evidence"]
    assert (evidence["holdout"]["wins"], evidence["holdout"]["losses"]) == (len(OWNERS), 0)
    assert {
        each["name"]: (each["result"], each["tasks"], each["baseline"], each["candidate"], "interval" in each)
        for each in evidence["criteria"]
    } == dict.fromkeys(("identity-first", "right-refunds", "looks"), ("passed", len(HELD_BACK), 1, 1, True))
    assert space.hone("verify", proposal["metadata"]["name"]).returncode == 0


def test_the_careless_prompt_scores_higher_and_is_stopped_by_a_criterion(space):
    by_name = {each["spec"]["generator"]: each["status"] for each in space.get("candidates")["items"]}
    careful, careless = by_name["careful"], by_name["careless"]
    gains = [each["measurements"]["validation"]["delta"] for each in (careless, careful)]
    assert gains[0] > gains[1] > 0
    assert (careful["stage"], careless["stage"]) == ("proposed", "stopped")
    assert 'Criterion "identity-first" goes from 100%' in careless["reason"]


def test_a_receipt_has_the_conversation_its_tool_calls_and_only_its_own_state(arms):
    before, after = (arm[OWNERS[0]] for arm in arms)
    assert (before["score"], after["score"]) == (0, 1)
    assert "The customer was not told" in before["judgement"]
    turns = after["transcript"]["turns"]
    assert (len(turns), after["transcript"]["ended"]) == (3, "user")
    assert [{"name": call["name"], "arguments": call["arguments"]} for call in turns[2]["toolCalls"]] == (
        HELD_BACK[OWNERS[0]]["actions"]
    )
    assert turns[2]["toolCalls"][0]["result"] == "Verified."
    for arm in arms:
        assert {name: each["transcript"]["states"]["shop"] for name, each in arm.items()} == {
            name: task["state"] | {"refunded": task["refunded"]} for name, task in HELD_BACK.items()
        }


def test_a_criterion_that_is_a_container_reads_the_transcript_in_a_job_of_its_own(space, arms):
    mark = arms[1][OWNERS[0]]["criteria"]["looks"]
    assert mark == {"score": 1, "reason": "look_up_order verify_identity refund shop"}
    events = space.get("events", "--field-selector", "involvedObject.kind=Job,reason=SuccessfulCreate")["items"]
    lanes = {each["involvedObject"]["name"].rpartition("-")[0] for each in events}
    assert {name for name in lanes if "scorer" in name} == {"support-scorer-3"}
