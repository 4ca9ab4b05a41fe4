import pytest

from hone.api import names
from hone.ports.executor import Report
from hone.ports.records import Refused
from hone.wire import limits
from tests import runs
from tests.runs import BETTER, BY_HAND, authored, config_map, failure, inline, number, router, rows

bench = runs.bench


async def stages(handle):
    return {each["spec"]["generator"]: each["status"]["stage"] for each in await handle.candidates()}


async def test_a_better_profile_is_proposed_and_the_target_is_left_alone(bench):
    target = await bench.put(config_map())
    handle = await bench.finished(generators=authored("better", "same"))
    status, sealed = handle.status, (await handle.proposal())["spec"]["sealed"]
    assert (status.outcome, status.reason_code) == ("proposed", "Proposed")
    assert status.summary.startswith("+75.0 points on 20 held-back tasks")
    assert status.commands == [f"hone show {status.proposal}"]
    assert status.spend.executions == status.progress.done == status.progress.planned == 3 * 8 + 2 * 20
    assert (sealed["evidence"]["holdout"]["wins"], sealed["evidence"]["holdout"]["losses"]) == (15, 0)
    assert await stages(handle) == {"better": "proposed", "same": "stopped"}
    assert await bench.records.get(names.CONFIG_MAP, "default", "profile") == target
    assert (handle.lanes, handle.next) == ([], None)


async def test_the_default_generator_learns_from_training_tasks(bench):
    await bench.put(config_map(data={"examples.jsonl": ""}))
    bench.agent = lambda text, profile: f"answer to {text}" if "train ticket" in profile["examples.jsonl"] else "no"
    handle = await bench.finished(generators=None)
    assert handle.status.outcome == "proposed"
    assert [each.name for each in handle.status.generators if each.state == "selected"] == ["examples"]
    reasons = {each.name: each.reason for each in handle.status.generators}
    assert all("It needs a model" in reasons[name] for name in ("gepa", "skill-edit", "attribute", "policy-edit"))
    assert all(reasons.values())


async def test_a_change_that_validation_rejects_never_meets_a_held_back_task(bench):
    handle = await bench.finished(generators=authored("same"))
    assert handle.status.outcome == "no-improvement"
    assert handle.status.reason_code == "NoFinalist"
    assert "Try another change" in handle.status.summary
    assert {receipt.phase for receipt in handle.receipts()} == {"validation"}


@pytest.mark.parametrize(
    ("wins", "outcome", "advice"),
    [(0, "no-improvement", "Try another change"), (3, "inconclusive", "held-back tasks would settle it")],
)
async def test_a_gain_on_validation_alone_is_not_proposed(bench, wins, outcome, advice):
    def agent(text, profile):
        helped = profile["prompt.md"] == "better" and ("validation" in text or number(text) < wins)
        return f"answer to {text}" if helped else "no idea"

    bench.agent = agent
    handle = await bench.finished()
    assert (handle.status.outcome, handle.status.reason_code) == (outcome, "GateNotPassed")
    assert advice in handle.status.summary
    assert await stages(handle) == {"better": "stopped"}
    assert await bench.records.find(names.PROPOSAL, None) == []


