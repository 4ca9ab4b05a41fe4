"""Plans validation: the first round when a candidate is submitted, and the later ones when all have been."""

from collections.abc import Mapping, Sequence

from hone.engine.execution import baseline_cache
from hone.engine.runtime import lanes
from hone.engine.runtime.large_runs import in_thread
from hone.engine.runtime.measurements import measurements
from hone.engine.runtime.planning import pairs
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import CandidateRecord
from hone.measure import criteria, racing
from hone.measure.comparison import Comparison
from hone.measure.leak import leak_gate
from hone.measure.selection import ranking


def extend(run: Run, record: CandidateRecord, tasks: int) -> None:
    """Have the candidate and the baseline run so many validation tasks. Call it inside a transaction."""
    manifest, planned = run.manifest, run.state.planned
    numbers = manifest.validation[record.tasks : tasks]
    run.plan_trials(lanes.SEARCH, "validation", manifest.base_digest, pairs(numbers, manifest.repeats))
    if run.state.planned > planned:
        baseline_cache.reuse(run)
    run.plan_trials(lanes.SEARCH, "validation", record.digest, pairs(numbers, manifest.repeats))
    run.state.generators[record.spec.generator].unspent -= len(numbers) * len(manifest.repeats)
    record.tasks = max(record.tasks, tasks)
    # Its resource does not show this, so nothing is published.
    run.store.put_document("candidate", record.digest, record.model_dump_json())


def so_far(run: Run, records: Sequence[CandidateRecord]) -> dict[str, Comparison]:
    """Compare each candidate with the baseline on the tasks that it was given. It is thread-safe."""
    manifest, (tasks, arms) = run.manifest, measurements(run, "validation")
    baseline = arms["validation", manifest.base_digest]
    return {
        each.digest: Comparison(tasks[: each.tasks], baseline, arms["validation", each.digest], manifest.repeats)
        for each in records
    }


async def go_on(run: Run, *, hurried: bool) -> None:
    """Plan another round, if the last is over. If `hurried`, the best alone goes to the end, so that one finishes."""
    if not hurried and run.trials.any_open("validation"):
        return
    whole = len(run.manifest.validation)
    measuring = [each for each in run.candidates() if each.status.stage == "measuring"]
    busy = {each.digest: each.tasks for each in measuring if run.trials.any_open("validation", each.digest)}
    records = [each for each in measuring if each.digest not in busy]
    if whole in busy.values() or all(each.tasks == whole for each in records):
        return
    if further := await in_thread(run, _next_round, run, records, hurried):
        with run.transaction():
            # Read again: a generator may have asked for one's scores meanwhile.
            for record in run.candidates():
                if record.digest in further:
                    extend(run, record, further[record.digest])


def _next_round(run: Run, records: Sequence[CandidateRecord], hurried: bool) -> dict[str, int]:
    manifest, compared = run.manifest, so_far(run, records)
    barred = out_of_the_lead(run, compared)
    while not (further := racing.next_round(compared, manifest.validation_rounds, manifest.objective, barred)):
        winner = _winner(run, {digest: each for digest, each in compared.items() if digest not in barred}, records)
        if winner is None or not _leaks(run, winner):
            break
        barred.add(winner)
    if hurried and further:
        leaders = ranked(run, {each: compared[each] for each in further.keys() - barred}, records)
        return {next(iter(leaders or further)): len(manifest.validation)}
    return further


def out_of_the_lead(run: Run, compared: Mapping[str, Comparison]) -> set[str]:
    """Return the candidates that may not be chosen however they score, and so must not keep others from their tasks."""
    objected = {digest for digest, each in compared.items() if criteria.objection(run.manifest, each)}
    return {run.manifest.sent_back or "", *objected}


def _winner(run: Run, compared: Mapping[str, Comparison], records: Sequence[CandidateRecord]) -> str | None:
    """Return the best candidate that has had every task, or None if none passes or racing has dropped no other."""
    whole = {digest: each for digest, each in compared.items() if len(each.tasks) == len(run.manifest.validation)}
    passing = ranked(run, whole, records)
    return passing[0] if passing and len(whole) < len(compared) else None


def ranked(run: Run, compared: Mapping[str, Comparison], records: Sequence[CandidateRecord]) -> list[str]:
    return ranking(compared, {each.digest: each.changed_bytes for each in records}, run.manifest)


def _leaks(run: Run, digest: str) -> bool:
    documents = [each["text"] for each in run.documents]
    return leak_gate(run.baseline, run.profile(digest), run.tasks(), documents).result != "passed"
