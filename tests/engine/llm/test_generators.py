"""Generators that ask a model, through the real gateway. The model is scripted, so these show mechanics only."""

import asyncio
import sys

import pytest

from tests.metered import (
    KEY,
    applied,
    applied_in,
    authored,
    endpoint,
    improvement_run,
    model,
    opened,
    ran,
    rows,
    server,
    shout,
    target,
)
from tests.provider import Provider

TEMPLATE = target("Echo it.\nQuestion: {question}")
MODELS = [model(roles=["agent"]), model("critic", model="critic", roles=["generator"])]
GEPA = [{"type": "gepa", "gepa": {"steps": 1}}]


def critic(reply):
    return Provider(lambda prompt, request: reply if request["model"] == "critic" else shout(prompt, request), key=KEY)


def generators(ended):
    return {each["name"]: each for each in ended.status["generators"]}


async def test_with_none_listed_each_that_applies_runs_and_their_spend_adds_up(tmp_path):
    reply = "RULE: Use upper case.\nADD: Use upper case.\n<new>Use upper case.\nQuestion: {question}</new>"
    async with critic(reply) as provider:
        ended = await ran(tmp_path, provider, profile=TEMPLATE, models=MODELS, generators=None, tasks=rows(train=8))
    assert ended.verified, ended.message
    listed = {name: each for name, each in generators(ended).items() if each["state"] != "skipped"}
    assert set(listed) == {"attribute", "gepa", "policy-edit", "skill-edit", "trace-analyst"}
    assert generators(ended)["examples"]["state"] == "skipped"
    assert listed["gepa"]["bestGain"] == 0.75
    assert all(each["spend"]["tokens"] for each in listed.values())
    assert sum(each["spend"]["tokens"] for each in listed.values()) < ended.spend["tokens"] == provider.counted
    asked = [call.prompt for call in provider.calls if call.request["model"] == "critic"]
    assert any("train ticket" in prompt for prompt in asked)
    assert not any("holdout ticket" in prompt or "validation ticket" in prompt for prompt in asked)


async def test_a_rewrite_that_drops_a_placeholder_fails_semantics(tmp_path):
    async with critic("<new>Use upper case.</new>") as provider:
        ended = await ran(tmp_path, provider, profile=TEMPLATE, models=MODELS, generators=GEPA)
    (candidate,) = ended.candidates
    assert ended.outcome == "no-improvement"
    assert candidate["status"]["gates"][-1]["name"] == "semantics"
    assert "{question}" in candidate["status"]["reason"]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("<think>Perhaps <new>Use upper case. {question}</new> would do", "inside <think>"),
        ("<new>Use upper case. {question}</new>" + " and" * 30_000, "cut off"),
        ("<think>Done.</think> ", "empty"),
    ],
    ids=["think", "limit", "empty"],
)
async def test_a_reply_that_is_cut_off_or_empty_is_never_a_candidate(tmp_path, reply, reason):
    async with critic(reply) as provider:
        ended = await ran(tmp_path, provider, profile=TEMPLATE, models=MODELS, generators=GEPA)
    assert (ended.candidates, ended.outcome) == ([], "failed")
    assert (ended.code, reason in ended.message) == ("GeneratorFailed", True)


@pytest.mark.parametrize(("others", "outcome"), [([], "failed"), (authored("Use upper case."), "proposed")])
async def test_a_dead_reflection_endpoint_fails_its_generator_and_the_others_go_on(tmp_path, others, outcome):
    async with Provider() as dead:
        pass
    models = [model(roles=["agent"]), model("critic", "dead", roles=["generator"])]
    async with Provider(shout) as provider:
        run = improvement_run(models=models, generators=[*GEPA, *others])
        ended = await applied(tmp_path, endpoint(provider.url), endpoint(dead.url, "dead"), target(), run)
    assert (ended.outcome, generators(ended)["gepa"]["state"]) == (outcome, "failed")
    assert "No connection could be made" in generators(ended)["gepa"]["reason"]


@pytest.mark.parametrize(("copied", "flagged"), [(0, False), (2, False), (4, True)])
async def test_a_prompt_stuffed_with_training_answers_is_flagged_to_the_reviewer(tmp_path, copied, flagged):
    answers = "".join(f"For train ticket {n} say TRAIN TICKET {n}.\n" for n in range(copied))
    async with Provider(shout) as provider:
        ended = await ran(tmp_path, provider, generators=authored(f"Use upper case.\n{answers}"))
    assert ["copied from 4 training tasks" in each for each in ended.sealed["warnings"]] == [True] * flagged