@pytest.mark.parametrize(
    ("spec", "outcome", "code", "message"),
    [
        ({"tasks": inline(rows(2, 1, 2))}, "needs-measurement", "TooFewTasks", "at least 6 independent"),
        ({"generators": None}, "no-improvement", "NoGeneratorApplies", "generators"),
        ({"budget": {"executions": 55}}, "budget-exhausted", "BudgetTooSmall", "budget.executions to at least 56."),
        ({"scorer": {"type": "exakt"}}, "failed", "InvalidSpec", 'Did you mean "exact"?'),
        ({"generators": [{"type": "example"}]}, "failed", "InvalidSpec", 'Did you mean "examples"?'),
        ({"target": {"configMapRef": {"name": "profil"}}}, "failed", "NotAvailable", 'Did you mean "profile"?'),
        ({"tasks": inline(rows()) | {"columns": {"input": "inptu"}}}, "failed", "BadTask", 'Did you mean "input"?'),
        ({"tasks": {"sources": [{"artifact": "sha256:" + 64 * "0"}]}}, "failed", "NotAvailable", "hone upload FILE"),
        ({"gates": {"protectedTags": ["vip"]}}, "failed", "InvalidSpec", 'tagged "vip"'),
        (
            {"tasks": inline([*rows(), runs.row("rare", "train", tags=["vip"])]), "gates": {"protectedTags": ["vip"]}},
            "needs-measurement",
            "ProtectedTagMissing",
            '"vip"',
        ),
        ({"agent": {"image": "router:1"}}, "failed", "InvalidSpec", "agent: command is required"),
        (
            {"agent": {"command": ["a"], "env": [runs.from_secret("KEY")]}},
            "failed",
            "NotAvailable",
            'Secret "keys" does not exist',
        ),
    ],
)
async def test_a_run_that_cannot_give_a_verdict_says_so_before_any_spend(bench, spec, outcome, code, message):
    handle = await bench.start(**spec)
    assert (handle.status.outcome, handle.status.reason_code, handle.status.spend.executions) == (outcome, code, 0)
    assert message in handle.status.summary
    assert (handle.lanes, bench.world.store.runs()) == ([], [])


@pytest.mark.parametrize(
    ("name", "key", "code", "message"),
    [("tasks", "task.csv", "NotAvailable", 'Did you mean "tasks.csv"?'), ("profile", "tasks.csv", "Unsafe", "target")],
)
async def test_a_wrong_source_is_refused(bench, name, key, code, message):
    await bench.put(config_map("tasks", {"tasks.csv": "input,expected\na,b\n"}, label=names.SOURCE))
    handle = await bench.start(tasks={"sources": [{"configMapKeyRef": {"name": name, "key": key}}]})
    assert (handle.status.outcome, handle.status.reason_code) == ("failed", code)
    assert message in handle.status.summary


@pytest.mark.parametrize(("later", "outcome"), [(60, "proposed"), (7200, "failed")])
async def test_an_unlabelled_target_is_refused_and_a_label_given_soon_starts_the_run(bench, later, outcome):
    await bench.put(config_map(label=None))
    handle = await bench.start()
    assert handle.status.reason_code == "NotLabelled"
    assert handle.status.commands == ["kubectl label configmap profile hone.dev/target=true"]
    bench.clock.seconds += later
    await bench.put(config_map())
    assert (await handle.finish()).outcome == outcome


async def test_a_new_run_waits_a_moment_for_objects_applied_along_with_it(bench):
    bench.world.settings.grace = 5
    handle = await bench.start(target={"configMapRef": {"name": "late"}})
    assert (handle.status.phase, handle.status.outcome) == ("queued", None)
    await bench.put(config_map("late"))
    assert (await handle.finish()).outcome == "proposed"


async def test_a_baseline_that_crashes_on_every_task_stops_the_run_early(bench):
    bench.agent = lambda text, profile: failure(stderr="ImportError: no module named router")
    handle = await bench.finished(tasks=inline(rows(validation=100)))
    assert handle.status.outcome == "failed"
    assert handle.status.reason_code == "AgentFailed"
    assert handle.status.summary.endswith("ImportError: no module named router")
    assert handle.status.spend.executions < 30
    assert await stages(handle) == {"better": "stopped"}


@pytest.mark.parametrize("holdout", [10, 40])
async def test_a_baseline_that_breaks_in_the_final_pods_is_no_gain(bench, holdout):
    handle = await bench.start(tasks=inline(rows(holdout)))
    await handle.reach_holdout()
    bench.agent = lambda text, profile: failure() if profile["prompt.md"] == "base" else router(text, profile)
    assert (await handle.finish()).outcome == "failed"
    assert handle.status.reason_code == "AgentFailed"


@pytest.mark.parametrize("tasks", [rows(), rows(validation=0, train=0)], ids=["in search", "with no search"])
async def test_an_agent_that_never_answers_is_a_failure_not_a_poor_result(bench, tasks):
    bench.agent = lambda text, profile: failure("empty")
    handle = await bench.finished(tasks=inline(tasks))
    assert handle.status.outcome == "failed"
    assert handle.status.reason_code == "AgentSilent"


