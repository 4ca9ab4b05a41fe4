"""What generators make of a candidate that a criterion blocks."""

import json

import pytest

from tests.adapters.generators.fake_search import BLOCKED, REWRITERS, FakeSearch, adding
from tests.adapters.generators.test_skill_mining import release, search

LEAK = "Mind cards, loans and fraud, and give the address."


def leaking(kind):
    made = FakeSearch(adding(kind, LEAK), adding(kind, "Mind fees and cards."))
    made.forbidden = "address"
    return made


@pytest.mark.parametrize("kind", REWRITERS)
async def test_a_rewriter_does_not_build_on_a_blocked_candidate_and_tells_the_model_why(kind):
    made = leaking(kind)
    first, *later = await made.run(kind)
    assert LEAK in first["prompt.md"] and later
    assert not any(LEAK in each["prompt.md"] or each["parent"] == first["digest"] for each in later)
    assert not any(f"| {LEAK}" in each or f"\n{LEAK}" in each for each in made.asked)
    told = [each for each in made.asked if "CAUSE:" not in each][1]
    assert json.dumps({"added": LEAK, "why": BLOCKED}) in told.splitlines()


async def test_a_chain_does_not_go_on_from_a_blocked_candidate():
    made = leaking("skill-edit")
    first, second = await made.run("composed", steps=[{"type": "skill-edit", "skillEdit": {"steps": 1}}] * 2)
    assert (LEAK in first["prompt.md"], LEAK in second["prompt.md"], second["parent"]) == (True, False, None)


@pytest.mark.parametrize("kind", REWRITERS)
async def test_the_model_is_told_each_criterions_rule(kind):
    made = FakeSearch(adding(kind, "Mind cards."))
    rules = {"a": (None, False), "b": (0.1, False), "c": (None, True)}
    made.context["criteria"] = [{"name": n, "type": "regex", "margin": m, "strict": s} for n, (m, s) in rules.items()]
    await made.run(kind)
    assert [json.loads(line) for line in made.asked[-1].splitlines() if line.startswith('{"criterion"')] == [
        {"criterion": "a", "rule": "it may not fall"},
        {"criterion": "b", "rule": "it may fall by less than 10 points"},
        {"criterion": "c", "rule": "no task may newly fail it"},
    ]


async def test_no_skill_is_mined_from_attempts_that_failed_a_criterion():
    def marked(score):
        return search(observed=lambda task: release(task) | {"criteria": {"asks": {"score": score, "reason": ""}}})

    assert [len(await marked(score).run("skill-mining")) for score in (1, 0)] == [1, 0]
