"""Says in words where a schedule stands."""

from typing import cast

from hone.api.reasons import ScheduleReason, Why
from hone.api.schedule import ScheduleSpec, ScheduleStatus
from hone.measure.comparison import points


def of(spec: ScheduleSpec, status: ScheduleStatus, namespace: str) -> Why:
    last, skip = status.last_run, status.last_skip
    then = "To run again, edit the template, if only an annotation in it."
    if status.next_schedule_time:
        then = f"The next tick is at {status.next_schedule_time}."
    if spec.suspend:
        return Why("Suspended", "It starts no run. To go on, set spec.suspend to false.")
    if skip and spec.schedule:
        reason = cast(ScheduleReason, skip.reason_code)
        return Why(reason, f"It skipped the tick of {skip.time}. {skip.message}", skip.command)
    if last is None:
        return Why("Waiting", f"It has made no run yet. {then}")
    show = f"hone show {last.proposal or f'run/{last.name}'} -n {namespace}"
    if status.active:
        return Why("Running", f'Run "{last.name}" is under way. To see it:', show)
    if last.outcome == "deleted":
        return Why("Finished", f'Run "{last.name}" was deleted before it had ended. {then}')
    ended = f'Run "{last.name}" ended as {last.outcome} ({last.reason_code}).'
    if (trend := status.evaluation) and trend.run == last.name and trend.verdict != "worse":
        ended += f" {trend.message}"
    return Why("RunFailed" if last.outcome == "failed" else "Finished", f"{ended} {then} To see it:", show)


def regression(status: ScheduleStatus, namespace: str) -> Why | None:
    """Say that the agent has got worse, for as long as no run has shown that it recovered."""
    trend = status.evaluation
    if trend is None or trend.regression is None or trend.reference is None:
        return None
    earlier = f"The unchanged agent got worse by {points(-trend.regression)[1:]} points, and has not recovered."
    return Why(
        "AgentWorse",
        f"{trend.message if trend.verdict == 'worse' else earlier} Look for a change in its model, its image or a "
        "service that it calls. To accept the new level from the next run on, delete the reference:",
        f"hone delete run {trend.reference.run} -n {namespace}",
    )