async def test_a_share_too_small_for_one_step_exhausts_the_run_and_a_raise_resumes_it(tmp_path):
    models = [model(roles=["agent"]), model("critic", model="critic", roles=["generator"], maxOutputTokens=50_000)]
    async with critic("<new>Use upper case.</new>") as provider:
        exhausted = await ran(tmp_path, provider, models=models, generators=GEPA, budget={"tokens": 40_000})
        assert exhausted.outcome == "budget-exhausted"
        assert {call.request["model"] for call in provider.calls} == {"scripted"}
        resumed = await ran(tmp_path, provider, models=models, generators=GEPA, budget={"tokens": 100_000})
    assert resumed.verified, resumed.message
    assert len(provider.calls) == len(resumed.receipts) + 1


async def test_a_generators_own_image_calls_its_model_metered_and_is_not_charged_twice_for_a_question(tmp_path):
    source = """
import json, os, urllib.error, urllib.request
def post(url, body, key):
    return json.load(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), key)))
gateway, bearer = os.environ["HONE_GATEWAY"], {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
chat = {"model": "critic", "max_tokens": 9, "messages": [{"role": "user", "content": "What now?"}]}
said = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", chat, bearer)["choices"][0]["message"]["content"]
key = {"x-api-key": os.environ["ANTHROPIC_API_KEY"]}
assert post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", chat, key)["content"][0]["text"] == said
for _ in range(2):
    assert post(gateway + "/generator/v1/ask", {"messages": chat["messages"]}, bearer)["text"] == said
try:
    post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", chat | {"model": "main"}, bearer)
except urllib.error.HTTPError:
    post(gateway + "/generator/v1/candidates", {"changes": {"set": {"prompt.md": said}}}, bearer)
"""
    own = [{"type": "container", "container": {"command": [sys.executable, "-I", "-S", "-c", source]}}]
    async with critic("Use upper case.") as provider:
        ended = await ran(tmp_path, provider, models=MODELS, generators=own)
    assert ended.verified, ended.message
    (line,) = (each for each in ended.spend["breakdown"] if each["role"] == "generator")
    assert (line["calls"], line["tokens"]) == (3, 3 * 5)


async def test_an_endpoint_whose_faults_use_up_the_budget_is_still_reported_as_dead(tmp_path):
    async with critic("unused") as provider:
        provider.faults = lambda n: 502 if provider.calls[n - 1].request["model"] == "critic" else None
        ended = await ran(tmp_path, provider, models=MODELS, generators=GEPA, budget={"tokens": 30_000})
    assert (ended.outcome, ended.code) == ("failed", "GeneratorFailed")
    assert "Scripted fault 502" in ended.message


async def test_a_candidate_too_dear_for_an_equal_share_gets_what_the_others_left(tmp_path):
    # The other waits, so that it is still at work when the dear one is first refused.
    source = """
import json, os, urllib.request
body = json.dumps({"messages": [{"role": "user", "content": "Wait."}]}).encode()
bearer = {"Authorization": "Bearer " + os.environ["HONE_TOKEN"]}
request = urllib.request.Request(os.environ["HONE_GATEWAY"] + "/generator/v1/ask", body, bearer)
while not json.load(urllib.request.urlopen(request))["done"]:
    pass
"""
    waiting = {"type": "container", "container": {"command": [sys.executable, "-I", "-S", "-c", source]}}

    async def reply(prompt, request):
        if request["model"] == "critic":
            (run,) = (session.world.runs.get(ref.uid) for ref in session.world.store.runs())
            while not run.state.generators["authored"].finished:
                await run.changed(asyncio.get_running_loop().time() + 0.05)
            assert run.state.generators["authored"].refused
        return shout(prompt + " 1" * (request["model"] == "critic"), request)

    async with Provider(reply) as provider, opened(tmp_path) as session:
        generators = [*authored("Use upper case. " + "x" * 9000), waiting]
        run = improvement_run(
            models=MODELS, generators=generators, agent=server(maxTokensPerTask=100), budget={"tokens": 25_000}
        )
        ended = await applied_in(session, endpoint(provider.url), target(), run)
    assert (ended.sealed["generator"], len(provider.calls)) == ("authored", len(ended.receipts) + 1)


async def test_a_generator_that_is_priced_out_does_not_hold_up_anothers_finalist(tmp_path):
    models = [model(roles=["agent"]), model("critic", model="critic", roles=["generator"], maxOutputTokens=50_000)]
    both = [*GEPA, *authored("Use upper case.")]
    async with critic("unused") as provider:
        ended = await ran(tmp_path, provider, models=models, generators=both, budget={"tokens": 40_000})
    assert ended.sealed["generator"] == "authored"
    assert {call.request["model"] for call in provider.calls} == {"scripted"}
