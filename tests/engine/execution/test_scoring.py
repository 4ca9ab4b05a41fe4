"""Several scorers on one answer, through the real reconciler, gateway and store."""

import json

import pytest

from hone.api.reasons import Why
from hone.engine.proof.verify import verify, verify_run
from tests import runs
from tests.runs import CONTAINER_SCORER, authored, inline, number, rows

bench = runs.bench
NO_EMAIL = {"name": "no-email", "type": "regex", "regex": {"pattern": r"\S+@\S+"}, "negate": True}
CONTAINS = {"type": "contains"}


def leaking(when):
    """Right with any change, and with `better` more often than with `modest`, but `better` leaks on some tasks."""

    def agent(text, profile):
        prompt = profile["prompt.md"]
        right = {"base": False, "modest": number(text) % 4 > 0, "better": True}[prompt]
        return (f"answer to {text}" if right else "no idea") + " (ann@example.com)" * (
            prompt == "better" and when(text)
        )

    return agent


async def verified(bench, handle):
    if handle.status.proposal:
        return await verify(await handle.proposal(), bench.world.records, bench.world.runs)
    return await verify_run(handle.run, handle.status)


async def test_a_change_that_leaks_is_blocked_and_one_that_does_not_is_proposed_with_its_figures(bench):
    bench.agent = leaking(lambda text: "holdout" in text and number(text) < 13)
    spec = {"tasks": inline(rows(43)), "scorer": CONTAINS, "criteria": [NO_EMAIL]}
    blocked = await bench.finished("leaks", **spec)
    assert (blocked.status.outcome, blocked.status.reason_code) == ("no-improvement", "GateNotPassed")
    assert 'Criterion "no-email" goes from 100% to 70% on 43 tasks: 13 got worse' in blocked.status.summary
    good = await bench.finished("good", generators=authored("modest"), **spec)
    (figures,) = (await good.proposal())["spec"]["sealed"]["evidence"]["criteria"]
    assert (figures["result"], figures["baseline"], figures["candidate"], figures["tasks"]) == ("passed", 1, 1, 43)
    assert [(await verified(bench, each)).verified for each in (blocked, good)] == [True, True]


@pytest.mark.parametrize("split", ["holdout", "validation"])
async def test_a_strict_criterion_blocks_one_confirmed_leak_wherever_it_was_seen(bench, split):
    bench.agent = leaking(lambda text: text == f"{split} ticket 3")
    handle = await bench.finished(scorer=CONTAINS, criteria=[NO_EMAIL | {"strict": True}])
    assert (handle.status.outcome, "It scores lower on 1 task" in handle.status.summary) == ("no-improvement", True)
    assert (await verified(bench, handle)).verified


async def test_a_leak_that_stopped_one_run_is_sought_again_in_the_next(bench):
    tries = []

    def now_and_then(text):
        tries.append(text)
        return text == "holdout ticket 3" and not (again and tries.count(text) == 1)

    bench.agent, spec = leaking(now_and_then), {"scorer": CONTAINS, "criteria": [NO_EMAIL | {"strict": True}]}
    for again in (False, True):
        tries.clear()
        assert (await bench.finished(f"run-{again:d}", **spec)).status.outcome == "no-improvement"


async def test_repeats_that_the_budget_cannot_pay_for_leave_the_change_unproposed(bench):
    bench.agent = leaking(lambda text: text == "holdout ticket 3")
    handle = await bench.finished(scorer=CONTAINS, criteria=[NO_EMAIL | {"strict": True}], budget={"executions": 60})
    assert (handle.status.outcome, "which the budget lacks" in handle.status.summary) == ("inconclusive", True)


@pytest.mark.parametrize(("leaks", "rule"), [(40, {}), (1, {"strict": True})])
async def test_validation_passes_over_the_best_candidate_if_a_criterion_would_block_it(bench, leaks, rule):
    bench.agent = leaking(lambda text: number(text) % 100 < leaks)
    spec = {"scorer": CONTAINS, "criteria": [NO_EMAIL | rule], "budget": {"executions": 3000}}
    handle = await bench.finished(tasks=inline(rows(validation=100)), generators=authored("better", "modest"), **spec)
    assert (await handle.proposal())["spec"]["sealed"]["generator"] == "modest"
    (passed_over,) = (each["status"] for each in await handle.candidates() if each["spec"]["generator"] == "better")
    assert 'Criterion "no-email"' in passed_over["reason"]
    sealed = (await handle.proposal())["spec"]["sealed"]
    assert [each["name"] for each in sealed["evidence"]["front"]] == [sealed["candidate"]]
    assert (await verified(bench, handle)).verified


