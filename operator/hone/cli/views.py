"""Lays out runs, Candidates, Activations and targets for the terminal."""

import math
from collections.abc import Sequence

from hone.api import names
from hone.api.activation import ActivationStatus
from hone.api.canary import CanaryStatus
from hone.api.candidate import CandidateSpec, CandidateStatus
from hone.api.errors import count
from hone.api.names import Object
from hone.api.run import RunStatus
from hone.app.client.suggestions import suggested
from hone.cli import comparison_view, run_rows
from hone.cli.options import Options
from hone.cli.proposal_view import yardstick
from hone.cli.terminal import one_line, row, table, wrapped
from hone.present.comparison import Measured
from hone.present.numbers import points
from hone.present.results import agreement
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces
from hone.wire.canonical import short

_CANDIDATES_SHOWN = 10
_OWN_COPIES = (
    "Resuming does not read the manifests again. If you mend one of them, such as a Secret, repeat the "
    "`hone eval` or `hone compare` instead."
)


def outcome(obj: Object, options: Options) -> str:
    """Say in a few lines how a run or an Activation stands, with any bad news first."""
    status = (RunStatus if obj["kind"] == names.RUN else ActivationStatus).model_validate(obj["status"])
    state = status.outcome or ("suspended" if obj["spec"].get("suspend") else obj["status"].get("phase", "pending"))
    summary = status.summary
    if isinstance(status, RunStatus) and status.comparison and status.comparison.verdict == "worse":
        state = f"{state}, and the change is worse"
    if isinstance(status, RunStatus) and (setback := Measured.of(obj).criteria.setback):
        state = f"{state}, {'but' if status.proposal else 'and'} {setback}"
    if isinstance(status, ActivationStatus) and status.outcome != "stopped" and status.bad_news:
        state = f"{state}, but {status.bad_news}"
    if isinstance(status, ActivationStatus) and status.canary:
        state = state if status.outcome else "queued" if status.canary.state == "queued" else "in its canary"
        summary += (
            f"\nCanary: passed. {status.canary.message}" if status.canary.state == "passed" and status.outcome else ""
        )
    if reverted_by := obj["status"].get("revertedBy"):
        summary = f'Activation "{reverted_by}" has since reverted it.'
    elif (drifted := status.condition("Drifted")) and drifted.status == "True":
        summary = (
            f"It made its write earlier, and that is no longer in place. {drifted.message} To put it back, run again."
        )
    if (live := obj["status"].get("live")) and live["type"] == "rollout":
        summary = live["message"] if summary == status.summary else f"{summary}\n{live['message']}"
    elif live:
        summary += f"\n{'Replay' if live['type'] == 'replay' else 'Live'}: {live['verdict']}. {live['message']}"
    summary = options.with_flags(summary, suggested(obj))
    return f"{obj['kind']} {obj['metadata']['name']}: {state}\n{wrapped(summary)}".rstrip()


def result(obj: Object, options: Options) -> str:
    """Say how a run or an Activation ended, and for an evaluation or a comparison what it measured."""
    if obj["kind"] != names.RUN:
        return outcome(obj, options)
    measured = Measured.of(obj)
    if measured.asked and (measured.evaluation or measured.comparison):
        return comparison_view.terminal(obj, options, _failures(measured.status))
    notes, ready = measured.notes, measured.status.condition("Ready")
    if names.ONE_OFF in (obj["metadata"].get("labels") or {}) and ready and ready.reason == names.GAVE_UP:
        notes = [_OWN_COPIES, *notes]
    unscored = _failures(measured.status) if measured.asked and measured.status.reason_code == "ScoresMissing" else []
    return "\n".join([outcome(obj, options), *unscored, *(row("Note", each) for each in notes)])


def ending(obj: Object, options: Options) -> str:
    """Give the result, and for a search the figures of its finalist's criteria."""
    measured = Measured.of(obj) if obj["kind"] == names.RUN else None
    if measured and not measured.asked and measured.criteria.changes:
        return f"{result(obj, options)}\n\n{table(measured.criteria.table)}"
    return result(obj, options)


def attempt(activation: Object, options: Options) -> str:
    """Say what an Activation that a command just made or found has done.

    If it wrote nothing, its message already says what became of the earlier write, so that is not repeated.
    """
    status = activation["status"]
    if status.get("outcome") != "applied":
        conditions = [each for each in status.get("conditions", []) if each["type"] != "Drifted"]
        status = status | {"revertedBy": None, "conditions": conditions}
    return outcome(activation | {"status": status}, options)


def _spent(status: RunStatus, budget: Object) -> list[str]:
    spend = status.spend
    duration = spend.duration + (f" of {budget['duration']}" if "duration" in budget else "")
    lines = [row("Spent", f"{run_rows.used(spend, budget)}, {duration}.")]
    if reused := status.progress.reused:
        lines.append(row("", f"An earlier run supplied {count(reused, 'result')} of the baseline."))
    if spend.tokens is not None:
        lines += [
            row("", f"{each.phase}, {each.role}: {run_rows.used(each)}, in {count(each.calls, 'call')}.")
            for each in spend.breakdown
        ]
    if spend.unconfirmed_tokens:
        lines.append(
            row("", f"{spend.unconfirmed_tokens:,} of the tokens are the worst case of calls with no reported usage.")
        )
    if status.max_tokens_per_task:
        lines.append(row("", f"A task may use {status.max_tokens_per_task:,} tokens."))
    return lines + ([row("Judge", agreement(status.judge))] if status.judge else [])


