import pytest

from hone.api import names, operations
from hone.api.feedback import Feedback
from hone.api.reasons import Why
from hone.engine.proof.verify import verify
from hone.engine.schedules import checks
from hone.ports.records import Key, Refused, Unreachable
from hone.reconcile import proposal, run
from hone.reconcile.retention import expire
from tests import sources
from tests.runs import authored, bench, config_map, improvement_run, inline, row, rows  # noqa: F401
from tests.schedules import HOUR, Scheduled, review

# ruff: noqa: F811

files = sources.files
HOURLY = "@hourly"
USELESS = {"generators": authored("useless"), "tasks": inline(rows(holdout=8, validation=2, train=0))}
"""A run that ends with no Proposal, after four executions."""
WINNING = {"tasks": inline(rows(holdout=16, validation=2, train=0))}
DOWN = "It is down."


def source(tasks):
    text = "input,expected,split\n" + "".join(",".join(each.values()) + "\n" for each in tasks)
    return config_map("tasks", {"tasks.csv": text}, label=names.SOURCE)


FROM_SOURCE = USELESS | {"tasks": {"sources": [{"configMapKeyRef": {"name": "tasks", "key": "tasks.csv"}}]}}


async def give_up(hourly):
    """Start a run, and have it stop on a fault that can be mended."""
    await hourly.wait()
    handle = await hourly.run()
    await handle.reconcile()
    handle.run.interrupt(Why("ProviderUnavailable", DOWN))
    await handle.reconcile()
    await hourly.reconcile()
    return handle


async def test_a_tick_makes_one_run_that_is_named_after_it_and_carries_the_author(bench):
    hourly = await Scheduled.of(bench, USELESS, schedule=HOURLY)
    assert (hourly.status.reason_code, hourly.status.next_schedule_time) == ("Waiting", "2030-01-01T01:00:00Z")
    obj = await hourly.get()
    obj["metadata"]["annotations"] = {names.AUTHOR: "ada", "argocd.argoproj.io/tracking-id": "mine"}
    obj["spec"]["template"]["metadata"] = {"labels": {"team": "a"}}
    await bench.records.replace(obj)
    await hourly.wait(HOUR + 30)
    await hourly.reconcile()
    (run,) = await bench.records.find(names.RUN, "default")
    meta = run["metadata"]
    assert (meta["name"], meta["labels"]) == ("nightly-31557660", {"team": "a", names.SCHEDULE_NAME: "nightly"})
    assert (meta["annotations"].keys(), meta["annotations"][names.AUTHOR]) == ({names.AUTHOR, names.STARTED}, "ada")
    assert (hourly.status.active, hourly.status.last_schedule_time) == (meta["name"], "2030-01-01T01:00:00Z")


async def test_on_a_cluster_it_sleeps_until_the_next_tick(bench):
    bench.world.settings.clustered = True
    hourly = await Scheduled.of(bench, USELESS | {"agent": {"image": "agent", "command": ["x"]}}, schedule=HOURLY)
    await hourly.wait(600)
    assert hourly.next == HOUR - 600


async def test_ticks_wait_for_the_active_run_and_only_the_latest_is_made_up_for(bench):
    hourly = await Scheduled.of(bench, USELESS | {"generators": []}, schedule=HOURLY)
    await hourly.wait()
    await hourly.wait(1000 * HOUR)
    assert len(await hourly.runs()) == 1
    await hourly.finish()
    assert (len(await hourly.runs()), hourly.status.last_schedule_time) == (2, "2030-02-11T17:00:00Z")


async def test_a_tick_past_its_deadline_is_missed_and_a_suspended_schedule_starts_nothing(bench):
    hourly = await Scheduled.of(bench, USELESS, schedule=HOURLY, startingDeadlineSeconds=60, suspend=True)
    assert ((await hourly.wait(HOUR + 61)).reason_code, hourly.status.next_schedule_time) == ("Suspended", None)
    assert ((await hourly.edit(suspend=False)).reason_code, await hourly.runs()) == ("Missed", [])
    assert (await hourly.wait(HOUR - 1)).active


