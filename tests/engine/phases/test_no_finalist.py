import pytest

from tests import runs
from tests.runs import failure, router

bench = runs.bench


def change(**keys):
    return [{"type": "authored", "authored": {"set": keys}}]


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (
            lambda text, profile: failure() if profile["prompt.md"] == "better" else router(text, profile),
            "It failed in 8 of 8 executions. It failed (exit).\nThe end of its stderr:\nTraceback: boom",
        ),
        (lambda text, profile: f"answer to {text}", "The baseline already gets every validation task right"),
        (lambda text, profile: f"Loading... answer to {text}", 'Nothing scored at all: it answered "Loading... answer'),
        (lambda text, profile: router(text, {"prompt.md": ""}), "It scored 25%, and the baseline 25%"),
    ],
    ids=["crashes", "perfect", "noisy", "same"],
)
async def test_no_improvement_names_its_cause(bench, agent, cause):
    bench.agent = agent
    status = (await bench.finished()).status
    assert (status.outcome, status.reason_code) == ("no-improvement", "NoFinalist")
    assert cause in status.summary


async def test_a_new_key_that_is_nearly_an_old_one_is_pointed_out(bench):
    status = (await bench.finished(generators=change(**{"prompts.md": "better"}))).status
    assert status.reason_code == "NoFinalist"
    assert 'adds the new key "prompts.md"' in status.summary


async def test_a_misspelt_key_in_no_surface_is_refused_before_any_spend(bench):
    status = (await bench.start(generators=change(**{"promt.md": "better"}))).status
    assert (status.outcome, status.reason_code, status.spend.executions) == ("failed", "InvalidSpec", 0)
    assert 'Did you mean "prompt.md"?' in status.summary
