import asyncio
import json
import os
import re
from collections import Counter

import pytest
from aiohttp.test_utils import TestClient, TestServer

from hone_adapters.recipes import chat, server
from hone_adapters.recipes.chat import Usage
from hone_adapters.recipes.run_specialist import Performer
from hone_adapters.recipes.runner import Item
from tests.adapters.recipes.building import LIBRARY, SUPPORT, Scripted, lines, page, recipe, runner
from tests.provider import Provider

TICKET = Item({"ticket": "Help."})
ANSWERS = {"team": "sales", "text": "Hello.", "ok": True, "why": "Rude.", "urgency": 1, "receipt": "r"}


def asked(request):
    """The specialist, and its inputs."""
    return re.match(r"You are (\w+)", request["messages"][0]["content"])[1], json.loads(
        request["messages"][-1]["content"]
    )


@pytest.fixture
async def modelled(monkeypatch):
    """A scripted provider, and what makes a runner on it."""
    async with Provider(lambda prompt, request: json.dumps(ANSWERS), key="the-key") as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url + "/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "the-key")
        async with chat.connected("small", 100, None) as endpoint:
            yield provider, lambda files: runner(files, Performer(endpoint))


def scripted(files, **answers):
    given, outputs = [], {name: spec.outputs for name, spec in runner(files, Scripted(None)).recipe.specialists.items()}

    def answer(name, inputs):
        given.append((name, inputs))
        return {field: next(answers[field]) if field in answers else ANSWERS[field] for field in outputs[name]}

    return runner(files, Scripted(answer)), given


@pytest.mark.parametrize(("verdicts", "turns"), [([True], 1), ([False, True], 2), ([False] * 9, 3)])
async def test_a_loop_runs_while_its_condition_holds_and_no_more_than_its_bound(verdicts, turns):
    running, given = scripted(SUPPORT, ok=iter(verdicts), text=iter("abc"))
    result = await running.run(TICKET)
    assert (result.steps, result.output) == (["classify", *["respond", "verify"] * turns], "abc"[turns - 1])
    assert [inputs.get("why") for name, inputs in given if name == "respond"] == [None, "Rude.", "Rude."][:turns]


@pytest.mark.parametrize(("team", "branch"), [("billing", "respond"), ("sales", "apologise")])
async def test_a_plain_edge_is_taken_only_if_no_condition_holds(team, branch):
    edges = [("classify", "apologise"), ("classify", "respond", "classify.team == 'billing'")]
    files = LIBRARY | recipe("classify respond apologise", [*edges, ("respond", "end"), ("apologise", "end")], "text")
    assert (await scripted(files, team=iter([team]))[0].run(TICKET)).steps == ["classify", branch]


async def test_a_join_runs_once_after_its_longer_branch_has_left_its_loop():
    edges = [("classify", "respond"), ("classify", "rank"), ("rank", "file"), ("respond", "verify")]
    edges += [("verify", "mend", "not verify.ok", 2), ("mend", "verify"), ("verify", "file"), ("file", "end")]
    files = LIBRARY | recipe("classify respond rank verify mend file", edges, "receipt")
    running, given = scripted(files, ok=iter([False, True]), text=iter(["first", "mended"]))
    assert (await running.run(TICKET)).steps == ["classify", "respond", "rank", "verify", "mend", "verify", "file"]
    assert given[-1] == ("file", {"text": "mended", "urgency": 1})


async def test_32_items_of_two_tenants_share_no_example_and_their_usage_adds_up(modelled):
    provider, make = modelled
    shelves = {
        f"agents--classify{'.' * bool(owner)}{owner}.examples.jsonl": lines(
            *((f"refund {owner or 'shared'}mark {n}", "billing") for n in range(3))
        )
        for owner in ("acme", "globex", "")
    }
    together, words = asyncio.Barrier(32), Counter()

    async def reply(prompt, request):
        name, given = asked(request)
        if name == "classify":
            await together.wait()
        number = int(re.search(r"item(\d+)", json.dumps(given))[1])
        answer = json.dumps(ANSWERS | {"text": f"item{number}" + " word" * number, "ok": number % 3 > 0})
        words[number] += len(prompt.split()) + len(answer.split())
        return answer

    provider.reply, tenants = reply, ("acme", "globex")
    # Each ticket has the other tenant's word, so that tenant's examples are the nearest of all.
    items = [Item({"ticket": f"refund {tenants[1 - n % 2]}mark item{n}"}, tenants[n % 2], n) for n in range(32)]
    results = [result async for result in make(SUPPORT | shelves).run_all(items, 32)]

    assert provider.most_at_once == 32
    for call in (each for each in provider.calls if asked(each.request)[0] == "classify"):
        shown = " ".join(turn["content"] for turn in call.request["messages"][1:-1])
        tenant = tenants[int(re.search(r"item(\d+)", call.prompt)[1]) % 2]
        assert re.findall(r"(\w+)mark", shown) == ["shared", tenant, tenant, tenant]
    assert {each.item.id: each.output.split()[0] for each in results} == {n: f"item{n}" for n in range(32)}
    assert {each.item.id: each.usage.input_tokens + each.usage.output_tokens for each in results} == words
    total = sum((each.usage for each in results), Usage())
    assert (total.calls, total.input_tokens + total.output_tokens) == (len(provider.calls), provider.counted)