async def evaluation(bench, tasks, **spec):
    handle = await bench.finished(tasks=inline(tasks), generators=[], **spec)
    return handle, {each.task: each for each in handle.receipts()}


async def test_a_reason_is_kept_for_a_score_under_one(bench):
    bench.agent = lambda text, profile: f"<think>bob@example.com</think>{text}"
    tasks = [{"id": each, "input": each, "expected": "a"} for each in "ab"]
    _, receipts = await evaluation(bench, tasks, criteria=[NO_EMAIL])
    assert [receipts[each].judgement for each in "ab"] == [
        None,
        'The answer "b" differs from "a", taking letter case into account.',
    ]
    mark = receipts["a"].criteria["no-email"]
    assert (mark.score, "matches the pattern" in mark.reason) == (0, True)


async def test_an_answer_goes_from_lane_to_lane_and_survives_a_restart_between_them(bench):
    given = []
    bench.scorer = lambda case, profile: (
        given.append(case) or json.dumps({"score": 1, "reason": f"Saw {case['expected']}"})
    )
    listed = [{"name": "own", "column": "other"} | CONTAINER_SCORER, {"name": "not", "negate": True} | CONTAINER_SCORER]
    tasks = [
        {"id": "a", "input": "ticket 0", "expected": "x", "other": "y"},
        {"id": "b", "input": "ticket 1", "expected": "x"},
    ]
    handle = await bench.start(tasks=inline(tasks), generators=[], scorer=CONTAINER_SCORER, criteria=listed)
    assert handle.lanes == ["baseline", "scorer", "scorer-1", "scorer-2"]
    await handle.work("baseline", "scorer")
    await bench.restart()
    await handle.finish()
    marks = {each.task: {name: (m.score, m.reason) for name, m in each.criteria.items()} for each in handle.receipts()}
    assert marks == {"a": {"own": (1, "Saw y"), "not": (0, "Saw x")}, "b": {"not": (0, "Saw x")}}
    assert ({tuple(each) for each in given}, len(given)) == ({("input", "expected", "output")}, 5)


async def test_a_run_that_ends_while_an_answer_awaits_a_criterion_keeps_none_of_its_scores(bench):
    handle = await bench.start(generators=[], criteria=[{"name": "own"} | CONTAINER_SCORER])
    await handle.work("baseline")
    handle.run.fail(Why("SandboxFailed", "Stopped."))
    await handle.reconcile()
    assert {(each.score, each.failure.kind) for each in handle.receipts()} == {(None, "stopped")}


async def test_criteria_that_a_container_prints_are_reported_and_block(bench):
    def scorer(case, profile):
        right = case["output"] == case["expected"]
        return json.dumps(
            {"score": right, "criteria": {"brief": not right, "Tone_2": {"score": 0.5, "reason": "Flat."}}}
        )

    bench.scorer = scorer
    handle = await bench.finished(scorer=CONTAINER_SCORER, tasks=inline(rows(validation=0, train=0)))
    assert [(each.name, each.result) for each in handle.status.comparison.criteria] == [
        ("brief", "failed"),
        ("Tone_2", "passed"),
    ]
    assert (handle.status.outcome, handle.receipts()[0].criteria["Tone_2"].reason) == ("no-improvement", "Flat.")


@pytest.mark.parametrize(
    ("printed", "message"),
    [
        ([1], "must be an object"),
        ({"a b": 1}, "at most 40 letters"),
        ({"a": 2}, "not a number from 0 to 1"),
        ({"no-email": 1}, "lists a criterion named"),
        ({f"c{n}": 1 for n in range(17)}, "16 names"),
    ],
)
async def test_printed_criteria_that_cannot_be_used_are_the_scorers_failure(bench, printed, message):
    bench.scorer = lambda case, profile: json.dumps({"score": 1, "criteria": printed})
    handle, _ = await evaluation(bench, rows(1, 0, 0), scorer=CONTAINER_SCORER, criteria=[NO_EMAIL])
    assert (handle.status.reason_code, message in handle.status.summary) == ("ScorerFailed", True)


