import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hone.api.generators import GeneratorSpec
from hone.engine.sealing.execution_plan import Census, divide, final_executions
from hone.engine.sealing.generator_selection import Offered, offers
from hone.ports.adapters import Offer, Situation
from hone.profiles.profile import Profile
from hone_adapters.generators.authored.generator import Authored
from hone_adapters.generators.examples.generator import Examples
from tests.measure.runs import task, tasks
from tests.reasons import refused_as

AUTHORED = {"type": "authored", "authored": {}}


def offered(*each):
    return [Offered(f"g{n}", GeneratorSpec(type="any"), Offer(c, "", e)) for n, (c, e) in enumerate(each)]


def names(listed):
    situation = Situation(Profile({"examples": ""}), {"examples": "memory"}, 9, True)
    specs = listed and [GeneratorSpec(**spec) for spec in listed]
    return [each.name for each in offers(specs, {"authored": Authored(), "examples": Examples()}, situation)]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    spare=st.integers(0, 50) | st.integers(0, 50_000),
    reserve=st.integers(12, 5000),
    groups=st.lists(st.integers(1, 25), max_size=20),
    repeats=st.integers(1, 5),
    wanted=st.lists(st.tuples(st.integers(1, 20), st.none() | st.integers(0, 500)), min_size=1, max_size=4),
)
def test_a_budget_that_can_start_is_never_exceeded_and_gives_each_a_candidate(spare, reserve, groups, repeats, wanted):
    validation = [task("t", "validation", unit=str(n)) for n, size in enumerate(groups) for _ in range(size)]
    budget = divide(None, reserve, validation, repeats, offered(*wanted)).least + spare
    plan, _, most = divide(budget, reserve, validation, repeats, offered(*wanted))
    shares, size = [share.executions for share in plan.generators], plan.validation_tasks
    assert most == reserve + size * repeats + sum(shares) <= budget
    assert min(shares) >= size * repeats
    assert not {each.unit for each in validation[:size]} & {each.unit for each in validation[size:]}
    assert bool(size) == bool(validation)


def test_what_one_generator_does_not_need_goes_to_the_rest():
    plan = divide(2000, 200, tasks(50, split="validation"), 1, offered((1, 0), (8, None), (0, None))).plan
    assert [share.executions for share in plan.generators] == [50, 1674, 0]


def test_without_a_budget_of_executions_all_validation_tasks_are_used():
    plan, _, most = divide(None, 200, tasks(500, split="validation"), 2, offered((3, 40)))
    assert (plan.validation_tasks, plan.generators[0].executions, most) == (500, None, 4240)


def test_the_reserve_covers_both_arms_and_confirming_every_safety_task():
    census = Census(tasks=12, held_back=10, measured=11, safety=1)
    assert final_executions(census, repeats=2, confirmations=3) == 2 * (11 * 2 + 3)


def test_generators_default_to_the_automatic_ones_and_get_distinct_names():
    assert (names(None), names([AUTHORED, AUTHORED])) == (["examples"], ["authored", "authored-2"])


@pytest.mark.parametrize(
    ("listed", "code", "message"),
    [
        ([{"type": "example"}], "InvalidSpec", 'Did you mean "examples"'),
        ([AUTHORED | {"name": "examples"}, {"type": "examples"}], "InvalidSpec", "Two generators are named"),
        ([AUTHORED, {"type": "container", "container": {"candidates": 500}}], "PastLimit", "limit of 500 candidates"),
    ],
)
def test_a_faulty_list_of_generators_is_refused(listed, code, message):
    with refused_as(code, message):
        names(listed)
