from hone.engine.runtime.planning import pairs, unplanned
from tests import runs

bench = runs.bench


async def test_only_trials_that_a_profile_lacks_are_unplanned_however_many_tasks_are_asked_for(bench):
    run = (await bench.start()).run
    lacking = [(0, 1), (499, 0), (500, 1), (1199, 1)]
    run.trials.add("lane", "final", "p", (each for each in pairs(range(1200), range(2)) if each not in lacking))
    assert list(unplanned(run, "final", "p", range(1200), range(2))) == lacking
    assert list(unplanned(run, "train", "p", [7, 3], [0])) == [(7, 0), (3, 0)]
