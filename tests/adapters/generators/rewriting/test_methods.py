"""What sets each method apart."""

import asyncio
import subprocess
import sys

import pytest

from hone_adapters.generators.attribute.failure_source import by_rule
from hone_adapters.generators.rewriting.cases import TrainingCase
from hone_adapters.generators.support.threads import in_thread
from tests.adapters.generators.fake_search import PROMPT, FakeSearch, adding

TWO_KEYS = {"prompt.md": PROMPT, "skills--plan--SKILL.md": "Make a plan before anything else.\n"}


async def test_gepa_submits_only_what_does_better_on_its_batch():
    assert await FakeSearch(adding("gepa", "Be calm.")).run("gepa") == []


async def test_gepa_draws_parents_from_the_whole_front():
    # The last has the best mean, but only the second gets cards right.
    lines = ["fees", "cards fees", "loans fraud fees"] + [f"Be calm, {n} times." for n in range(20)]
    search = FakeSearch(*(adding("gepa", line) for line in lines))
    await search.run("gepa", steps=20, batch=24)
    parents = {prompt.split("care.\n")[1].split("\n")[0] for prompt in search.asked[3:]}
    assert parents == {"cards fees", "loans fraud fees"}


async def test_gepa_takes_several_keys_in_turn():
    search = FakeSearch(adding("gepa", "cards"), "```\nloans\n```", data=TWO_KEYS)
    first, second = await search.run("gepa", steps=2, batch=24)
    assert (second["prompt.md"], second["skills--plan--SKILL.md"]) == (first["prompt.md"], "loans\n")
    assert second["parent"] == first["digest"]


def test_loading_the_adapter_does_not_load_the_library():
    code = "import sys, hone_adapters.generators.gepa.generator; sys.exit('gepa' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_cancelling_ends_the_librarys_thread():
    started, ended = asyncio.Event(), []

    async def forever():
        started.set()
        await asyncio.Event().wait()

    def work(wait):
        try:
            wait(forever)
        except Exception:
            ended.append("swallowed")
        finally:
            ended.append("ended")

    task = asyncio.create_task(in_thread(work))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert ended == ["ended"]


async def test_skill_edit_keeps_only_what_improves_validation_and_remembers_the_rest():
    search = FakeSearch("ADD: Know cards.", "ADD: Be calm.", "ADD: Know loans.")
    first, _, third = await search.run("skill-edit", steps=3)
    assert third["parent"] == first["digest"]
    assert "calm" not in third["prompt.md"]
    assert "Successes:" in search.asked[1]
    assert "Be calm." in search.asked[2].partition("Rejected edits")[2]


async def test_skill_edit_makes_fewer_edits_as_it_goes():
    candidates = await FakeSearch("\n".join(f"ADD: Hint {n}." for n in range(9))).run("skill-edit", steps=3)
    assert [each["prompt.md"].count("Hint") for each in candidates] == [3, 2, 1]


async def test_a_missing_validation_score_is_no_gain():
    def score(profile, topic):
        return 0.5 if profile.data["prompt.md"] == PROMPT else None if topic == "fees" else 0.6

    candidates = await FakeSearch("ADD: One.", "ADD: Two.", score=score).run("skill-edit", steps=2)
    assert [each["parent"] for each in candidates] == [None, None]


@pytest.mark.parametrize(
    ("replies", "output", "failure", "blame"),
    [
        (["", "x"], "x", None, (0, "empty")),
        (["x"], None, "It timed out.", (0, "error")),
        ([], "It is Cards.", None, (None, "format")),
        (["cards", "x", "y"], "y", None, (1, "dropped")),
        (["x", "discards"], "discards", None, (1, "unknown")),
    ],
)
def test_rules_attribute_a_failure(replies, output, failure, blame):
    seen = {"output": output, "failure": failure, "calls": [{"prompt": "", "reply": reply} for reply in replies]}
    assert by_rule(TrainingCase({}, seen, "cards")) == blame


@pytest.mark.parametrize(("step", "key"), [(1, "skills--plan--SKILL.md"), (2, "prompt.md"), (9, "prompt.md")])
async def test_attribute_makes_one_edit_to_the_key_behind_the_blamed_step(step, key):
    calls = [{"prompt": text, "reply": "x"} for text in reversed(TWO_KEYS.values())]
    search = FakeSearch("ADD: One.\nADD: Two.", data=TWO_KEYS, calls=lambda task: calls)
    search.analysis = f"STEP: {step}\nCAUSE: knowledge"
    (candidate,) = await search.run("attribute", steps=1)
    assert search.baseline.changed_keys(candidate["profile"]) == [key]
    assert "Two." not in candidate[key]
    assert f"step {min(step, 2)}: the model lacked a fact" in candidate["rationale"]


async def test_policy_edit_adds_one_rule_for_the_most_repeated_failure():
    search = FakeSearch("RULE: One.\nRULE: Two.")
    search.tasks = search.tasks[:6] + search.tasks[9:10]
    (candidate,) = await search.run("policy-edit", steps=1)
    assert candidate["rationale"] == '3 training tasks got "other" in place of "loans". In prompt.md, adds "One.".'


async def test_policy_edit_makes_no_rule_from_a_single_failure():
    search = FakeSearch("RULE: One.")
    search.tasks = search.tasks[:1]
    assert await search.run("policy-edit") == []


async def test_trace_analyst_drops_edits_that_cite_nothing_real():
    reply = "ADD: Uncited.\nADD: Invented. [R9]\nADD: Cited. [R2, R0]"
    search = FakeSearch(reply, calls=lambda task: [{"prompt": f"call of {task['id']}", "reply": "x"}])
    (candidate,) = await search.run("trace-analyst", steps=1)
    task = search.asked[0].split("\nR2 ")[1].split("call of ")[1].split('"')[0]
    assert candidate["rationale"] == f'In prompt.md, adds "Cited." (receipts of {task}).'
    assert candidate["prompt.md"] == PROMPT.replace("Ticket:", "Cited.\nTicket:")