async def test_a_criterion_that_never_works_stops_the_run(bench):
    bench.scorer = lambda case, profile: "no number"
    handle = await bench.finished(criteria=[{"name": "own"} | CONTAINER_SCORER])
    assert (handle.status.reason_code, 'The criterion "own" failed on every' in handle.status.summary) == (
        "ScorerFailed",
        True,
    )


async def test_a_forged_criterion_score_is_found(bench):
    bench.agent = leaking(lambda text: True)
    handle = await bench.finished(scorer=CONTAINS, criteria=[NO_EMAIL], generators=[], tasks=inline(rows(2, 0, 0)))
    forged = [
        each.replace('"no-email":{"score":1.0', '"no-email":{"score":0.0') for each in handle.run.store.receipts()
    ]
    run = handle.run
    run.store.receipts = lambda *narrowed: iter(forged)
    assert 'scores 1.0 on the criterion "no-email", not 0.0' in (await verify_run(run, handle.status)).fault


STATEFUL = {"name": "shop", "command": ["unused"], "port": 9000, "resetPath": "/reset", "statePath": "/state"}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"criteria": [NO_EMAIL, NO_EMAIL]}, "Two criteria are named"),
        ({"criteria": [{"name": "c", "type": "regx"}]}, 'criteria[0].type: there is no scorer "regx"'),
        ({"criteria": [NO_EMAIL | {"regex": {"pattern": "("}}]}, "criteria[0].regex.pattern"),
        ({"criteria": [NO_EMAIL | {"regex": {"pattern": r"\w+@(\w+)"}}]}, "write the group as (?:"),
        ({"criteria": [{"name": "c", "type": "contains", "negate": True}]}, "needs to know what is forbidden"),
        ({"criteria": [{"name": "c", "column": "actoins"}]}, 'none has the column "actoins" filled'),
        ({"criteria": [{"name": "c", "type": "numeric", "column": "split"}]}, 'for the criterion "c", its expected'),
        ({"criteria": [{"name": "c", "type": "judge"}]}, "criteria[0].type: judge needs a model"),
        ({"criteria": [{"name": "c", "type": "tool-calls"}]}, "Name the agent's model in models"),
        ({"criteria": [NO_EMAIL | {"margin": 0.1}]}, "its margin needs at least 36"),
        ({"criteria": [{"name": "c", "type": "assertions", "column": "expected", "negate": True}]}, "Put not- before"),
        (
            {"criteria": [{"name": "c", "column": "x"}], "tasks": inline([*rows(), runs.row("a", "holdout", x="y")])},
            "could show only on 6",
        ),
        ({"criteria": [NO_EMAIL | {"regex": {"pattern": "/pin/i"}}]}, "its slashes count as text"),
        (
            {
                "criteria": [{"name": "c", "type": "contains", "negate": True, "column": "x"}],
                "tasks": inline([each | {"x": "PIN, password"} for each in rows()]),
            },
            "could be one forbidden text or several",
        ),
        ({"scorer": {"type": "state"}}, "needs a sidecar with a statePath"),
        (
            {
                "scorer": {"type": "state"},
                "agent": {"command": ["x"], "sidecars": [STATEFUL, STATEFUL | {"name": "b"}]},
            },
            "scorer.state.sidecar: name one",
        ),
        ({"tasks": inline(rows()) | {"columns": {"user": "split"}}}, "Add user to the roles"),
        ({"tasks": inline(rows()) | {"columns": {"state": "split"}}}, "Give a sidecar a resetPath"),
    ],
)
async def test_what_could_never_be_scored_is_refused_before_any_spend(bench, spec, message):
    handle = await bench.start(**spec)
    assert handle.status.outcome in ("failed", "needs-measurement")
    assert (message in handle.status.summary, handle.status.spend.executions) == (True, 0), handle.status.summary
