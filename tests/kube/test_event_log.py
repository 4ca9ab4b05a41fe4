from contextlib import closing
from unittest import mock

import pytest

from hone.kube.records import KubeRecords
from hone.ports.clock import Clock
from hone.ports.executor import Report
from hone.ports.records import Unreachable
from tests import proposals, runs

bench = runs.bench


@pytest.fixture
def lines(caplog, monkeypatch):
    """The log's lines, when Events go to an API server that accepts none of them."""
    cluster = KubeRecords(mock.Mock(call=mock.AsyncMock(side_effect=Unreachable)), Clock())
    monkeypatch.setattr("hone.local.records.LocalRecords.post_event", cluster.post_event)
    caplog.set_level("INFO", "hone.events")

    def logged(*fields):
        found = [
            {"level": r.levelname, "message": r.message} | r.fields for r in caplog.records if hasattr(r, "fields")
        ]
        return [tuple(each.get(name) for name in fields) for each in found] if fields else found

    return logged


async def test_a_runs_start_and_end_are_logged_once_although_the_operator_restarts(bench, lines):
    handle = await bench.start()
    await bench.restart()
    await handle.finish()
    await bench.restart()
    await handle.reconcile()
    assert lines("name", "reason", "outcome", "proposal") == [
        ("run", "Started", None, None),
        ("run", "Searching", None, None),
        ("run", "Measuring", None, None),
        ("run", "Proposed", "proposed", handle.status.proposal),
    ]


async def test_each_review_write_and_revert_is_logged_once(tmp_path_factory, request):
    with closing(proposals.Bench(tmp_path_factory)) as bench:
        lines, name = request.getfixturevalue("lines"), bench.proposals["first"]
        for comment in ("private words", "more private words"):
            await bench.review("first", "feedback", "ann", comment=comment)
            await bench.settle()
        await bench.approve()
        await bench.activate("undo", revert=name)
        await bench.activate("again", revert="absent")
        await bench.settle()
    reviews = [each[1:] for each in lines("reason", "name", "decision", "reviewer") if each[0] == "Reviewed"]
    assert reviews == [(name, "feedback", "ann")] * 2 + [(name, "approve", "reviewer")]
    assert [each[1:] for each in lines("reason", "name", "effect", "target", "reverts") if each[0] == "Applied"] == [
        (name, "apply", "profile", None),
        ("undo", "revert", "profile", name),
    ]
    assert lines("name", "level", "reasonCode").count(("again", "WARNING", "NothingToRevert")) == 1
    assert "private" not in str(lines())


async def test_a_failed_run_is_logged_with_its_reason_and_none_of_its_programs_words(bench, lines):
    bench.agent = lambda text, profile: {"kind": "exit", "message": "It said private.", "stderr": "private"}
    handle = await bench.finished(generators=runs.authored("better", "worse"))
    assert "private" in handle.status.summary and "private" not in str(lines())
    assert lines("level", "reasonCode", "message")[-1] == (
        "WARNING",
        "AgentFailed",
        "To read why: kubectl describe improvementrun run -n default",
    )


async def test_a_row_that_is_refused_is_not_quoted(bench, lines):
    rows = [*runs.rows(), runs.row("a", "private")]
    handle = await bench.finished(tasks=runs.inline(rows))
    assert "private" in handle.status.summary and "private" not in str(lines())
    assert lines("outcome") == [("failed",)]


async def test_a_missing_object_is_named(bench, lines):
    await bench.finished(target={"configMapRef": {"name": "absent"}})
    assert 'ConfigMap "absent"' in lines("message")[-1][0]


async def test_a_generator_that_fails_is_logged_once_although_the_run_goes_on(bench, lines):
    bench.executor.reports["gen-own"] = Report(problem="It ended. The end of its output:\nprivate")
    handle = await bench.finished(generators=[*runs.BY_HAND, *runs.authored("better")])
    assert (handle.status.outcome, "private" in str(lines())) == ("proposed", False)
    assert lines("reason", "level").count(("GeneratorFailed", "WARNING")) == 1
