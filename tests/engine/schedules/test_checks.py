from datetime import timedelta

import pytest

from hone.engine.schedules.checks import open_proposal
from tests.runs import bench, config_map, inline, rows  # noqa: F401
from tests.schedules import review

# ruff: noqa: F811


@pytest.mark.parametrize(
    ("decision", "status", "days", "holds_up"),
    [
        ("feedback", {}, 30, True),
        ("request-changes", {}, 0, False),
        ("approve", {"canary": {"activation": "a", "state": "running"}}, 30, True),
        ("approve", {"canary": {"activation": "a", "state": "timed-out"}}, 6, True),
        ("approve", {"canary": {"activation": "a", "state": "timed-out"}}, 8, False),
        ("approve", {"canary": {"activation": "a", "state": "stopped"}}, 0, False),
        ("approve", {"canary": {"activation": "a", "state": "aborted"}}, 0, False),
        ("approve", {"activation": "a"}, 0, False),
    ],
)
async def test_a_proposal_holds_up_its_schedule_while_it_may_yet_be_written(bench, decision, status, days, holds_up):
    handle = await bench.finished(tasks=inline(rows(12, 2, 0)))
    await review(bench, handle.status.proposal, decision, **status)
    assert bool(open_proposal(await handle.proposal(), bench.clock.now() + timedelta(days=days))) == holds_up


async def test_an_approved_change_that_was_committed_through_git_holds_up_nothing(bench):
    handle = await bench.finished(tasks=inline(rows(12, 2, 0)), activation={"mode": "manual"})
    await bench.put(config_map(data={"prompt.md": "better"}))
    await review(bench, handle.status.proposal, "approve")
    assert open_proposal(await handle.proposal(), bench.clock.now()) is None
