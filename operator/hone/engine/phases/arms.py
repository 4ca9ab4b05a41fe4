"""Starts the final measurement, and queues its trials. A comparison first chooses its repeats."""

from collections.abc import Iterator, Sequence

import numpy as np

from hone.engine.budget import token_budget
from hone.engine.execution import baseline_cache
from hone.engine.runtime import lanes
from hone.engine.runtime.planning import pairs
from hone.engine.runtime.run import Run
from hone.measure import noise, stopping
from hone.measure.arm import tally
from hone.measure.arrays import Numbers, total
from hone.measure.comparison import Comparison
from hone.measure.manifest import Manifest
from hone.measure.power import repeats_for
from hone.measure.receipts import NOISE_REPEATS
from hone.measure.table import Tasks
from hone.tasks.task import SAFETY
from hone.wire import limits

# Tasks vary, so a pass is taken to cost a quarter more than the first few suggest.
_HEADROOM = (5, 4)
# Executions left for retries, and for repeating each of a few safety tasks.
_SPARE, _SUSPECTS, _SUSPECT_EXECUTIONS = 16, 4, 120


def plan(run: Run, numbers: Numbers, repeats: Sequence[int]) -> None:
    """Queue these repeats of the tasks, whose numbers ascend, in each arm."""
    run.plan_trials(lanes.BASELINE, "final", run.manifest.base_digest, _by_process(run.manifest, numbers, repeats))
    if run.state.finalist:
        run.plan_trials(lanes.CANDIDATE, "final", run.state.finalist, _by_process(run.manifest, numbers, repeats))
    baseline_cache.reuse(run)


def _by_process(manifest: Manifest, numbers: Numbers, repeats: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield the trials in the order of `process_of`, so that those which share processes stay together."""
    if not manifest.processes:
        yield from pairs(numbers.data, repeats)
        return
    for part in np.split(numbers, numbers.searchsorted(manifest.processes)):
        yield from (
            (number, repeat) for repeat in repeats if repeat < manifest.second_pass.stop for number in part.data
        )
    yield from (
        (number, repeat) for repeat in repeats if repeat >= manifest.second_pass.stop for number in numbers.data
    )


def begin(run: Run, tasks: Tasks) -> None:
    """Queue the first stage, or before it the trials that show how noisy the agent is. Call it in a transaction."""
    manifest, state = run.manifest, run.state
    if state.finalist:
        run.store.looks.note_baseline(manifest.base_digest)
    if not choosing_repeats(run):
        plan(run, stopping.numbers(manifest, tasks, manifest.stages[0]), manifest.repeats)
        return
    first = manifest.holdout[: noise.TASKS]
    run.plan_trials(lanes.BASELINE, "final", manifest.base_digest, [(n, r) for r in NOISE_REPEATS for n in first])
    if state.budget.meters_models or state.budget.duration:
        # The candidate may cost many times what the baseline does.
        run.plan_trials(lanes.CANDIDATE, "final", state.finalist or "", [(n, NOISE_REPEATS[0]) for n in first])


def choosing_repeats(run: Run) -> bool:
    return run.manifest.chooses_repeats and run.state.repeats is None


def repeats(run: Run, tasks: Tasks) -> int:
    """Return how often each task should run, once the baseline has shown its noise. It is safe in a thread."""
    manifest, baseline = run.manifest, tally(run.receipts("final"), tasks)["final", run.manifest.base_digest]
    noisy, units = noise.disagreement(Comparison(tasks, baseline, baseline, ())), len(tasks.units)
    most = max((each for each in range(2, limits.REPEATS + 1) if _affordable(run, tasks, each)), default=1)
    # The tasks of a group are averaged, as repeats are.
    return repeats_for(
        noisy * units / len(tasks), units, manifest.margin, manifest.at_look(run.state.looks).gates.confidence, most
    )


def _affordable(run: Run, tasks: Tasks, repeats: int) -> bool:
    state, budget = run.state, run.state.budget
    executions = state.executions + run.manifest.plan.reserve + 2 * len(tasks) * (repeats - 1)
    guarded = len(tasks) if run.manifest.has_strict_criterion else total(tasks.tagged(SAFETY))
    executions += _SPARE + _SUSPECT_EXECUTIONS * min(_SUSPECTS, guarded)
    # So far both arms have run the first tasks, and the baseline twice, so this errs on the safe side.
    times, over = _HEADROOM[0] * repeats * len(tasks), _HEADROOM[1] * min(noise.TASKS, len(tasks))
    return (
        (budget.executions is None or executions <= budget.executions)
        and token_budget.spent(run).scaled(over + times, over).within(budget)
        and (budget.seconds is None or state.elapsed * (1 + times / over) <= budget.seconds)
    )