@pytest.mark.parametrize("lost", ["create", "replace_status"])
@pytest.mark.parametrize("schedule", [{"schedule": HOURLY}, {}])
async def test_a_lost_write_makes_no_second_run_and_loses_no_charge(bench, schedule, lost):
    made = await Scheduled.of(bench, USELESS, suspend=True, budget={"period": "24h", "executions": 5000}, **schedule)

    async def around(method, arguments, call):
        if method == lost == "create":
            await call()
        if method == lost:
            raise Unreachable
        return await call()

    bench.clock.seconds, made.watched.around = HOUR, around
    with pytest.raises(Unreachable):
        await made.edit(suspend=False)
    made.watched.around = lambda method, arguments, call: call()
    await made.wait()
    assert (await made.runs(), made.status.spend.executions) == ([made.status.active], 1000)


async def test_a_run_of_someone_elses_is_not_taken_for_its_own(bench):
    hourly = await Scheduled.of(bench, USELESS, schedule=HOURLY)
    other = improvement_run("nightly-31557660")
    other["metadata"]["labels"] = {names.SCHEDULE_NAME: "nightly"}
    other["metadata"]["annotations"] = {names.STARTED: '{"number": 1, "time": "", "inputs": {"template": ""}}'}
    other = await bench.records.create(other)
    assert ((await hourly.wait()).reason_code, hourly.status.last_run) == ("AlreadyExists", None)
    await bench.records.delete(other)
    assert (await hourly.reconcile()).active == "nightly-31557660"


async def test_without_a_schedule_each_edit_of_the_template_makes_one_run(bench):
    edited = await Scheduled.of(bench, USELESS)
    await edited.edit(run={"budget": {"executions": 900}})
    assert len(await edited.runs()) == 1
    await edited.finish()
    await edited.finish()
    for spec in ({"suspend": True}, {"suspend": False}, {"failedRunsHistoryLimit": 5}):
        assert (await edited.edit(**spec)).last_run.number == 2
    assert (await edited.edit(run={"budget": {"executions": 1000}})).last_run.number == 3


async def test_a_missing_source_stalls_it_at_once_and_the_tick_is_kept(bench):
    hourly = await Scheduled.of(bench, FROM_SOURCE, schedule=HOURLY)
    assert hourly.status.holds("Stalled") and 'ConfigMap "tasks" does not exist' in hourly.status.summary
    assert (await hourly.wait()).reason_code == "NotAvailable"
    await bench.put(source(rows(8, 2, 0)))
    assert (await hourly.wait(60)).active


async def test_it_skips_with_an_event_until_something_has_changed(bench):
    await bench.put(source(rows(8, 2, 0)))
    await bench.put(config_map("settings", {"model": "a"}, label=names.SANDBOX))
    agent = {"command": ["unused"], "envFrom": [{"configMapRef": {"name": "settings"}}]}
    hourly = await Scheduled.of(bench, FROM_SOURCE | {"agent": agent, "evidence": {"feedback": True}}, schedule=HOURLY)
    await hourly.tick()
    for _ in range(2):
        assert ((await hourly.wait()).reason_code, hourly.status.last_skip.reason_code) == ("Unchanged", "Unchanged")
    await hourly.reconcile()
    assert hourly.events == ["Waiting", "RunStarted", "Running", "Finished", "Unchanged", "Unchanged"]

    def say():
        return bench.world.service("default").call(operations.ADD_FEEDBACK, "profile", Feedback(score=0, comment="No."))

    for name, change in {
        "tasks": lambda: bench.put(source([*rows(8, 2, 0), row("one more 1", "train")])),
        "target": lambda: bench.put(config_map(data={"prompt.md": "edited"})),
        "agent": lambda: bench.put(config_map("settings", {"model": "b"}, label=names.SANDBOX)),
        "evidence": say,
        "template": lambda: hourly.edit(run={"budget": {"executions": 900}}),
    }.items():
        before = hourly.status.last_run
        await change()
        await hourly.tick()
        assert checks.changes(before, hourly.status.last_run.inputs) == [name]
        assert (await hourly.wait()).reason_code == "Unchanged"


