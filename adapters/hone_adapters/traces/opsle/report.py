"""The figures over all runs, and the same figures for each."""

from collections import Counter
from collections.abc import Sequence

from hone.api.names import Object
from hone_adapters.traces.opsle.evidence import evidence_figures, operation_figures
from hone_adapters.traces.opsle.output import MAX_ITEMS, Missing, listed, published
from hone_adapters.traces.opsle.runs import Joined, Run
from hone_adapters.traces.opsle.sentences import sentences
from hone_adapters.traces.opsle.values import displayed, value_figures

MAX_IN_RUN = 20


def report(joined: Joined, records: int, invalid: Counter[str]) -> Object:
    runs = joined.runs
    reasons = [{"reason": reason, "records": count} for reason, count in sorted(invalid.items())]
    figures = published(
        {
            "records": records,
            "invalid": invalid.total(),
            **_figures(runs, MAX_ITEMS),
            **listed("conflicts", joined.conflicts),
            **listed("invalidReasons", reasons),
            "runs": [_run(run) for run in runs[:MAX_ITEMS]],
            "runsCount": len(runs),
        }
    )
    return {"summary": sentences(figures), "unavailable": {}} | figures


def _figures(runs: Sequence[Run], limit: int) -> Object:
    return {**evidence_figures(runs, limit), "value": value_figures(runs, limit), "telemetry": _telemetry(runs)}


def _telemetry(runs: Sequence[Run]) -> Object | Missing:
    totals: Object = {}
    for run in runs:
        for name, count in run.telemetry.items():
            so_far = totals.setdefault(name, {"total": 0, "runs": 0})
            so_far["total"] += count
            so_far["runs"] += 1
    return totals or Missing("no record has telemetry, or tokens that a provider recorded")


def _run(run: Run) -> Object:
    about = dict(run.record.about) if run.record else {}
    if trajectory := run.trajectory:
        about |= {"task": trajectory.task, "arm": trajectory.arm, "configuration": trajectory.configuration}
    return {
        "run": run.id or Missing("these records name no run"),
        **about,
        **_figures([run], MAX_IN_RUN),
        **listed("operations", [operation_figures(one, MAX_IN_RUN) for one in run.operations], MAX_IN_RUN),
        **listed("displayed", displayed(run), MAX_IN_RUN),
    }
