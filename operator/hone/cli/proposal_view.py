"""A Proposal in plain words, on one screen."""

import itertools
import json
import shlex
from collections.abc import Iterator
from decimal import Decimal

from hone.api import names
from hone.api.base import Status
from hone.api.errors import CUT, clipped, count
from hone.api.figures import (
    METHODS,
    NO_SPANS,
    Agreement,
    Figures,
    FrontPoint,
    Slice,
    Trajectories,
    Usage,
    describe_level,
    describe_unscored,
    percent,
    safety_cautions,
    scored,
)
from hone.api.names import Object
from hone.api.proposal import ProposalSpec, ProposalStatus, Sealed
from hone.api.yardstick import Cue
from hone.cli.observe_view import finding
from hone.cli.options import Options
from hone.cli.terminal import INDENT, one_line, row, width

_DIFF_LINES = 10
_CONTEXT = 24
_NETWORK = {
    "enforced": None,
    "open": "The cluster did not enforce NetworkPolicy, so the agent could reach anything.",
    "none": "It ran with no isolation (--local), so the agent could have read the answers.",
}


def render(obj: Object, options: Options, activation: str | None = None, bad_news: str | None = None) -> str:
    """`activation` says what became of the approval, and `bad_news` what went wrong after the write."""
    spec, status = ProposalSpec.model_validate(obj["spec"]), ProposalStatus.model_validate(obj["status"])
    sealed, name = spec.sealed, obj["metadata"]["name"]
    lines = [f"Proposal {name}: {(status.state or 'awaiting-review').replace('-', ' ')}", ""]
    lines[0] += f", but {bad_news}" if bad_news else ""
    lines += [row("Changes", _changes(sealed)), *_diff(sealed, options.command("show", name, "--diff")), ""]
    changed = {each.surface for each in sealed.changes}
    lines += [row("Finding", finding(each)) for each in sealed.findings if changed & set(each.surfaces)][:2]
    lines += yardstick(sealed.yardstick, options)
    lines += _figures(sealed.evidence)
    if len(front := sealed.evidence.front) > 1 and not sealed.evidence.tokens.unavailable:
        lines.append(
            row("Front", "Unbeaten on validation: " + "; ".join(_point(each, sealed) for each in front[:5]) + ".")
        )
    if sealed.evidence.judge:
        lines.append(row("Judge", agreement(sealed.evidence.judge)))
    lines.append(row("Gates", f"All passed: {', '.join(gate.name for gate in sealed.gates)}."))
    lines += [row("Widens", gate.message) for gate in sealed.gates if gate.name == "permissions"]
    lines += [row("Notes", gate.message) for gate in sealed.gates if gate.name == "notes"]
    if then := afterwards(sealed):
        lines.append(row("Afterwards", then))
    if warned := " ".join(cautions(sealed, status)):
        lines.append(row("Caution", warned))
    for review in status.reviews[-3:]:
        comment = f", {one_line(review.comment)}" if review.comment else ""
        lines.append(row("Review", f"{one_line(review.reviewer)}: {review.decision}{comment}"))
    return "\n".join([*lines, "", activation or _next_step(name, spec, status, options)])


def afterwards(sealed: Sealed) -> str:
    """Approving the Proposal approves these too."""
    rolled = ", ".join(f"{each.kind} {each.name}" for each in sealed.restart)
    parts = [f"Hone rolls {rolled}."] if rolled else []
    if live := sealed.live:
        how = "by a replay of fresh tasks" if live.replay else f"from {live.type} for {live.window}"
        then = "reverts it without asking" if live.on_regression == "revert" else "only reports it"
        if live.type != "rollout":
            parts.append(f"It measures the change {how}, and on a fall of over {100 * live.margin:g} points {then}.")
        if rolled:
            parts.append(f"If the rollout fails, it {then}.")
    return " ".join(parts)


def yardstick(cue: Cue | None, options: Options) -> list[str]:
    return [row("Yardstick", f"{cue.cue} The whole basis: {options.localized(cue.command)}")] if cue else []


def activation_advice(name: str, options: Options) -> str:
    obj = names.activation({"generateName": f"{name}-"}, proposal=name)
    manifest = shlex.quote(json.dumps(obj, separators=(",", ":")))
    return f"To write it, create an Activation:\n  echo {manifest} | {options.command('apply', '-f', '-', '--wait')}"


