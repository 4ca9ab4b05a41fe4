"""Decides whether a schedule has a run due, and why it may not start one. Nothing here does I/O."""

from datetime import datetime

from hone.api.names import Object
from hone.api.proposal import ProposalSpec, ProposalStatus
from hone.api.reasons import Why
from hone.api.schedule import Fingerprints, LastRun, ScheduleSpec, ScheduleStatus
from hone.ports.clock import timestamp


def due_tick(spec: ScheduleSpec, status: ScheduleStatus, created: str, now: datetime) -> datetime | None:
    """Return the latest tick that has been neither run nor skipped. Earlier ones that were missed are let go."""
    cron, skipped = spec.cron(), status.last_skip.time if status.last_skip else None
    handled = filter(None, [created, status.last_schedule_time, skipped])
    tick = cron.latest(now) if cron else None
    return tick if tick and tick > max(map(datetime.fromisoformat, handled)) else None


def missed(spec: ScheduleSpec, tick: datetime | None, now: datetime) -> Why | None:
    deadline = spec.starting_deadline_seconds
    if tick is None or deadline is None or (now - tick).total_seconds() <= deadline:
        return None
    return Why(
        "Missed",
        f"The run for {timestamp(tick)} could not start within {deadline:,} seconds. "
        "To let a run start later, raise startingDeadlineSeconds.",
    )


def open_proposal(proposal: Object | None, now: datetime) -> Why | None:
    """Say why a Proposal still holds up its schedule: it is undecided, or it is approved and may yet be written."""
    if proposal is None:
        return None
    name, namespace = proposal["metadata"]["name"], proposal["metadata"]["namespace"]
    status, show = ProposalStatus.model_validate(proposal["status"]), f"hone show {name} -n {namespace}"
    # The recorded state counts, since a review that is not recorded yet may turn out to be void.
    if status.state in (None, "awaiting-review"):
        return Why(
            "AwaitingReview", f'Proposal "{name}" awaits review. Decide on it, or delete its run. To read it:', show
        )
    if status.state != "approved" or status.holds("Stale") or (status.canary and status.canary.state == "aborted"):
        return None
    expired = status.has_expired(ProposalSpec.model_validate(proposal["spec"]).sealed, now)
    if expired and not (status.canary and status.canary.state == "running"):
        return None
    return Why("AwaitingReview", f'Proposal "{name}" is approved and not yet written. To see what it waits for:', show)


def unchanged(spec: ScheduleSpec, last: LastRun | None, inputs: Fingerprints) -> Why | None:
    """Say that a run would only repeat the last. An evaluation is there to be repeated, and a fault may have passed."""
    if last is None or last.inputs != inputs or spec.template.spec.evaluates:
        return None
    if last.outcome in ("failed", "deleted") or last.reason_code == "ScoresMissing":
        return None
    return Why(
        "Unchanged",
        f'The target, the agent, the tasks, the evidence and the template are as they were for run "{last.name}". '
        "To run anyway, change an annotation in the template.",
    )


def changes(last: LastRun | None, inputs: Fingerprints) -> list[str]:
    """Name the inputs that differ from those of the last run."""
    return [name for name, value in inputs if last and value != getattr(last.inputs, name)]