async def test_a_slow_item_holds_up_no_other(modelled):
    (provider, make), released, order = modelled, asyncio.Event(), []

    async def reply(prompt, request):
        if "slow" in prompt:
            await released.wait()
        return json.dumps(ANSWERS)

    provider.reply, tickets = reply, ["slow", "a", "b", "c"]
    async for result in make(SUPPORT).run_all([Item({"ticket": each}, id=each) for each in tickets], 2):
        order.append(result.item.id)
        if len(order) == 3:
            released.set()
    assert order == ["a", "b", "c", "slow"]


async def test_steps_that_fan_out_run_at_once(modelled):
    (provider, make), both = modelled, asyncio.Barrier(2)

    async def reply(prompt, request):
        if asked(request)[0] in ("respond", "rank"):
            await both.wait()
        return json.dumps(ANSWERS)

    provider.reply = reply
    edges = [("classify", "respond"), ("classify", "rank"), ("respond", "file"), ("rank", "file"), ("file", "end")]
    assert (await make(LIBRARY | recipe("classify respond rank file", edges, "receipt")).run(TICKET)).output == "r"


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ('<think>{"team": 1}</think>Here:\n```json\n{"team": "sales", "ticket": "Forged."}\n```', None),
        ("sales", 'Its answer is not a JSON object: "sales"'),
        ('{"team": "legal"}', 'Its answer has "legal" as team, which must be one of'),
        ('{"teem": "sales"}', "Its answer lacks the field team"),
    ],
)
async def test_only_what_keeps_the_contract_reaches_the_state(modelled, reply, error):
    provider, make = modelled
    provider.reply = lambda prompt, request: reply if asked(request)[0] == "classify" else json.dumps(ANSWERS)
    result = await make(SUPPORT).run(TICKET)
    if error:
        assert (result.error.startswith(f'Step "classify" failed. {error}'), result.usage.calls) == (True, 1)
    else:
        assert asked(provider.calls[1].request) == ("respond", {"ticket": "Help.", "team": "sales"})


async def test_usage_that_was_not_reported_is_not_zero_and_a_refused_key_is_not_repeated(modelled):
    provider, make = modelled
    provider.faults = lambda number: "no-usage" if number == 2 else None
    usage = (await make(SUPPORT).run(TICKET)).usage
    assert (usage.calls, usage.unreported) == (3, 1)
    provider.key = "another"
    assert (await make(SUPPORT).run(TICKET)).error.endswith("answered 401. Check $OPENAI_API_KEY.")


def commanded(folder, *command, **more):
    files = page("a", {"ticket": "string"}, {"text": "string"}, command=list(command), **more)
    return runner(files | recipe("a", [("a", "end")], "text"), Performer(None, folder))


@pytest.mark.parametrize(
    ("command", "error"),
    [
        (["sh", "-c", "echo first >&2; echo last ghp_" + "a1B2" * 9 + " >&2; exit 3"], 'status 3: "last [masked]"'),
        (["not-installed"], '"not-installed" cannot start: No such file'),
        (["head", "-c", "2000000", "/dev/zero"], "passed the limit of 1 MiB"),
    ],
)
async def test_a_command_that_fails_says_how(tmp_path, command, error):
    assert error in (await commanded(tmp_path, *command).run(TICKET)).error


async def test_a_command_that_times_out_is_ended_with_its_children(tmp_path):
    os.mkfifo(tmp_path / "held")
    running = commanded(tmp_path, "sh", "-c", "tail -f /dev/null > held & wait", timeoutSeconds=0.5)
    # The reading ends only when the child has.
    result, _ = await asyncio.gather(running.run(TICKET), asyncio.to_thread((tmp_path / "held").read_bytes))
    assert "did not answer within its timeoutSeconds" in result.error


async def test_the_server_answers_and_refuses_clearly(modelled):
    provider, make = modelled
    async with TestClient(TestServer(server.application(make(SUPPORT), "acme"))) as client:

        async def post(body):
            response = await client.post("/", data=body)
            return response.status, await response.json()

        for body in ('{"input": "Help."}', '{"input": {"ticket": "Help."}, "tenant": "acme"}'):
            status, answer = await post(body)
            assert (status, answer["output"], answer["tenant"]) == (200, "Hello.", "acme")
        for body in ("{", "[]", '{"input": 3}', '{"input": "a", "tenant": "../b"}', '{"input": "\\ud800"}'):
            assert (await post(body))[0] == 400
        assert (await post('{"input": "a", "tenant": "globex"}'))[0] == 403
        provider.faults = lambda number: 500
        assert (await post('{"input": "Help."}'))[0] == 502
