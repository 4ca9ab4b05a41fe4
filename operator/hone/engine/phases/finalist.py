"""Closes the search, chooses the one finalist, and opens the holdout to it."""

import asyncio
from collections.abc import Sequence

from hone.api import names
from hone.api.base import Gate
from hone.api.candidate import MeanUse
from hone.api.reasons import Why
from hone.engine.budget import execution_budget
from hone.engine.execution import attempts, baseline_cache, health, judging
from hone.engine.phases import arms
from hone.engine.phases.no_finalist import without_finalist
from hone.engine.proof import looks
from hone.engine.runtime import lanes
from hone.engine.runtime.large_runs import in_thread
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import CandidateRecord, ProgramHealth
from hone.engine.search import message_screening, rejections, validation_rounds
from hone.engine.search.generator_api import stopped_by
from hone.measure import criteria, racing
from hone.measure.arm import Arm
from hone.measure.leak import leak_gate
from hone.measure.selection import left_behind, validation_gate
from hone.measure.table import Tasks
from hone.measure.usage import RESOURCES, mean_use
from hone.ports.executor import Executor
from hone.ports.records import Reader
from hone.profiles.checks import gate
from hone.profiles.profile import Profile


async def close_search(run: Run, executor: Executor) -> None:
    """Close the search if it is complete, or if its budget is spent and it already has a finalist."""
    pressed = execution_budget.starved(run) or execution_budget.search_is_late(run)
    if (pressed and await _has_finalist(run)) or await _complete(run, executor):
        with run.transaction() as state:
            attempts.abandon(run)
            state.phase, state.dry = "choosing", False
        run.notify()


async def _complete(run: Run, executor: Executor) -> bool:
    """Whether the search is complete. If another round of validation is due, this plans it."""
    # Racing waits for the last candidate, so that the order in which they came changes nothing.
    submitted, planned = all(each.finished for each in run.state.generators.values()), run.state.planned
    # Read first: a candidate whose last result comes in meanwhile has had no turn in this round.
    quiet = not run.trials.any_open()
    if (hurried := execution_budget.race_is_due(run)) or submitted:
        await validation_rounds.go_on(run, hurried=hurried)
    idle = submitted and quiet and run.state.planned == planned and not run.trials.any_open()
    return idle and not await _priced_out(run, executor) and judging.calibrated(run)


async def _has_finalist(run: Run) -> bool:
    passing = await in_thread(run, _rank, run, _measuring(run.candidates()))
    return bool(passing)


async def _priced_out(run: Run, executor: Executor) -> bool:
    """Whether a generator's share covered no candidate, so that it gets a second turn or the run ends exhausted."""
    heard = {record.spec.generator for record in _measuring(run.candidates())}
    unheard = {n: g for n, g in run.state.generators.items() if g.refused and not g.failure and n not in heard}
    if second := next((each for each in unheard.values() if not each.retried and len(run.state.generators) > 1), None):
        # Alone, its share is all that is left. Its old sandbox must be gone before it is wanted again.
        await executor.retain(run.ref.namespace, run.ref.uid, lanes.wanted(run))
        with run.transaction():
            second.finished, second.refused, second.retried = False, False, True
        return True
    if not unheard or await _has_finalist(run):
        return False
    with run.transaction():
        for each in unheard.values():
            each.finished = each.refused = each.retried = False
        short = f'The budget did not cover a candidate from "{min(unheard)}". {execution_budget.raise_models(run)}'
        run.end("budget-exhausted", Why("BudgetSpent", short))
    return True