def run(obj: Object, candidates: Sequence[Object], options: Options) -> str:
    status, budget = RunStatus.model_validate(obj["status"]), obj["spec"].get("budget", {})
    measured = Measured.of(obj)
    if measured.asked and (measured.evaluation or measured.comparison):
        rows = [*_spent(status, budget)[1:], *_failures(status)]
        rows += [row("Expired", expired.message)] if (expired := status.condition(names.EXPIRED)) else []
        return comparison_view.terminal(obj, options, rows)
    lines = [(ending if status.proposal else result)(obj, options), ""]
    if target := obj["spec"].get("target"):
        lines.append(row("Target", f"ConfigMap {target['configMapRef']['name']}"))
    if expired := status.condition(names.EXPIRED):
        lines.append(row("Expired", expired.message))
    lines += [*_evidence(status), *run_rows.findings(status.findings)]
    lines += yardstick(status.yardstick, options)
    lines += [row("Tasks", run_rows.splits(status.splits))] if status.splits and not measured.asked else []
    lines += [*_spent(status, budget), *run_rows.generators(status.generators)]
    lines += _failures(status)
    lines += [row("Candidate", _brief(each)) for each in sorted(candidates, key=_rank)[:_CANDIDATES_SHOWN]]
    if (more := len(candidates) - _CANDIDATES_SHOWN) > 0:
        lines.append(row("", f"and {more} more: {options.command('get', 'candidates')}"))
    if measured.comparison and not status.proposal:
        lines += [
            "",
            row("Finalist", " ".join([*measured.criteria.falls, measured.verdict])),
            "",
            comparison_view.details(obj, options),
        ]
    return "\n".join(lines)


def _failures(status: RunStatus) -> list[str]:
    return [row("Failures", f"{each.count:,} {each.kind}: {each.message}") for each in status.failures]


def _evidence(status: RunStatus) -> list[str]:
    if (seen := status.evidence) is None:
        return []
    calls = f"{count(seen.tool_calls, 'tool call')} ({seen.tool_errors:,} failed)"
    text = (
        f"{count(seen.sessions, 'session')}, {calls if seen.tool_calls else 'no recorded tool call'} and "
        f"{count(seen.feedback, 'piece')} of feedback. Coverage: {status.coverage}. {' '.join(seen.gaps[:3])}"
    )
    withheld = f"{count(seen.withheld, 'incident')} repeated a held-back task, and stayed out of the findings."
    return [row("Evidence", text), *([row("", withheld)] if seen.withheld else [])]


def _rank(candidate: Object) -> tuple[bool, float]:
    """Order candidates: the one that went furthest, then the best on validation, then those never measured."""
    status = CandidateStatus.model_validate(candidate["status"])
    score = status.measurements.validation
    return status.measurements.holdout is None, -score.delta if score else math.inf


def _brief(candidate: Object) -> str:
    status, result = CandidateStatus.model_validate(candidate["status"]), ""
    if status.gates and status.gates[-1].result != "passed":
        result = f"At the {status.gates[-1].name} gate: {status.gates[-1].message}"
    elif score := status.measurements.validation:
        stopped = f"{status.reason} " if status.stage == "stopped" and status.reason else ""
        result = f"{stopped}{points(score.delta)} points on validation."
    rationale = one_line(candidate["spec"].get("rationale", ""), 200)
    return f"{candidate['metadata']['name']}: {status.stage or 'pending'}. {result} {rationale}"


def candidate(obj: Object) -> str:
    spec, status = CandidateSpec.model_validate(obj["spec"]), CandidateStatus.model_validate(obj["status"])
    lines = [f"Candidate {obj['metadata']['name']}: {status.stage}", wrapped(status.summary), ""]
    lines.append(row("From", f'"{spec.generator}" in run {spec.run}. {spec.rationale}'))
    lines.append(
        row(
            "Changes",
            f"{', '.join([*spec.changes.set, *spec.changes.remove])} ({', '.join(status.surfaces) or 'no surface'})",
        )
    )
    return "\n".join(lines + [row(gate.name, f"{gate.result}. {gate.message}") for gate in status.gates])


def activation(obj: Object, options: Options) -> str:
    status = ActivationStatus.model_validate(obj["status"])
    lines = [
        outcome(obj, options),
        "",
        *(row(name.capitalize(), str(value).lower()) for name, value in obj["spec"].items()),
    ]
    if status.before_digest and status.after_digest:
        lines.append(row("Profile", f"From {short(status.before_digest)} to {short(status.after_digest)}."))
    lines += _canary(status.canary) if status.canary else []
    lines += [row("Restart", f"{each.kind} {each.name}: {each.state}. {each.message}") for each in status.restarts]
    if (drifted := status.condition("Drifted")) and not status.reverted_by:
        lines.append(row("Drifted" if drifted.status == "True" else "Since", drifted.message))
    return "\n".join(lines)


def _canary(canary: CanaryStatus) -> list[str]:
    if not (canary.pods and canary.pod_share):
        return []
    seen = (
        "No traffic was seen"
        if canary.traffic_share is None
        else f"It served {canary.traffic_share:.1%} of what was seen"
    )
    size = f"{count(canary.pods, 'pod')} beside Deployment {canary.deployment}, and as many of control"
    lines = [row("Canary", f"{canary.state}. {size}: {canary.pod_share:.1%} of the pods each. {seen}.")]
    return lines + [row("Guard", f"{each.name}: {each.verdict}. {each.message}") for each in canary.guards]


def config_map(obj: Object) -> str:
    profile, surfaces = Profile.of(obj), Surfaces()
    lines = [f"ConfigMap {obj['metadata']['name']}: profile {profile.digest}", ""]
    return "\n".join(
        lines
        + [row(surfaces.of(key) or "no surface", f"{key}, {len(profile.read(key)):,} bytes") for key in profile.keys]
    )
