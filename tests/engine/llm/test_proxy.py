"""Single model calls of a task, on a stopped clock, where a whole run would hide their edges."""

import asyncio
import base64
import contextlib
import json
import random
from concurrent.futures import Future

import pytest

from hone.api import names
from hone.engine.budget import token_budget
from hone.engine.llm.proxy import ModelRequest, relay
from hone.engine.runtime import lanes
from hone.engine.runtime.state import Amount
from hone.io import strands
from hone.metering import usage
from hone.wire import models
from tests import runs
from tests.metered import KEY, model
from tests.provider import Provider
from tests.runs import PATIENCE, config_map

bench = runs.bench


@pytest.fixture
async def provider():
    async with Provider(key=KEY) as started:
        yield started


def endpoint(url, label=names.ENDPOINT):
    data = {name: base64.b64encode(text.encode()).decode() for name, text in {"baseUrl": url, "apiKey": KEY}.items()}
    return config_map("provider", data, label=label, kind="Secret")


class Attempt:
    """A task of the pilot, which may use 100 tokens, in the hands of a pod."""

    def __init__(self, pod):
        self.pod, self.run, self.lease = pod, pod.run, pod.held[0]["lease"]

    async def ask(self, text="Two words", max_tokens=20):
        body = {"model": "main", "max_tokens": max_tokens, "messages": [{"role": "user", "content": text}]}
        request = ModelRequest("chat/completions", json.dumps(body).encode(), {}, self.pod.name, self.lease)
        async with asyncio.timeout(PATIENCE):
            return await relay(self.run, self.pod.lane, request, self.pod.bench.world.records)

    async def answered(self):
        """Its receipt, once it has given the right answer."""
        await self.pod.exchange(self.pod.answer())
        (receipt,) = self.run.receipts()
        return receipt

    def leave(self, tokens):
        with self.run.transaction() as state:
            state.budget = state.budget.model_copy(update={"tokens": token_budget.committed(self.run).tokens + tokens})

    async def worst_case(self, provider):
        """What a call reserves, seen from one whose usage never arrives."""
        provider.faults = lambda number: "no-usage" if number == 1 else None
        await self.ask()
        return token_budget.spent(self.run).tokens


@pytest.fixture
async def attempt(bench, provider):
    bench.world.settings.backoff, bench.agent = 0, lambda text, profile: f"answer to {text}"
    await bench.put(endpoint(provider.url))
    agent = {"command": ["unused"], "maxTokensPerTask": 100}
    handle = await bench.start(agent=agent, models=[model()], budget={"tokens": 100_000})
    pod = await handle.pod("search")
    await pod.exchange(want=1)
    return Attempt(pod)


@pytest.mark.parametrize(("short", "status", "calls"), [(0, 200, 2), (1, 402, 1)])
async def test_a_call_goes_out_only_if_its_whole_worst_case_fits(attempt, provider, short, status, calls):
    attempt.leave(await attempt.worst_case(provider) - short)
    assert ((await attempt.ask()).status, len(provider.calls)) == (status, calls)


async def test_a_call_that_does_not_fit_waits_for_the_room_that_one_in_flight_leaves(attempt, provider):
    attempt.leave(await attempt.worst_case(provider) + 10)
    answers = await asyncio.gather(attempt.ask(), attempt.ask())
    assert ([each.status for each in answers], provider.most_at_once) == ([200, 200], 1)


async def test_a_task_that_the_budget_cut_short_has_no_score(attempt):
    attempt.leave(0)
    await attempt.ask()
    receipt = await attempt.answered()
    assert (receipt.score, receipt.failure.kind) == (None, "budget")


@pytest.mark.parametrize(
    ("fault", "kept"), [(408, True), (500, True), (503, True), (529, False), (409, False), (429, False)]
)
async def test_a_try_that_may_have_been_billed_keeps_its_reservation(attempt, provider, fault, kept):
    provider.faults = lambda number: fault if number == 1 else None
    assert (await attempt.ask()).status == 200
    unconfirmed = token_budget.line(attempt.run, "agent").unconfirmed
    assert (unconfirmed > 0, token_budget.spent(attempt.run).tokens) == (kept, provider.counted + unconfirmed)


async def test_a_task_that_is_over_can_make_no_call(attempt, provider):
    await attempt.answered()
    assert ((await attempt.ask()).status, provider.calls) == (410, [])


async def test_a_lease_is_good_only_in_its_own_lane(attempt, provider):
    body = json.dumps({"model": "main", "messages": []}).encode()
    request, (_, other) = (
        ModelRequest("chat/completions", body, {}, attempt.pod.name, attempt.lease),
        await searching(attempt),
    )
    assert ((await relay(attempt.run, other, request, attempt.pod.bench.world.records)).status, provider.calls) == (
        410,
        [],
    )


async def searching(attempt):
    with attempt.run.transaction() as state:
        state.phase = "search"
    return lanes.wanted(attempt.run)


async def test_a_prompt_far_past_the_tasks_limit_is_refused_before_it_costs_anything(attempt, provider):
    assert ((await attempt.ask("word " * 300)).status, provider.calls) == (400, [])
    receipt = await attempt.answered()
    assert (receipt.score, receipt.failure.kind) == (0, "tokens")