async def choose(run: Run, records: Reader) -> None:
    manifest, candidates = run.manifest, run.candidates()
    target = await records.get(names.CONFIG_MAP, manifest.namespace, manifest.target.name)
    now = (target["metadata"]["uid"], Profile.of(target).digest) if target else None
    same = now == (manifest.target.uid, manifest.base_digest)
    moved = f'ConfigMap "{manifest.target.name}" changed during the search, so no result could be applied. Run again.'
    base = gate("base", None if same else moved, "The target was unchanged when the search closed.")
    await baseline_cache.remember(run)
    message_screening.forget(run)
    for record in _measuring(candidates):
        # Its change may have been rejected since it was submitted.
        if rejected := rejections.gate(run, record.digest):
            _meet(record, rejected)
    finalist = await in_thread(run, _finalist, run, _measuring(candidates), base)
    why_none = None if finalist else await asyncio.to_thread(without_finalist, run, candidates)
    held, tasks = await looks.held_keys(run), await in_thread(run, Tasks.of, run.tasks())
    units = len(tasks[: len(manifest.holdout)].units)
    # Synced, because a look that a power cut forgot would be a free one.
    with run.transaction(synced=True) as state:
        look = looks.next_look(run, held)
        look += looks.rivals(run.store.looks, manifest.base_digest, finalist.digest, held) if finalist else 0
        if broken := health.broken(state):
            run.end("failed", broken)
        elif not same:
            run.end("failed", Why("TargetChanged", moved))
        elif finalist is None:
            assert why_none
            run.end(*why_none)
        elif worn := looks.refusal(manifest, look, units):
            run.end("needs-measurement", Why("TasksWornOut", worn))
        else:
            looks.take(run, held)
            state.dry = False
            state.phase, state.finalist, state.looks = "holdout", finalist.digest, look
            finalist.status.stage = "finalist"
            # Fresh pods must prove themselves again: a baseline that cannot start there would pass for a gain.
            state.baseline = ProgramHealth()
            arms.begin(run, tasks)
        for record in candidates:
            run.put_candidate(record)
            if (score := record.status.measurements.validation) and not score.unavailable:
                generator = state.generators[record.spec.generator]
                generator.best_gain = max(score.delta, -1 if generator.best_gain is None else generator.best_gain)


def _measuring(records: Sequence[CandidateRecord]) -> list[CandidateRecord]:
    return [record for record in records if record.status.stage == "measuring"]


def _rank(run: Run, records: list[CandidateRecord]) -> list[tuple[CandidateRecord, criteria.Objection | None]]:
    """Give each candidate its validation gate. Return those that pass, best first, with any criterion's objection."""
    manifest = run.manifest
    if not manifest.validation:
        return [(record, None) for record in records]
    by_digest, comparisons = {record.digest: record for record in records}, validation_rounds.so_far(run, records)
    whole = {digest: each for digest, each in comparisons.items() if len(each.tasks) == len(manifest.validation)}
    barred = validation_rounds.out_of_the_lead(run, comparisons)
    hopeful = racing.next_round(comparisons, manifest.validation_rounds, manifest.objective, barred)
    baseline_use: dict[int, MeanUse] = {}
    for digest, each in comparisons.items():
        if len(each.tasks) not in baseline_use:
            baseline_use[len(each.tasks)] = _use(each.baseline, each.tasks, each.repeats)
        measured = by_digest[digest].status.measurements
        measured.validation = each.score
        measured.use = _use(each.candidate, each.tasks, each.repeats)
        measured.baseline_use = baseline_use[len(each.tasks)]
        if digest in whole:
            _meet(by_digest[digest], validation_gate(each, manifest))
        else:
            _meet(by_digest[digest], left_behind(each, len(manifest.validation), outrun=digest not in hopeful))
    passing = validation_rounds.ranked(run, whole, records)
    return [(by_digest[each], criteria.objection(manifest, whole[each])) for each in passing]


def _use(arm: Arm, tasks: Tasks, repeats: Sequence[int]) -> MeanUse:
    return MeanUse(**{each: mean_use(arm, tasks, repeats, each) for each in RESOURCES})


def _finalist(run: Run, records: list[CandidateRecord], base: Gate) -> CandidateRecord | None:
    finalist, documents = None, [each["text"] for each in run.documents]
    ranked, sent_back = _rank(run, [record for record in records if _meet(record, base)]), run.manifest.sent_back
    for record, objection in sorted(ranked, key=lambda each: each[0].digest == sent_back):
        if finalist and record.digest == sent_back:
            record.stop("A reviewer sent this change back, and another candidate passed validation.")
        elif finalist and objection:
            chosen = names.child_name(run.ref.name, finalist.digest)
            record.stop(f"{objection.message} Validation passed it over for {chosen}.")
        elif finalist:
            record.stop(f"{names.child_name(run.ref.name, finalist.digest)} ranked higher on validation.")
            ours, theirs = (each.status.measurements.validation for each in (record, finalist))
            if ours and theirs and ours.delta == theirs.delta and not run.manifest.objective.resource:
                record.status.reason += " The gains were equal, and a tie goes to the smaller change."
        elif _meet(record, leak_gate(run.baseline, run.profile(record.digest), run.tasks(), documents)):
            finalist = record
    return finalist


def _meet(record: CandidateRecord, met: Gate) -> bool:
    record.status.gates.append(met)
    if met.result != "passed":
        record.stop(stopped_by(met))
    return met.result == "passed"
