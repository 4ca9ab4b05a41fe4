"""Lays out a schedule for the terminal."""

from collections.abc import Sequence

from hone.api.names import Object
from hone.api.schedule import REGRESSED, ScheduleStatus
from hone.cli import run_rows
from hone.cli.options import Options
from hone.cli.terminal import row, wrapped

_RUNS_SHOWN = 10


def needs_attention(obj: Object) -> bool:
    status = ScheduleStatus.model_validate(obj["status"])
    return status.holds("Stalled") or status.holds(REGRESSED)


def outcome(obj: Object, options: Options) -> str:
    """Say in a few lines how a schedule stands, with any bad news first."""
    status = ScheduleStatus.model_validate(obj["status"])
    state = "the agent has got worse" if status.holds(REGRESSED) else status.reason_code or "pending"
    summary = options.with_flags(status.summary, status.commands)
    if options.local and status.next_schedule_time:
        summary += "\nWith --local nothing runs in the background. Apply the schedule again to run a tick that is due."
    return f"{obj['kind']} {obj['metadata']['name']}: {state}\n{wrapped(summary)}".rstrip()


def render(obj: Object, runs: Sequence[Object], options: Options) -> str:
    spec, status = obj["spec"], ScheduleStatus.model_validate(obj["status"])
    lines, when = [outcome(obj, options), ""], "Once for each edit of the template."
    if target := spec["template"]["spec"].get("target"):
        lines.append(row("Target", f"ConfigMap {target['configMapRef']['name']}"))
    if "schedule" in spec:
        when = f"{spec['schedule']} ({spec.get('timeZone', 'UTC')})."
        when += f" The next tick is at {status.next_schedule_time}." if status.next_schedule_time else ""
    lines.append(row("When", when))
    if status.spend and (budget := spec.get("budget")):
        lines.append(row("Spent", f"{run_rows.used(status.spend, budget)}, in the last {budget['period']}."))
    if status.evaluation:
        lines.append(row("Evaluation", status.evaluation.message))
    newest = sorted(runs, key=lambda run: (run["metadata"]["creationTimestamp"], run["metadata"]["name"]), reverse=True)
    return "\n".join(lines + [row("Run", _brief(run)) for run in newest[:_RUNS_SHOWN]])


def _brief(run: Object) -> str:
    status = run["status"]
    proposal = f", Proposal {status['proposal']}" if "proposal" in status else ""
    return f"{run['metadata']['name']}: {status.get('outcome') or status.get('phase', 'pending')}{proposal}"
