import itertools
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hone.api.agent import Agent
from hone.api.run import Objective
from hone.measure import processes
from tests.measure import luck, runs
from tests.measure.simulation import sealed_for

SERVER = Agent.model_validate({"command": ["server"], "http": {}})


def spread(tasks, repeats=1, **changed):
    sealed = sealed_for([], tasks, "betting", repeats).model_copy(update={"agent": SERVER} | changed)
    sealed.processes = processes.parts(sealed, tasks)
    return sealed


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(-6, 6), min_size=1, max_size=9))
def test_the_chance_is_that_of_every_way_to_flip_the_signs(totals):
    flips = list(itertools.product((1, -1), repeat=len(totals)))
    as_high = sum(sum(sign * each for sign, each in zip(signs, totals, strict=True)) >= sum(totals) for signs in flips)
    assert processes.chance([(each, 1) for each in totals]) == Fraction(as_high, len(flips))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.floats(0, 3), min_size=7, max_size=8))
def test_whatever_the_sizes_at_most_the_stated_share_of_signs_passes(sizes):
    flips = itertools.product((1, -1), repeat=len(sizes))
    chances = [processes.chance([(s * each, 3) for s, each in zip(signs, sizes, strict=True)]) for signs in flips]
    assert sum(each <= 0.025 for each in chances) <= 0.025 * len(chances)


def test_the_interval_is_wide_when_the_parts_disagree():
    assert processes.interval([(2, 10)] * 12, 0.95) == (0.2, 0.2)
    low, high = processes.interval([(10, 10), (-6, 10)] * 6, 0.95)
    assert low < 0 < 0.4 < high


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(8, 700), st.integers(1, 4), st.integers(1, 5))
def test_parts_cover_the_tasks_and_split_no_unit_or_stage(units, size, repeats):
    tasks = [runs.task(f"t{n}", unit=str(n // size)) for n in range(units * size)]
    sealed = spread(tasks, repeats)
    assert sealed.processes == sorted(set(sealed.processes))
    assert {stage.tasks for stage in sealed.stages} <= set(sealed.processes)
    assert not any(end % size for end in sealed.processes)
    assert min(units, 48) <= len(sealed.processes) * repeats <= 90
    served = [(sealed.process_of(n, repeat), repeat) for n in range(len(tasks)) for repeat in range(2 * repeats + 3)]
    assert len({process for process, _ in served}) == len(set(served))


def test_a_command_alone_needs_no_parts():
    assert spread(runs.tasks(100), agent=Agent(command=["agent"])).processes == []


def test_the_chances_of_error_of_all_stages_and_both_passes_add_up_to_the_runs():
    tasks = runs.tasks(600)
    sealed, held = spread(tasks), runs.compare([0] * 600, [1] * 600, tasks)
    chances = [
        processes.chance_of_error(sealed, held.on(held.tasks[: each.tasks]), again=False) for each in sealed.stages
    ]
    assert sum(chances) + processes.chance_of_error(sealed, held, again=True) == pytest.approx(0.025)


@pytest.mark.parametrize("server", luck.NOISY[:2], ids=lambda each: each.name)
def test_what_a_process_draws_at_start_up_is_no_gain(server):
    assert luck.served(server, 60, spread=False).proposed >= 5
    assert luck.served(server, 120).proposed <= 3


def test_a_steady_agent_loses_little_power_and_few_executions():
    alone, in_parts = (luck.served(luck.STEADY[0], 100, spread=each) for each in (False, True))
    assert in_parts.proposed >= alone.proposed - 3 > 70
    assert alone.executions < in_parts.executions <= 1.15 * alone.executions


def timed(sealed, before, after):
    tasks = runs.tasks(len(before))
    baseline, candidate = (runs.receipts(tasks, [1] * len(tasks), each) for each in (before, after))
    return runs.of_receipts(tasks, baseline, candidate, len(sealed.repeats))


def test_a_saving_that_a_few_slow_processes_explain_is_not_proposed():
    sealed = spread(runs.tasks(480), objective=Objective(metric="latency"), early_stages=[])
    result = runs.verdict(sealed, timed(sealed, [300.0] * 30 + [100.0] * 450, [100.0] * 480))
    assert [(each.name, each.result) for each in result.gates[1:]] == [("objective", "passed"), ("processes", "failed")]
    assert runs.verdict(sealed, timed(sealed, [110.0] * 480, [100.0] * 480)).outcome == "proposed"


def test_slow_first_answers_do_not_hide_a_rise_in_latency():
    sealed = spread(runs.tasks(40), gates=runs.Gates(max_latency_increase=0.2))
    cold = [2000.0 * (n == 0 or n in sealed.processes) for n in range(40)]
    measured = timed(sealed, [each + 100 for each in cold], [each + 200 for each in cold])
    assert runs.figures(sealed, measured).latency.change == 1