async def test_a_candidate_that_crashes_scores_zero_and_the_run_goes_on(bench):
    bench.agent = lambda text, profile: failure() if profile["prompt.md"] == "broken" else router(text, profile)
    handle = await bench.finished(generators=authored("broken", "better"))
    assert handle.status.outcome == "proposed"
    assert [(each.kind, each.count) for each in handle.status.failures] == [("exit", 8)]
    assert {receipt.score for receipt in handle.receipts() if receipt.failure} == {0.0}


async def test_a_sandbox_that_cannot_start_ends_the_run_with_the_cause(bench):
    bench.executor.reports["search"] = Report(waiting="Pulling the image.")
    handle = await bench.start(generators=BY_HAND)
    assert handle.status.summary == "Pulling the image."
    bench.executor.reports["search"] = Report(problem='The image "router:9" was not found.')
    assert (await handle.finish()).summary == 'The agent cannot run. The image "router:9" was not found.'
    assert (handle.status.outcome, handle.status.reason_code, handle.lanes) == ("failed", "SandboxFailed", [])


async def test_a_sandboxs_problem_keeps_its_last_word(bench):
    bench.executor.reports["search"] = Report(problem="ValueError: the port is None")
    status = (await bench.finished(generators=BY_HAND)).status
    assert (status.reason_code, status.summary.endswith("the port is None")) == ("SandboxFailed", True)


@pytest.mark.parametrize(("others", "code"), [([], "GeneratorFailed"), (authored("better"), "Proposed")])
async def test_a_failed_generator_fails_the_run_only_if_there_is_no_finalist(bench, others, code):
    bench.executor.reports["gen-own"] = Report(problem="It exited with status 3.")
    status = (await bench.finished(generators=BY_HAND + others)).status
    assert (status.generators[0].state, status.generators[0].reason) == ("failed", "It exited with status 3.")
    assert (status.reason_code, status.generators[0].reason_code) == (code, "GeneratorCrashed")


async def test_generators_that_submit_nothing_are_no_improvement(bench):
    bench.executor.reports["gen-own"] = Report(succeeded=True)
    status = (await bench.finished(generators=BY_HAND)).status
    assert (status.outcome, status.spend.executions) == ("no-improvement", 0)
    assert status.reason_code == "NoCandidates"


async def test_receipts_that_do_not_fit_end_the_run(bench, monkeypatch):
    handle = await bench.start()
    monkeypatch.setattr(limits, "NAMESPACE_BYTES", 1)
    assert (await handle.finish()).reason_code == "StorageFull"


async def test_a_candidate_shows_the_sound_change_when_a_malformed_one_had_its_digest(bench):
    handle = await bench.start(generators=BY_HAND)
    malformed = await handle.scope().submit({"changes": BETTER | {"remove": ["absent.md"]}})
    await handle.reconcile()
    sound = await handle.scope().submit({"changes": BETTER})
    await handle.reconcile()
    assert (malformed["accepted"], sound["accepted"], malformed["digest"]) == (False, True, sound["digest"])
    (candidate,) = await handle.candidates()
    assert (candidate["spec"]["changes"]["remove"], candidate["status"]["stage"]) == ([], "measuring")


async def test_a_finished_run_is_not_written_again(bench):
    handle = await bench.finished()
    before = await bench.records.get(*handle.key)
    await bench.restart()
    await handle.reconcile()
    assert await bench.records.get(*handle.key) == before
    assert (await handle.edit(suspend=True)).outcome == "proposed"


async def test_a_run_goes_on_when_its_candidates_cannot_be_published(bench, monkeypatch):
    create = bench.records.create

    async def within_quota(obj):
        if obj["kind"] == "Candidate":
            raise Refused("exceeded quota")
        return await create(obj)

    monkeypatch.setattr(bench.records, "create", within_quota)
    handle = await bench.finished()
    assert (handle.status.outcome, await handle.candidates()) == ("proposed", [])
