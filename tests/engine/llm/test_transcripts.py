"""What receipts keep of model calls and stderr, and who gets it."""

import json

import pytest

from hone.api import operations
from hone.engine.llm import transcripts
from hone.engine.llm.proxy import ModelRequest, relay
from hone.engine.service import issue_draft
from hone.wire import limits
from tests import exports, runs
from tests.engine.llm.test_proxy import endpoint
from tests.engine.phases.test_comparison import half, passing, tasks
from tests.engine.service.test_issue_report import case_of
from tests.engine.service.test_task_view import read
from tests.metered import model
from tests.provider import Provider
from tests.runs import BY_HAND, from_secret, inline, rows, secret

bench = runs.bench


@pytest.fixture
async def talking(bench, monkeypatch):
    """Starts runs whose agent calls a model with each of `bench.prompts(input)`, and prints to stderr."""
    exchange, answer = runs.Pod.exchange, runs.Pod.answer

    async def calling(pod, results=(), want=0):
        work = await exchange(pod, results, want)
        for each in work:
            for prompt in bench.prompts(each["input"]):
                body = {"model": "main", "max_tokens": 20, "messages": [{"role": "user", "content": prompt}]}
                request = ModelRequest("chat/completions", json.dumps(body).encode(), {}, pod.name, each["lease"])
                assert (await relay(pod.run, pod.lane, request, bench.records)).status == 200
        return work

    def printing(pod):
        inputs = [each["input"] for each in pod.held]
        return [result | {"stderr": f"printed {text}"} for result, text in zip(answer(pod), inputs, strict=True)]

    monkeypatch.setattr(runs.Pod, "exchange", calling)
    monkeypatch.setattr(runs.Pod, "answer", printing)
    bench.prompts = lambda text: [f"asked {text}"]
    async with Provider() as provider:
        await bench.put(endpoint(provider.url))
        yield lambda name="run", **spec: bench.start(name, models=[model()], **spec)


async def test_people_get_the_calls_and_stderr_of_every_task_and_generators_those_of_training_alone(bench, talking):
    bench.prompts = lambda text: [f"asked {text}"] * (9 if text.startswith("train") else 1)
    for name in ("first", "reusing"):
        handle = await talking(name, generators=BY_HAND, tasks=inline(rows(12, 4, 2)))
        api = handle.scope()
        trained = await handle.during(
            api.evaluate({"tasks": [task.id for task in handle.run.tasks(handle.run.manifest.train)]})
        )
        submitted = await handle.during(api.submit({"changes": runs.BETTER, "rationale": "Better."}))
        scores = await handle.during(api.validation_scores(submitted["digest"]))
        api.finish()
        status = await handle.finish()
        assert [len(each["calls"]) for each in trained["results"]] == [8, 8]
        bundle = await bench.world.service("default").call(operations.DEIDENTIFIED_BUNDLE, status.proposal)
        files = exports.unzipped(b"".join([piece async for piece in bundle]))
        draft = issue_draft.written(await case_of(handle), None, local=True)
        public = str([files, draft, status, await handle.candidates(), await handle.proposal(), submitted, scores])
        assert "asked train" in str(trained) and "asked train" not in public
        for text in ("asked validation", "asked holdout", "printed "):
            assert text not in public + str(trained)
        for each in handle.receipts():
            assert (bool(each.calls), bool(each.stderr)) == (each.phase == "train" or not each.reused, not each.reused)
    assert {each.phase for each in handle.receipts() if each.reused} == {"train", "validation"}
    held = handle.run.task(0)
    (attempt,) = (await read(handle, id=held.id, open=True))[1][0].candidate.attempts
    assert (attempt.calls, attempt.stderr) == (
        [{"prompt": f"user: asked {held.input}", "reply": "ok"}],
        f"printed {held.input}",
    )


async def test_an_attempt_keeps_its_first_calls_cut_and_masked(bench, talking, monkeypatch):
    monkeypatch.setattr(limits, "CALLS", 2)
    long = f"{'a ' * 990}{exports.SECRET} {'b ' * 20_000}{exports.SECRET} {'c ' * 990}"
    bench.prompts = lambda text: [long, exports.SECRET, "third"]
    handle = await talking(tasks=tasks(1), generators=[], agent={"command": ["unused"], "deterministic": True})
    await handle.finish()
    (attempt,) = (await read(handle, id="t0", open=True))[1][0].baseline.attempts
    first, second = (each["prompt"] for each in attempt.calls)
    assert (len(first), first.count("[masked]"), "\n[cut]\n" in first) == (4007, 2, True)
    assert (second, attempt.calls_not_kept) == ("user: [masked]", 1)


async def test_a_run_keeps_no_more_than_its_limit_and_saves_room_for_failures(bench, talking, monkeypatch):
    monkeypatch.setattr(limits, "TRANSCRIPT_BYTES", 800)
    bench.agent = passing(base=half)
    handle = await talking(tasks=tasks(60), generators=[])
    assert (await handle.finish()).evaluation.score == 0.5
    kept = [each for each in handle.receipts() if each.calls]
    size = sum(len(each.stderr + each.calls[0]["prompt"] + each.calls[0]["reply"]) for each in kept)
    assert 750 < size == handle.run.state.transcribed["final"] <= 800
    assert sum(each.score == 0 for each in kept) >= 0.7 * len(kept)
    (attempt,) = (await read(handle, id=handle.receipts()[-1].task, open=True))[1][0].baseline.attempts
    assert (attempt.calls_not_kept, attempt.stderr) == (1, transcripts.NOT_KEPT)


async def test_a_namespace_that_is_nearly_full_keeps_none_and_the_run_goes_on(bench, talking, monkeypatch):
    monkeypatch.setattr(limits, "NAMESPACE_BYTES", limits.GIB)
    handle = await talking(tasks=tasks(3), generators=[])
    assert (await handle.finish()).outcome == "observed"
    assert {(len(each.calls), each.stderr) for each in handle.receipts()} == {(0, transcripts.NOT_KEPT)}


async def test_the_end_of_a_commands_stderr_is_kept_masked_when_it_answers(bench):
    await bench.put(secret("hunter2-and-more"))
    script = f'head -c 5000 /dev/zero | tr "\\0" x >&2; echo " $KEY {exports.SECRET}" >&2; echo ok'
    (receipt,) = await bench.attempts({"command": ["sh", "-c", script], "env": [from_secret("KEY")]}, ["one"])
    assert (receipt.score, receipt.stderr.lstrip("x")) == (1, " [masked] [masked]\n")
    assert 2000 < len(receipt.stderr) <= limits.STDERR_BYTES
