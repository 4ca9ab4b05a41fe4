from typing import get_args

import pytest

from e2e.chaos import plan
from e2e.launcher.places import AUDITED_IN_FULL

AT_CANARIES = {"promote", "abort", "delete-activation"}
OF_REPLICAS = {"pause", "reset-link", "black-hole", "restart-database", "crash-database"}


@pytest.mark.parametrize(
    ("make", "lacking"),
    [(plan.short, AT_CANARIES | OF_REPLICAS), (plan.full, OF_REPLICAS), (plan.replicas, AT_CANARIES | {"fill-disk"})],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_plan_follows_from_its_seed_and_has_every_kind_of_fault(make, lacking, seed):
    made = make(seed)
    assert made == make(seed) != make(seed + 1)
    assert {fault.kind for fault in plan.faults(made.stories)} == set(plan.KINDS) - lacking
    assert len(plan.faults(made.stories)) >= made.least
    assert len(made.stories) <= len(AUDITED_IN_FULL)


@pytest.mark.parametrize("seed", range(3))
def test_the_two_campaigns_fail_with_fewer_than_a_thousand_faults(seed):
    assert plan.replicas(seed).least >= 600
    assert plan.replicas(seed).least + plan.full(seed).least > 1000


def test_the_full_plan_has_every_ending_of_a_canary_and_strikes_each_of_its_writes_in_every_way():
    canaries = [story.canary for story in plan.full(1).stories if story.canary]
    assert {each.ending for each in canaries} == set(get_args(plan.Ending))
    planned = {str(fault) for each in canaries for fault in each.faults}
    for step in (*plan.STARTING_STEPS, *plan.ENDING_STEPS):
        ways = ["kill before", "kill during", "kill after", "lose-answer after"]
        ways += ["kill late"] * step.startswith("create-")
        assert {f"{way} {step}" for way in ways} <= planned