def _next_step(name: str, spec: ProposalSpec, status: ProposalStatus, options: Options) -> str:
    stale = status.holds("Stale")
    if status.activation:
        return f"To undo it:  {options.command('revert', status.activation)}"
    if status.state == "approved" and not stale:
        return activation_advice(name, options)
    if spec.review and spec.review.decision == "request-changes":
        return f"To start from this change and its review, apply a new run that has in its spec:\n  follows: {name}"
    if spec.review and spec.review.final:
        return "Its decision is final. To propose another change, apply a new run."
    reject = f"To reject:  {options.command('review', name, 'reject')}"
    return reject if stale else f"To approve: {options.command('review', name, 'approve')}\n{reject}"


def _changes(sealed: Sealed) -> str:
    keys = [
        f"{each.key} ({each.surface}, {each.change}: +{each.added} -{each.removed} lines)"
        for each in sealed.changes[:5]
    ]
    more = f", and {count(len(sealed.changes) - 5, 'more key')}" if len(sealed.changes) > 5 else ""
    why = f": {one_line(sealed.rationale)}" if sealed.rationale else "."
    return f'{", ".join(keys)}{more} in ConfigMap {sealed.target.name}.\nFrom "{sealed.generator}"{why}'


def _changed_lines(sealed: Sealed) -> Iterator[str]:
    """Without the diff's headers, which would crowd them out. With several keys, each line names its own."""
    keys, key, lines = [each.key for each in sealed.changes], "", iter(sealed.diff.split("\n"))
    for line in lines:
        if keys and line in (f"--- a/{keys[0]}", "--- /dev/null"):
            key = keys.pop(0)
            next(lines, None)
        elif line.startswith(("+", "-")):
            yield f"{key}: {line}" if len(sealed.changes) > 1 else line


def _from_the_difference(lines: list[str], room: int) -> list[str]:
    """A long line and its replacement would be clipped to the same text, so they lose their common start instead."""
    lines = list(lines)
    for at, (old, new) in enumerate(itertools.pairwise(lines[:])):
        key, _, before = old.partition("-") if old.startswith("-") else old.partition(": -")
        minus, plus = (f"{key}: {sign}" if key else sign for sign in "-+")
        if old.startswith(minus) and new.startswith(plus):
            after = new.removeprefix(plus)
            same = len(list(itertools.takewhile(bool, map(str.__eq__, before, after))))
            if same > _CONTEXT and len(minus) + same + _CONTEXT > room:
                lines[at : at + 2] = f"{minus}…{before[same - _CONTEXT :]}", f"{plus}…{after[same - _CONTEXT :]}"
    return lines