@pytest.mark.parametrize(("words", "score"), [(99, 1), (100, 0)])
async def test_a_task_whose_last_reply_takes_it_past_its_limit_scores_zero(attempt, words, score):
    assert (await attempt.ask("word " * words)).status == 200
    receipt = await attempt.answered()
    assert (receipt.usage.tokens.total, receipt.score) == (words + 1, score)


async def test_no_later_call_makes_up_for_passing_the_limit(attempt):
    await attempt.ask("word " * 300)
    assert [(await attempt.ask(max_tokens=limit)).status for limit in ("many", 20)] == [400, 200]
    receipt = await attempt.answered()
    assert (receipt.score, receipt.failure.kind) == (0, "tokens")


async def test_an_output_limit_is_lowered_to_what_the_task_has_left(attempt, provider):
    for _ in range(2):
        await attempt.ask("word " * 29, max_tokens=5000)
    assert [call.request["max_tokens"] for call in provider.calls] == [100, 70]


async def test_a_failed_try_counts_as_queued_and_the_one_that_answers_does_not(bench, attempt, provider):
    def reply(prompt, request):
        bench.clock.seconds += 3 if len(provider.calls) == 1 else 2
        return "ok"

    provider.reply, provider.faults = reply, lambda number: "billed-502" if number == 1 else None
    answer = await attempt.ask()
    assert (answer.status, answer.queued) == (200, 3)


async def test_waits_for_the_store_before_and_after_a_call_count_as_queued(bench, attempt, provider, monkeypatch):
    def slow(call, seconds):
        def slowly(*args):
            bench.clock.seconds += seconds
            return call(*args)

        return slowly

    provider.reply = slow(lambda *_: "ok", 2)
    monkeypatch.setattr(bench.world.runs, "find", slow(bench.world.runs.find, 5))
    monkeypatch.setattr(token_budget, "settle", slow(token_budget.settle, 7))
    token, pod = lanes.sandbox(attempt.run, attempt.pod.lane).token, attempt.pod.name
    headers = {"Authorization": f"Bearer {token}", models.POD_HEADER: pod, models.LEASE_HEADER: attempt.lease}
    body = {"model": "main", "max_tokens": 20, "messages": [{"role": "user", "content": "Two words"}]}
    async with bench.http.post(f"{models.PREFIX}/chat/completions", json=body, headers=headers) as answer:
        assert (answer.status, float(answer.headers[models.QUEUED_HEADER])) == (200, 12)


async def test_a_providers_answer_is_read_while_the_run_waits_for_the_store(bench, attempt, provider, monkeypatch):
    strands.install()
    asked, read, reading = asyncio.Event(), Future(), usage.read

    async def on_the_strand(step):
        with bench.world.runs.claimed("default", "run"):
            return await step()

    async def wait_for_the_store():
        await asked.wait()
        assert not read.done()
        strands.result(read, PATIENCE)

    provider.reply = lambda *_: asked.set() or "ok"
    monkeypatch.setattr(usage, "read", lambda *args: read.set_result(None) or reading(*args))
    answer, _ = await asyncio.gather(on_the_strand(attempt.ask), on_the_strand(wait_for_the_store))
    assert answer.status == 200


async def test_the_key_is_not_sent_to_an_address_that_changed_during_the_run(bench, attempt, provider):
    async with Provider() as other:
        await bench.put(endpoint(other.url))
        assert ((await attempt.ask()).status, provider.calls, other.calls) == (502, [], [])
    assert attempt.run.state.problem.reason == "EndpointChanged"
    assert 'Secret "provider"' in attempt.run.state.problem.message


async def test_a_secret_that_loses_its_label_is_used_no_more(bench, attempt, provider):
    await attempt.ask()
    await bench.put(endpoint(provider.url, label=None))
    bench.clock.seconds += 60
    assert ((await attempt.ask()).status, len(provider.calls)) == (502, 1)
    assert attempt.run.state.problem.reason == "EndpointChanged"
    assert attempt.run.state.problem.command.startswith("kubectl label secret")


async def test_whatever_a_crash_takes_back_to_the_last_sync_the_spend_is_not_understated(attempt, monkeypatch):
    run, draw, open_, on_disk, syncs = attempt.run, random.Random(5), [], [0], 0
    transaction, account = run.transaction, token_budget.Account("agent")

    @contextlib.contextmanager
    def recorded(*, synced=False):
        nonlocal syncs
        with transaction(synced=synced) as state:
            yield state
        # After a crash, the store is as it was at any commit since the last sync.
        on_disk[:] = [*([] if synced else on_disk), token_budget.spent(run).tokens]
        syncs += synced

    monkeypatch.setattr(run, "transaction", recorded)
    billed = reserved = 0
    for step in range(600):
        if step < 500 and (len(open_) < 4 or (draw.random() < 0.55 and len(open_) < 30)):
            worst = Amount(draw.randrange(100, 400))
            open_.append((await token_budget.reserve(run, account, lambda worst=worst: worst), draw.randrange(100)))
            billed, reserved = billed + open_[-1][1], reserved + 1
        elif open_:
            reservation, used = open_.pop(draw.randrange(len(open_)))
            token_budget.settle(run, reservation, Amount(used))
        assert min(on_disk) >= billed
    assert (token_budget.spent(run).tokens, token_budget.line(run, "agent").unconfirmed) == (billed, 0)
    assert syncs < reserved / 2