async def test_a_remote_file_is_a_change_once_its_content_is_another(bench, files):
    await bench.put(files.secret())
    hourly = await Scheduled.of(bench, USELESS | {"tasks": sources.tasks(path="tasks.jsonl")}, schedule=HOURLY)
    await hourly.tick()
    assert (await hourly.wait()).reason_code == "Unchanged"
    files.files["/team/tasks.jsonl"] = 503
    assert (await hourly.wait()).holds("Stalled") and sources.TOKEN not in hourly.status.summary
    files.files["/team/tasks.jsonl"] = sources.lines(rows(8, 2, 0))
    assert (await hourly.wait(60)).active


async def test_a_proposal_holds_it_up_until_it_is_written_or_its_approval_expires(bench):
    hourly = await Scheduled.of(bench, WINNING | {"activation": {"expiresAfter": "90m"}}, schedule=HOURLY)
    name = (await hourly.tick()).status.proposal
    await hourly.edit(run={"budget": {"executions": 900}})
    assert ((await hourly.wait()).reason_code, name in hourly.status.summary) == ("AwaitingReview", True)
    await review(bench, name, "approve")
    assert ((await hourly.wait()).reason_code, "not yet written" in hourly.status.summary) == ("AwaitingReview", True)
    assert (await hourly.wait()).active


async def test_an_edit_waits_for_the_review_and_then_runs(bench):
    edited = await Scheduled.of(bench, WINNING)
    name = (await edited.finish()).status.proposal
    assert (await edited.edit(run=USELESS)).reason_code == "AwaitingReview"
    await review(bench, name, "reject")
    assert (await edited.reconcile()).active


async def test_a_run_that_gave_up_is_tried_again_and_can_be_resumed_only_until_then(bench):
    hourly = await Scheduled.of(bench, USELESS, schedule=HOURLY, failedRunsHistoryLimit=2)
    first = await give_up(hourly)
    assert (hourly.status.reason_code, hourly.status.holds("Ready")) == ("RunFailed", True)
    second = await give_up(hourly)
    assert (await first.edit(resumes=1)).outcome == "failed" and "has moved on" in first.status.summary
    assert (await second.edit(resumes=1)).outcome is None
    assert (await hourly.wait()).active == second.key.name
    await hourly.finish()
    assert (hourly.status.last_run.outcome, hourly.status.reason_code) == ("no-improvement", "Unchanged")


async def test_without_a_next_tick_a_failed_run_stalls_it(bench):
    edited = await Scheduled.of(bench, USELESS | {"tasks": inline([{"no input": 1, "at": "all"}])})
    handle = await edited.finish()
    assert (edited.status.reason_code, edited.status.holds("Stalled")) == ("RunFailed", True)
    assert edited.status.charges[0].executions == 0 and handle.status.outcome == "failed"


async def test_nothing_starts_whose_worst_case_exceeds_what_the_period_has_left(bench):
    evaluation = {"generators": [], "tasks": inline(rows(10, 0, 0)), "budget": {"executions": 15}}
    budget = {"period": "5h", "executions": 30}
    hourly = await Scheduled.of(bench, evaluation, schedule=HOURLY, budget=budget, successfulRunsHistoryLimit=0)
    await (await hourly.tick()).delete()
    await hourly.tick()
    assert ((await hourly.wait()).reason_code, hourly.status.spend.executions) == ("BudgetSpent", 20)
    assert "It fits from 2030-01-01T06:00:00Z" in hourly.status.summary
    await hourly.edit(run={"budget": {"executions": 11}}, budget=None)
    await hourly.edit(budget=budget)
    assert (await hourly.wait(2 * HOUR)).reason_code == "BudgetSpent"
    assert (await hourly.wait()).active and hourly.status.spend.executions == 21


async def test_a_run_that_is_deleted_unfinished_is_charged_its_worst_case(bench):
    hourly = await Scheduled.of(bench, USELESS, schedule=HOURLY, budget={"period": "24h", "executions": 1500})
    await hourly.wait()
    await (await hourly.run()).delete()
    assert ((await hourly.wait()).reason_code, hourly.status.spend.executions) == ("BudgetSpent", 1000)


