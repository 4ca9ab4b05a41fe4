"""Explains why a search ended with no finalist, since very different faults all look like "no better"."""

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence

from hone.api.errors import count, quote
from hone.api.reasons import Why
from hone.api.run import RunOutcome
from hone.engine.execution import health
from hone.engine.runtime.run import Run
from hone.engine.runtime.state import CandidateRecord
from hone.measure.receipts import Receipt
from hone.wire.canonical import as_text


def without_finalist(run: Run, records: Sequence[CandidateRecord]) -> tuple[RunOutcome, Why]:
    state = run.state
    for name, generator in state.generators.items():
        if generator.failure:
            return "failed", Why("GeneratorFailed", f'Generator "{name}" failed. {generator.failure}')
    if not records:
        noted = (
            f'Generator "{name}" submitted nothing. {each.notes[0]} status.generators has its notes.'
            for name, each in state.generators.items()
            if each.notes
        )
        nothing = "The generators found nothing to change. Add training tasks, or list another generator."
        return "no-improvement", Why("NoCandidates", next(noted, nothing))
    if mute := health.mute(state):
        return "failed", mute
    for last in (record.status.gates[-1] for record in records):
        if (last.name, last.result) == ("static", "unavailable"):
            return "inconclusive", Why(
                "GateNotPassed", f"A candidate could not be put to the static gate. {last.message}"
            )
    if any(record.status.gates[-1].result == "unavailable" for record in records):
        missing = "Too many validation scores are missing to choose."
        return "inconclusive", Why("ScoresMissing", f"{missing} status.failures says why; mend that and run again.")
    closest = max(records, key=_progress)
    return "no-improvement", Why(
        "NoFinalist",
        f"Of {count(len(records), 'candidate')}, none reached the held-back tasks. The closest was from "
        f'"{closest.spec.generator}". {closest.status.reason} '
        f"{_cause(run, closest) or 'Try another change or generator.'}",
    )


def _progress(record: CandidateRecord) -> tuple[int, float]:
    score = record.status.measurements.validation
    return len(record.status.gates), score.delta if score else 0


def _cause(run: Run, record: CandidateRecord) -> str | None:
    score = record.status.measurements.validation
    if score is None:
        return None
    scores = f"It scored {score.candidate:.0%}, and the baseline {score.baseline:.0%}."

    def receipts() -> Iterator[Receipt]:
        return (each for each in run.receipts("validation", record.digest) if each.score is not None)

    kinds = Counter(each.failure.kind if each.failure else None for each in receipts())
    executions = kinds.total()
    if 2 * (failures := executions - kinds.pop(None, 0)) > executions:
        kind = kinds.most_common(1)[0][0]
        first = next(each.failure for each in receipts() if each.failure and each.failure.kind == kind)
        stderr = f"\nThe end of its stderr:\n{first.stderr.rstrip()}" if first.stderr.strip() else ""
        return f"{scores} It failed in {failures:,} of {count(executions, 'execution')}. {first.message}{stderr}"
    if score.baseline == 1 and not run.manifest.objective.resource:
        return "The baseline already gets every validation task right. Add harder tasks."
    if score.baseline == score.candidate == 0 and (log := next(filter(None, (r.test_log for r in receipts())), None)):
        return f"No hidden test passed at all. Check the scorer. For one task it printed:\n{log}"
    answered = next((each for each in receipts() if each.output), None)
    if score.baseline == score.candidate == 0 and answered:
        expected = next(task.expected for task in run.tasks(run.manifest.validation) if task.id == answered.task)
        beside = "" if expected is None else f" where {quote(as_text(expected), 120)} was expected"
        return (
            f"Nothing scored at all: it answered {quote(answered.output, 120)}{beside}. "
            "Check the output and the scorer."
        )
    for key in record.spec.changes.set.keys() - set(run.baseline.keys):
        if meant := difflib.get_close_matches(key, run.baseline.keys, n=1):
            return (
                f"{scores} It adds the new key {quote(key)}, which the agent may not read. "
                f"Did you mean {quote(meant[0])}?"
            )
    return f"{scores} Try another change or generator."
