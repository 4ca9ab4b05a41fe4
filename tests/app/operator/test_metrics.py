from contextlib import closing
from unittest import mock

import pytest
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from hone.api.names import CONFIG_MAP, PROPOSAL, RUN
from hone.app.operator.metrics import Metrics
from hone.ports.records import Conflict, Key, Unreachable
from tests.proposals import CHANGED, TARGET, Bench, SteppedClock, run


@pytest.fixture
def bench(tmp_path_factory):
    with closing(Bench(tmp_path_factory)) as made:
        made.world.observer = Metrics(made.clock)
        made.world.reopen_runs()
        yield made


def scraped(metrics, name):
    """As Prometheus would read it: each series of the metric, by its labels."""
    families = text_string_to_metric_families(generate_latest(metrics.registry).decode())
    samples = [each for family in families for each in family.samples if each.name == name]
    series = {",".join(f"{k}={v}" for k, v in sorted(each.labels.items())): each.value for each in samples}
    assert len(series) == len(samples)
    return series


async def test_gauges_follow_an_approval(bench):
    metrics = bench.world.observer
    await bench.review("rival", "feedback")
    await bench.settle()
    assert scraped(metrics, "hone_runs") == {"namespace=default,outcome=proposed": 4}
    assert scraped(metrics, "hone_proposals_awaiting_review") == {"namespace=default": 4}
    await bench.approve()
    await bench.approve("rival")
    assert scraped(metrics, "hone_proposals_awaiting_review") == {"namespace=default": 2}
    assert scraped(metrics, "hone_activations") == {
        "effect=apply,namespace=default,outcome=applied": 1,
        "effect=apply,namespace=default,outcome=conflict": 1,
    }
    assert scraped(metrics, "hone_target_info") == {f"digest={CHANGED.digest},namespace=default,target=profile": 1}
    assert scraped(metrics, "hone_run_spend") == {}


async def test_the_gain_is_the_latest_proposals_and_the_age_the_oldest_undecided_ones(bench):
    metrics, proposal = bench.world.observer, await bench.proposal()
    for name, minute, delta, review in (("a", 58, 0.3, None), ("b", 57, 0.2, None), ("c", 50, 0.1, "reject")):
        proposal["metadata"]["creationTimestamp"] = f"2099-12-31T23:{minute}:00Z"
        proposal["spec"]["sealed"]["evidence"]["holdout"] |= {
            "delta": delta,
            "interval": {"low": 0.05, "high": 2 * delta},
        }
        proposal["spec"]["review"] = review and {"decision": review}
        metrics.saw(Key(PROPOSAL, "default", name), proposal)
    gains = [scraped(metrics, name) for name in ("hone_gain", "hone_gain_low", "hone_gain_high")]
    assert gains == [{"namespace=default,target=profile": value} for value in (0.3, 0.05, 0.6)]
    assert scraped(metrics, "hone_proposal_oldest_age_seconds") == {"namespace=default": pytest.approx(180)}


async def test_a_resync_drops_the_series_of_what_was_deleted_unseen(bench):
    metrics = bench.world.observer
    await bench.edit({"notes.txt": "Edited."})
    metrics.saw(Key(CONFIG_MAP, "default", TARGET), await bench.get(CONFIG_MAP, TARGET))
    await bench.settle()
    for kind in (PROPOSAL, RUN, CONFIG_MAP):
        for obj in await bench.records.find(kind, None):
            await bench.records.delete(obj)
    async with bench.controller() as controller:
        await controller.resync(metrics.known())
        await controller.queue.idle()
    assert [scraped(metrics, name) for name in ("hone_runs", "hone_gain", "hone_target_info")] == [{}, {}, {}]


@pytest.mark.parametrize("status", [{}, {"outcome": "budget-exhausted"}])
def test_a_run_that_can_go_on_shows_spend_against_budget(status):
    metrics, labels = Metrics(SteppedClock()), "namespace=a,resource={},run=r".format
    spec = {"budget": {"executions": 100, "duration": "1h"}}
    metrics.saw(Key(RUN, "a", "r"), {"spec": spec, "status": status | {"spend": {"executions": 7, "duration": "1m5s"}}})
    assert scraped(metrics, "hone_run_spend") == {labels("executions"): 7, labels("seconds"): 65}
    assert scraped(metrics, "hone_run_budget") == {labels("executions"): 100, labels("seconds"): 3600}


def test_executions_are_counted_by_result():
    metrics = Metrics(SteppedClock())
    for result in ("ok", "timeout", "ok"):
        metrics.executed("a", result)
    assert scraped(metrics, "hone_executions_total") == {"namespace=a,result=ok": 2, "namespace=a,result=timeout": 1}


async def test_every_pass_is_timed_and_a_conflict_is_no_error(bench):
    errors = [Conflict(), Unreachable()]

    def around(method, arguments, call):
        if errors:
            raise errors.pop()
        return call()

    bench.watched.around = around
    async with bench.controller() as controller:
        controller.queue.add(Key(RUN, "default", "first"))
        await controller.queue.idle()
    assert scraped(bench.world.observer, "hone_reconcile_errors_total") == {"kind=ImprovementRun": 1}
    assert scraped(bench.world.observer, "hone_reconcile_seconds_count") == {"kind=ImprovementRun": 3}


async def test_a_failure_shows_for_an_hour_and_only_on_the_replica_that_reconciles_it(bench):
    metrics = bench.world.observer
    await bench.approve()
    await bench.approve("rival")
    await bench.activate("undo", revert="absent")
    broken = run("broken", target={"configMapRef": {"name": "absent"}})
    broken["metadata"]["namespace"] = "default"
    await bench.records.create(broken)
    await bench.settle()
    assert scraped(metrics, "hone_activation_failed") == {
        f"activation={bench.proposals['rival']},effect=apply,namespace=default,reason=TargetChanged": 1,
        "activation=undo,effect=revert,namespace=default,reason=NothingToRevert": 1,
    }
    assert scraped(metrics, "hone_run_failed") == {"namespace=default,reason=NotAvailable,run=broken": 1}
    metrics.saw(Key(RUN, "default", "broken"), None)
    assert scraped(metrics, "hone_run_failed") == {}
    bench.clock.advance(hours=1)
    assert scraped(metrics, "hone_activation_failed") == {}


def test_only_the_leader_reports_the_quarantine_that_all_replicas_share():
    metrics = Metrics(SteppedClock(), lambda: [mock.Mock(namespace="a", reason="orphan")] * 2)
    assert scraped(metrics, "hone_quarantined") == {"namespace=a,reason=orphan": 2}
    metrics.leads(False)
    assert (scraped(metrics, "hone_quarantined"), scraped(metrics, "hone_leader")) == ({}, {"": 0})