def _diff(sealed: Sealed, whole: str) -> Iterator[str]:
    changed = list(_changed_lines(sealed))
    room = width() - INDENT
    shown = changed if len(changed) <= _DIFF_LINES else changed[: _DIFF_LINES // 2]
    visible = [clipped(line, room) for line in _from_the_difference(shown, room)]
    yield from (" " * INDENT + line for line in visible)
    if shown != changed or sealed.diff.endswith(CUT) or visible != shown:
        yield " " * INDENT + f"… cut. Read all of it: {whole}"


def _figures(evidence: Figures) -> list[str]:
    held = evidence.holdout
    unit = "group" if held.units < held.tasks else "task"
    tasks = scored(held, "held-back task") + (f" in {count(held.units, 'group')}" if unit == "group" else "")
    sure = (
        f"{percent(held.confidence)} confident that the true gain is between {100 * held.interval.low:+.1f} and "
        f"{100 * held.interval.high:+.1f} points"
    )
    worse = f"{count(held.losses, unit)} got worse, and {held.wins:,} got better."
    tags = [f"tag {_slice(each)}" for each in evidence.tags if each.delta < 0]
    if drops := [*tags[:3], *map(_slice, evidence.worse[:3])]:
        worse += f" It scores lower on: {'; '.join(drops)}."
    if (failures := evidence.failures).candidate:
        worse += f" Failed executions: {counts(failures.candidate)} (before: {counts(failures.baseline)})."
    usage = {"Latency": evidence.latency, "Tokens": evidence.tokens, "Cost": evidence.cost}
    unmeasured = [name.lower() for name, each in usage.items() if each.unavailable]
    return [
        *([] if evidence.objective == "quality" else [row("Better by", f"{describe_saving(evidence)}.")]),
        row(
            "Better by" if evidence.objective == "quality" else "Quality",
            f"{100 * held.delta:.1f} points: from {held.baseline:.1%} to {held.candidate:.1%}, on {tasks}.",
        ),
        row("How surely", f"{sure} ({METHODS[held.method]}). {held.early_stop}".strip()),
        row("Worse", worse),
        *(row(name, _usage(each)) for name, each in usage.items() if not each.unavailable),
        *_trajectory(evidence.trajectory),
        *([row("Unavailable", f"{', '.join(unmeasured).capitalize()}: not measured.")] if unmeasured else []),
    ]


def _trajectory(compared: Trajectories | None) -> Iterator[str]:
    if compared and compared.baseline and compared.candidate:
        labels = {"tool_calls": "tool calls", "repeated_calls": "repeated", "gross_mutation_bytes": "bytes edited"}
        figures = ", ".join(
            f"{before:,.1f} to {getattr(compared.candidate, name):,.1f} {label}"
            for name, label in labels.items()
            if (before := getattr(compared.baseline, name)) is not None
        )
        yield row("Trajectory", f"From {figures}, on {count(compared.tasks or 0, 'task')} that both got right.")
    elif compared and compared.unavailable != NO_SPANS:
        yield row("Trajectory", f"Unavailable. {compared.unavailable}")


def describe_saving(evidence: Figures) -> str:
    return (
        f"{-getattr(evidence, evidence.objective).change:.0%} lower in {evidence.objective}, "
        "with quality within the margin"
    )


def agreement(judge: Agreement) -> str:
    unreadable = f" It gave no score for {judge.unreadable:,}." if judge.unreadable else ""
    return f"It agrees with {judge.agreed:,} of {count(judge.examples, 'labelled example')}.{unreadable}"


def _point(point: FrontPoint, sealed: Sealed) -> str:
    name = "this one" if point.name == sealed.candidate else point.name
    figures = [f"{point.quality:.0%}"]
    figures += [
        amount(value, unit)
        for value, unit in ((point.tokens, "tokens"), (point.cost, "USD"), (point.latency, "ms"))
        if value
    ]
    return f"{name} ({', '.join(figures)})"


def amount(value: float, unit: str | None) -> str:
    return f"${Decimal(f'{value:.3g}'):f}" if unit == "USD" else f"{value:,.1f} {unit}"


def counts(failures: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {kind}" for kind, number in failures.items()) or "none"


def _slice(each: Slice) -> str:
    return f"{one_line(each.name, 40)} ({100 * each.delta:+.0f} points, {count(each.tasks, 'task')})"


def _usage(usage: Usage) -> str:
    assert usage.baseline and usage.candidate
    means, tails = (
        f"{amount(getattr(usage.baseline, figure), usage.unit)} to "
        f"{amount(getattr(usage.candidate, figure), usage.unit)}"
        for figure in ("mean", "p95")
    )
    change = (
        f" ({usage.change:+.0%}, roughly {usage.interval.low:+.0%} to {usage.interval.high:+.0%})"
        if usage.interval
        else ""
    )
    return f"From {means}{change}; p95 from {tails}."


def cautions(sealed: Sealed, status: Status) -> Iterator[str]:
    evidence, held = sealed.evidence, sealed.evidence.holdout
    yield from [*safety_cautions(sealed.gates, evidence), *sealed.warnings, sealed.deployed_agent.message]
    if (stale := status.condition("Stale")) and stale.status == "True":
        yield f"Stale: {stale.message}"
    if held.unavailable:
        yield describe_unscored(held)
    if held.looks > 1:
        yield f"This was look {held.looks} at these held-back tasks, held to {describe_level(held.confidence)}."
    if network := _NETWORK[evidence.network_isolation]:
        yield network
    if evidence.egress:
        yield "The agent could reach addresses that the run named, unmetered."