async def test_the_budget_of_its_run_cannot_be_raised(bench):
    handle = await (await Scheduled.of(bench, USELESS)).run()
    await handle.reconcile()
    with pytest.raises(Refused, match="schedule's template"):
        await handle.edit(budget={"executions": 2000})
    # As where the admission policy is absent.
    obj = await bench.records.get(*handle.key)
    await run.reconcile(handle.key, obj | {"spec": obj["spec"] | {"budget": {"executions": 2000}}}, bench.world)
    assert handle.run.state.budget.executions == 1000


async def test_a_run_that_it_has_accounted_for_does_not_start_by_itself(bench):
    await bench.put(source(rows(8, 2, 0)))
    handle = await (await Scheduled.of(bench, FROM_SOURCE)).run()
    await bench.records.delete(await bench.records.get(names.CONFIG_MAP, "default", "tasks"))
    assert (await handle.reconcile()).reason_code == "NotAvailable"
    await bench.put(source(rows(8, 2, 0)))
    assert ((await handle.reconcile()).outcome, handle.run) == ("failed", None)


async def test_history_limits_spare_an_open_proposal_and_the_evidence_of_a_decided_one(bench):
    hourly = await Scheduled.of(bench, WINNING, schedule=HOURLY, successfulRunsHistoryLimit=0)
    handle = await hourly.tick()
    made = await handle.proposal()
    await proposal.reconcile(Key.of(made), made, bench.world)
    await hourly.reconcile()
    assert await hourly.runs() == [handle.key.name]
    # As when a review was void.
    run = await bench.records.get(*handle.key)
    await bench.records.replace_status(run | {"status": run["status"] | {"voidProposal": made["metadata"]["uid"]}})
    await bench.records.delete(await handle.proposal())
    await hourly.reconcile()
    await handle.reconcile()
    await review(bench, handle.status.proposal, "reject")
    await hourly.reconcile()
    await handle.reconcile()
    assert await hourly.runs() == []
    assert (await verify(await handle.proposal(), bench.records, bench.world.runs)).verified
    assert (await hourly.wait()).reason_code == "Unchanged"


async def test_history_limits_keep_the_latest_of_each_sort(bench):
    hourly = await Scheduled.of(bench, USELESS, schedule=HOURLY, successfulRunsHistoryLimit=1)
    made = [await give_up(hourly), await give_up(hourly), await hourly.tick()]
    await hourly.edit(run={"budget": {"executions": 900}})
    made.append(await hourly.tick())
    assert await hourly.runs() == [made[1].key.name, made[3].key.name]


async def test_retention_keeps_the_upload_and_the_reference_of_a_schedule(bench):
    async def chunks():
        yield source(rows(8, 0, 0))["data"]["tasks.csv"].encode()

    digest = await bench.world.store.upload("local-default", chunks())
    evaluation = {"generators": [], "tasks": {"sources": [{"artifact": digest, "format": "csv"}]}}
    hourly = await Scheduled.of(bench, evaluation, schedule=HOURLY)
    assert (await expire("default", 0, bench.world)).uploads == []
    _, second = await hourly.tick(), await hourly.tick()
    assert (await expire("default", 0, bench.world)).runs == [second.key.name]


async def test_a_read_only_template_runs_when_its_evidence_changes(bench):
    only = dict.fromkeys(("agent", "tasks", "budget", "generators")) | {
        "readOnly": True,
        "evidence": {"feedback": True},
    }
    hourly = await Scheduled.of(bench, only, schedule=HOURLY, budget={"period": "24h", "executions": 1})
    for comment in ("Slow.", "Rude."):
        await bench.world.service("default").call(operations.ADD_FEEDBACK, "profile", Feedback(comment=comment))
        key = Key(names.RUN, "default", (await hourly.wait()).active)
        await run.reconcile(key, await bench.records.get(*key), bench.world)
        assert (await hourly.wait()).reason_code == "Unchanged"
    assert (hourly.status.last_run.number, hourly.status.last_run.outcome) == (2, "observed")
